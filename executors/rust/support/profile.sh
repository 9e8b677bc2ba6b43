# shellcheck shell=sh disable=SC1091
# The workspace is in memory, so a build leaves out what only makes it large.
export CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=0 CARGO_NET_RETRY=0

. /onyx/support/toolchain.sh

# Cargo gets a home that it can write, with links to the crates, and what was compiled of them.
if [ -d /onyx/packages/registry ]; then
  export CARGO_HOME=/onyx/cargo
  if [ "$(readlink $CARGO_HOME/.set)" != "$(readlink /onyx/packages)" ]; then
    rm -rf $CARGO_HOME/registry && mkdir -p $CARGO_HOME/registry
    cp -r /onyx/packages/registry/index $CARGO_HOME/registry
    cp -rs /onyx/packages/registry/cache $CARGO_HOME/registry
    for index in /onyx/packages/registry/src/*; do
      mkdir -p "$CARGO_HOME/registry/src/${index##*/}" && ln -s "$index"/* "$CARGO_HOME/registry/src/${index##*/}"
    done
    [ ! -d /onyx/packages/tree ] || cp -an /onyx/packages/tree/* .
    cp -PT --remove-destination /onyx/packages $CARGO_HOME/.set
  fi 2>/dev/null
fi
PATH=$PATH:$CARGO_HOME/bin
