# shellcheck shell=sh
PATH=$PATH:/onyx/packages/bin
