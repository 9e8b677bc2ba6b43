# shellcheck shell=sh disable=SC1091,SC2086
# Sourced in a container that has a network, so that its installers reach what the operator's do.
. ./variables.sh
[ -z "${ONYX_HOST:-}" ] || perl relay.pl "$ONYX_HOST" $ONYX_LOOPBACK
