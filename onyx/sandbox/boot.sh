# shellcheck shell=sh
# Becomes the driver, whose text is $1.
#
# The kernel shields a process whose executable cannot be read: others of the same user can
# neither trace it nor open its memory or descriptors. So the driver runs on such a copy of sh.
printf %s "$1" >/onyx/driver
install -m 111 "$(command -v sh)" /onyx/sh 2>/dev/null && /onyx/sh -c : 2>/dev/null &&
  exec /onyx/sh /onyx/driver
exec sh /onyx/driver
