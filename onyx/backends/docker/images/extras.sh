# shellcheck shell=sh disable=SC1091,SC2086,SC2034,SC2154
# extras.sh SYSTEM COMPONENTS WHEEL...: adds to a toolchain. It runs as root, with a network.
# A system package whose name ends in ? is left out where the distribution has none.
# Exit code 75 means that only the components failed.
set -eu
system=$1 components=$2
shift 2
cd "${0%/*}"
trap 'rm -rf "${0%/*}"' EXIT # The files there may hold passwords.
. ./variables.sh
[ -z "${ONYX_HOST:-}" ] || perl loopback.pl "$ONYX_HOST" $ONYX_LOOPBACK

# Manuals, translations, clip art, and tools for debugging GCC and Vulkan themselves.
unused='/usr/share/man/*.gz /usr/share/locale/*.mo /usr/lib/libreoffice/share/gallery/*
  /usr/bin/*lto-dump* /usr/lib/chromium/libVkLayer_*'

fail() { echo "ERROR: $*" >&2; exit 1; }

if [ -n "$system" ]; then
  command -v apt-get >/dev/null || fail "The image has no apt-get, which \`system\` needs."
  export DEBIAN_FRONTEND=noninteractive
  apt-get update -qq --error-on=any
  apt-cache pkgnames >known
  wanted=''
  set -f
  for entry in $system; do
    name=${entry%\?}
    if grep -qxF "$name" known; then
      wanted="$wanted $name"
    elif [ "$name" = "$entry" ]; then
      fail "$(. /etc/os-release && echo "$PRETTY_NAME") has no package called $name."
    fi
  done
  options='-o Dpkg::Options::=--force-unsafe-io'
  for pattern in $unused; do
    options="$options -o Dpkg::Options::=--path-exclude=$pattern"
  done
  apt-get install -qq --no-install-recommends $options $wanted >/dev/null
  set +f
  apt-get clean
  find /var/lib/apt/lists -type f -delete
fi

if [ $# != 0 ]; then
  [ ! -s certificates.pem ] || export PIP_CERT="$PWD/certificates.pem"
  : >before # What the image already had keeps its tests.
  # pip would compile their tests too, and on one CPU.
  PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --quiet --only-binary=:all: --no-compile \
    --no-cache-dir --disable-pip-version-check "$@"
  installed=$(python3 -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
  find "$installed" -path '*/tests/*' -name 'test_*.py' -newer before -delete
  python3 -m compileall -qq -j0 -x /tests/ "$installed" || true
fi

# A toolchain that is not rustup's has these in its own packages. The compiler works without them.
if [ -n "$components" ] && command -v rustup >/dev/null; then
  cat /etc/ssl/certs/ca-certificates.crt certificates.pem >trusted.pem 2>/dev/null || true
  SSL_CERT_FILE=$PWD/trusted.pem rustup component add $components || exit 75
fi
