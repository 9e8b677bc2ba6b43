# shellcheck shell=sh disable=SC1091
# The workspace is in memory, so a build leaves out what only makes it large.
export CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=0 CARGO_NET_RETRY=0

. /onyx/support/toolchain.sh

if [ -f /onyx/packages/.cargo/config.toml ]; then
  export CARGO_HOME=/onyx/cargo CARGO_NET_OFFLINE=true
  mkdir -p $CARGO_HOME
  ln -sf /onyx/packages/.cargo/config.toml $CARGO_HOME
fi
PATH=$PATH:$CARGO_HOME/bin
