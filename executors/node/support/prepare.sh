# shellcheck shell=sh
# Node looks here too, so packages are found even from a workspace with a node_modules of its own.
[ -e /node_modules ] || ln -s /onyx/packages/node_modules /node_modules
