# shellcheck shell=sh disable=SC1091,SC2034
# look.sh NAME VERSION SPEC...: succeeds if another version of the toolchain can have these packages.
# Either the cache has their set, NAME, or the registry says so. With no VERSION it is not asked.
set -eu
name=$1 version=$2 draft=/tmp/draft
shift 2

[ ! -d "/var/tmp/sets/$name" ] || exit 0
[ -n "$version" ]
. ./route.sh
. ./probe.sh
