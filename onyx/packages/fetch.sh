# shellcheck shell=sh disable=SC1091,SC3045
# fetch.sh INSTALLER NAME CACHE_KIB PIN SPEC...: puts a set of packages in the cache, as NAME.
# It runs in a container of its own, which has a network and never any of a caller's code or files.
set -eu
installer=$1 name=$2 most=$3 pin=$4
shift 4
cache=/var/tmp draft=/tmp/draft

install_pip() {
  [ ! -s certificates.pem ] || export PIP_CERT="$PWD/certificates.pem"
  python3 wheels_only.py install --only-binary=:all: --target=$draft --no-cache-dir --no-input \
    --disable-pip-version-check --progress-bar=off --retries=2 -- "$@"
}

install_npm() {
  [ ! -s certificates.pem ] || export NODE_EXTRA_CA_CERTS="$PWD/certificates.pem"
  npm install --prefix=$draft --ignore-scripts --git=/bin/false --no-audit --no-fund \
    --no-update-notifier --fetch-retries=0 -- "$@"
  ln -s node_modules/.bin $draft/bin
}

# Removes the sets longest unused until the new one fits. Sandboxes hold a lock on theirs.
make_room() {
  room=$((most - $(du -sk $draft | cut -f 1)))
  [ $room -ge 0 ] || return 1
  # shellcheck disable=SC2045
  for old in $(ls -tr $cache/sets) ''; do
    [ "$(du -sk $cache/sets | cut -f 1)" -gt $room ] || return 0
    [ -n "$old" ] || return 1
    grep -qsx "$old" $cache/pins/* ||
      flock -n "$cache/sets/$old/.lock" mv "$cache/sets/$old" $cache/partial || true
    rm -rf $cache/partial
  done
}

mkdir -p $cache/sets $cache/pins $draft
[ -z "$pin" ] || echo "$name" >"$cache/pins/$pin"
if [ ! -d "$cache/sets/$name" ]; then
  . ./route.sh
  # shellcheck disable=SC2086
  [ -z "${ONYX_HOST:-}" ] || perl relay.pl "$ONYX_HOST" $ONYX_LOOPBACK
  "install_$installer" "$@"
  touch $draft/.lock

  exec 9>$cache/lock
  flock 9
  rm -rf $cache/partial
  if [ ! -d "$cache/sets/$name" ]; then
    make_room || { echo "ERROR: They do not fit in the cache (packages.cache)." >&2; exit 1; }
    cp -a $draft $cache/partial
    mv $cache/partial "$cache/sets/$name" # A set appears whole or not at all.
  fi
fi
touch -c "$cache/sets/$name"
