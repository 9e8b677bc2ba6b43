# shellcheck shell=sh disable=SC2154,SC2046,SC2016,SC1091
# The set has Go's cache of modules, which also serves a call as its proxy.
export GOVCS='*:off' GOTOOLCHAIN=local GOFLAGS=-modcacherw GOMODCACHE=/onyx/go-modules
[ -n "$project" ] || program=yes

fetch() {
  [ -f go.mod ] || [ -f go.work ] || go mod init sandbox
  [ -z "$project" ] || {
    go mod download
    # `go mod tidy` also reads what the dependencies' tests import. Their sums tell which those are.
    go list -m all 2>/dev/null | while read -r module version _; do
      [ -z "$version" ] || { [ -s go.sum ] && ! grep -qF "$module $version h1:" go.sum; } || echo "$module"
    done | xargs -r go mod download || true
  }
  [ -f go.mod ] || cd "$(go list -m -f '{{.Dir}}' | head -n 1)"
  [ $# = 0 ] || go get -- $(printf '%s\n' "$@" | sed -E 's,(@|$),/...\1,')
  mkdir -p $GOMODCACHE/cache/download
  touch go.sum && cp go.mod go.sum $set
  [ -z "$program" ] || needs_build
}

# It only saves later calls time, so a package that fails, or that there is no time for, is left.
build() {
  [ -n "$program" ] || return 0
  mkdir -p "$GOCACHE" && cp -rs /opt/onyx/go-cache/. "$GOCACHE" 2>/dev/null || true
  date +%s >"$GOCACHE/trim.txt"
  export GOFLAGS="$([ -f go.work ] || echo -mod=mod)"
  wanted=$(printf '%s\n' "$@" | sed 's/@.*//' && go list -m -f '{{if not (or .Main .Indirect)}}{{.Path}}{{end}}' all)
  go list -e -f '{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}' $(echo "$wanted" | sed -n 's,.$,&/...,p') |
    grep -Ev '/(internal|examples?|cmd)(/|$)' | timeout 60 xargs -r go build || true
  [ ! -f go.mod ] || cp go.mod go.sum $set
  mkdir -p $set/compiled
  (cd "$GOCACHE" && find . -type f -name '*-[ad]' | tar -cT -) | tar -xC $set/compiled
}

finish() {
  rm -rf $GOMODCACHE/cache/download/sumdb
  find $GOMODCACHE/cache \( -name lock -o -name '*.lock' \) -type f -delete
  mv $GOMODCACHE $set/modules
}
