# shellcheck shell=sh disable=SC1091
# compile.sh SOURCE...
cgo=$CGO_ENABLED # The profile turns it on for scripts. A program keeps the language's setting.
. /onyx/support/profile.sh
CGO_ENABLED=$cgo
export GOTMPDIR=/onyx/build # A session may have filled /tmp.

# Sources in folders are other packages, which Go finds through the imports.
for source; do
  shift
  case ${source#./} in */*) ;; *) set -- "$@" "$source" ;; esac
done

# In a module, the code must not count as a file of the package beside it, which it may import.
# Go builds a file that is named on the command line even if its constraint says to ignore it.
code=$1
if [ -f go.mod ] && ! grep -q '^//go:build' "$1"; then
  code=/onyx/build/code.go
  { printf '//go:build ignore\n\n//line %s:1:1\n' "$PWD/$1" && cat "$1"; } >$code
fi
printf '{"Replace": {"%s": "%s"}}' "$1" "$code" >/onyx/build/overlay
export GOFLAGS="$GOFLAGS -overlay=/onyx/build/overlay"

has() { pattern=$1 && shift && grep -Eq "^[[:space:]]*func +$pattern" "$@"; }
main='main *\(' tests='(Test|Example|Benchmark|Fuzz)([^a-z(][A-Za-z0-9_]*)? *\((\)|[a-z_]+ +\*testing)'

if ! has "$main" "$1" && { has "$tests" "$1" || { has "$tests" "$@" && ! has "$main" "$@"; }; }; then
  if has "$tests" "$1"; then # Go finds tests only in a file whose name says so.
    as_test=${1%.go}_test.go
    [ ! -e "$as_test" ] || as_test=${1%.go}_code_test.go
    printf '{"Replace": {"%s": "%s", "%s": ""}}' "$as_test" "$code" "$1" >/onyx/build/overlay
    shift
    set -- "$as_test" "$@"
  fi
  printf '#!/bin/sh\nexec /onyx/build/tests -test.v -test.bench=. "$@"\n' >/onyx/build/main
  chmod +x /onyx/build/main
  exec go test -c -vet=off -ldflags=-s -o /onyx/build/tests "$@"
fi

for source; do
  shift
  case $source in *_test.go) ;; *) set -- "$@" "$source" ;; esac
done
# Without a symbol table it links sooner, and a panic still names its lines.
exec go build -buildmode=exe -ldflags=-s -o /onyx/build/main "$@"
