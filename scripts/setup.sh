#!/bin/sh
# The Makefile's set-up steps: setup.sh venv | engine | image-builder | test-tools
# Each does nothing when its work is already done. Only this file installs anything on the host.
set -eu

say() { echo "onyx: $*" >&2; }
die() { say "$*"; exit 1; }
has() { command -v "$1" >/dev/null || [ -x "/usr/sbin/$1" ]; }

on_debian() {
  has apt-get && grep -Eqs '^ID(_LIKE)?=.*(debian|ubuntu)' /etc/os-release
}

# announce PLAN ADVICE: says the plan and, unless we are root, asks. Off Debian, gives the advice.
announce() {
  on_debian || die "$2"
  say "About to $1."
  [ "$(id -u)" != 0 ] || return 0
  printf 'onyx: That needs sudo. Go ahead? [y/N] ' >&2
  read -r answer || answer=''
  case $answer in
    [yY]*) ;;
    *) die "Nothing was changed. $2" ;;
  esac
}

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

as_root_quietly() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@" 2>/dev/null; fi
}

apt_install() {
  # One broken third-party source should not stop us; a missing package will fail below.
  as_root apt-get update -qq || true
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
    -o DPkg::Lock::Timeout=120 "$@" >/dev/null
}

venv() {
  python=${PYTHON:-python3}
  ! .venv/bin/python -m pip --version >/dev/null 2>&1 || return 0
  if ! "$python" -c 'import ensurepip' 2>/dev/null; then
    announce "install python3-venv" "Install Python 3.11 or newer, then run make again."
    apt_install python3 python3-venv
  fi
  "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    die "Onyx needs Python 3.11 or newer. Install it, then name it: make PYTHON=python3.11"
  "$python" -m venv .venv
}

# Prints "up", "forbidden" or "down". It asks the way Onyx does, so contexts count.
engine_state() {
  .venv/bin/python scripts/engine_state.py
}

start_engine() {
  if [ -d /run/systemd/system ]; then
    as_root systemctl start docker
  else
    # shellcheck disable=SC2016
    as_root sh -c 'PATH=$PATH:/usr/sbin:/sbin setsid dockerd </dev/null >/var/log/dockerd.log 2>&1 &'
  fi
  for _ in $(seq 60); do
    [ "$(engine_state)" = down ] || return 0
    sleep 1
  done
  die "Docker did not start. See /var/log/dockerd.log, or journalctl -u docker."
}

engine() {
  advice="Install and start Docker (Docker Desktop on macOS and Windows) or Podman, then run make again."
  if [ "$(engine_state)" = down ]; then
    [ -z "${DOCKER_HOST:-}" ] || die "No engine answers at DOCKER_HOST ($DOCKER_HOST). Start it."
    if has podman && ! has dockerd; then
      die "Start Podman's service: systemctl --user enable --now podman.socket (as root, without" \
        "--user), or on macOS: podman machine start. Then run make again."
    elif has dockerd; then
      announce "start Docker" "$advice"
    else
      announce "install Docker (the docker.io package) and start it" "$advice"
      apt_install docker.io apparmor ca-certificates
    fi
    start_engine
  fi
  if [ "$(engine_state)" = forbidden ]; then
    announce "add $(id -un) to the docker group, which is as powerful as root" \
      "Give your user access to Docker, then run make again."
    as_root usermod -aG docker "$(id -un)"
    die "Log in again, or run: sg docker -c make"
  fi
}

image_builder() {
  announce "install mmdebstrap, which builds images from Debian packages" \
    "Building images without a registry needs mmdebstrap, on Linux."
  apt_install mmdebstrap debian-archive-keyring uidmap
}

# Debian 12's gVisor cannot start LibreOffice or Maven. Debian 13's depends on no other package, so
# it is taken from the same mirror, and apt's own sources stay as they are.
newer_gvisor() {
  announce "install Debian 13's gVisor" "Some tests need gVisor 20240729 or later."
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m1 '/debian/$') ||
    die "Some tests need gVisor 20240729 or later, and apt's sources name no Debian mirror."
  lists=$(mktemp -d)
  chmod 755 "$lists"
  echo "deb $mirror trixie main" >"$lists.list"
  set -- -o Dir::Etc::SourceList="$lists.list" -o Dir::Etc::SourceParts=- \
    -o Dir::State::Lists="$lists"
  as_root apt-get update -qq "$@"
  apt_install "$@" runsc
  as_root rm -r "$lists" "$lists.list"
}

test_tools() {
  missing=''
  has runsc || missing="$missing runsc"
  has busybox || missing="$missing busybox-static"
  has docker || missing="$missing docker-cli"
  has ip || missing="$missing iproute2"
  has chromedriver || missing="$missing chromium chromium-driver"
  has git || missing="$missing git"
  has mmdebstrap || missing="$missing mmdebstrap debian-archive-keyring uidmap"
  has docker-compose || docker compose version >/dev/null 2>&1 || missing="$missing docker-compose"
  if [ -n "$missing" ]; then
    announce "install what the tests use:$missing" "The tests need Linux and:$missing."
    # shellcheck disable=SC2086
    apt_install $missing
  fi
  case $(runsc --version) in *0.0~20221219*) newer_gvisor ;; esac
  if ! as_root_quietly true; then
    announce "let the tests start a second, private Docker engine" "Some tests need root."
    sudo -v
  fi
}

case ${1:-} in
  venv) venv ;;
  engine) engine ;;
  image-builder) image_builder ;;
  test-tools) test_tools ;;
  *) die "usage: setup.sh venv | engine | image-builder | test-tools" ;;
esac
