# shellcheck shell=sh
export npm_config_fetch_retries=0 # With no network, npm would try in silence until the timeout.

# Puts bin/node in front of the image's own.
command -v esbuild >/dev/null && ln -sf "$(command -v node)" /onyx/node && PATH=/onyx/support/bin:$PATH
