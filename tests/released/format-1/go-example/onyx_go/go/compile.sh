# shellcheck shell=sh
# compile.sh SOURCE...
# Go needs a cache that it can write, so the prepared one is linked into it file by file.
[ ! -d /opt/onyx/cache ] || cp -rs /opt/onyx/cache "$GOCACHE"

# Sources in folders are other packages, which Go finds through the imports.
for source; do
  shift
  case ${source#./} in
    */* | *_test.go) ;;
    *) set -- "$@" "$source" ;;
  esac
done
exec go build -o /onyx/build/main "$@"
