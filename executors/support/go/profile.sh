# shellcheck shell=sh
# Go needs a cache that it can write, so the prepared one is linked into it file by file. The date
# keeps Go from clearing those files out as old.
if [ ! -d "$GOCACHE" ] && [ -d /opt/onyx/go-cache ]; then
  cp -rs /opt/onyx/go-cache "$GOCACHE"
  date +%s >"$GOCACHE/trim.txt"
fi
