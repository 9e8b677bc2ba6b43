# shellcheck shell=sh
export npm_config_fetch_retries=0 # With no network, npm would try in silence until the timeout.

# Puts bin/node in front of the image's own.
command -v esbuild >/dev/null && ln -sf "$(command -v node)" /onyx/node && PATH=/onyx/support/bin:$PATH

# The image is read-only, so what is installed for all goes to the home. `corepack enable` writes
# beside the corepack that it finds.
if [ -d /onyx/packages/tree ]; then
  export npm_config_prefix=/tmp/.npm-global
  mkdir -p $npm_config_prefix/bin $npm_config_prefix/lib
  ! corepack=$(command -v corepack) || ln -sf "$corepack" $npm_config_prefix/bin
  PATH=/onyx/packages/tools/bin:$npm_config_prefix/bin:$PATH:$PWD/node_modules/.bin
fi
