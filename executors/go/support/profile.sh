# shellcheck shell=sh
PATH=$GOPATH/bin:$PATH
! command -v gcc >/dev/null || export CGO_ENABLED=1

# Go needs a cache that it can write, so the prepared one is linked into it file by file. The date
# keeps Go from clearing those files out as old.
if [ ! -d "$GOCACHE" ] && [ -d /opt/onyx/go-cache ]; then
  cp -rs /opt/onyx/go-cache "$GOCACHE"
  date +%s >"$GOCACHE/trim.txt"
fi

# The same for the fetched modules and what was compiled of them. They also serve as the proxy, so
# `go get` and `go mod tidy` work offline.
if [ -d /onyx/packages/modules ]; then
  export GOMODCACHE=/onyx/go-modules GOPROXY="${GOPROXY:-file:///onyx/packages/modules/cache/download}" GOSUMDB=off
  [ -f go.work ] || [ -d vendor ] || ! grep -qs ^require /onyx/packages/go.mod || export GOFLAGS=-mod=mod
  if [ "$(readlink $GOMODCACHE/.set)" != "$(readlink /onyx/packages)" ]; then
    rm -rf $GOMODCACHE && mkdir -p $GOMODCACHE "$GOCACHE"
    cp -rs /onyx/packages/modules/cache $GOMODCACHE
    ln -s /onyx/packages/modules/*.* $GOMODCACHE 2>/dev/null
    [ ! -d /onyx/packages/compiled ] || cp -rsf "$(readlink /onyx/packages)/compiled/." "$GOCACHE"
    cp -P /onyx/packages $GOMODCACHE/.set
  fi
fi
