# shellcheck shell=sh disable=SC1091
# compile.sh SOURCE...
. /onyx/support/profile.sh
export GOTMPDIR=/onyx/build # A session may have filled /tmp.

# Sources in folders are other packages, which Go finds through the imports.
for source; do
  shift
  case ${source#./} in
    */* | *_test.go) ;;
    *) set -- "$@" "$source" ;;
  esac
done
# Without a symbol table it links sooner, and a panic still names its lines.
exec go build -buildmode=exe -ldflags=-s -o /onyx/build/main "$@"
