# shellcheck shell=sh
# Go ships its standard library as source. This compiles it.
export GOCACHE=/opt/onyx/go-cache
CGO_ENABLED=0 go build std
if command -v gcc >/dev/null; then # Scripts have cgo, and the race detector with it.
  CGO_ENABLED=1 go build net/http/httptest os/user runtime/cgo
  CGO_ENABLED=1 go build -race testing/... runtime/race || true # Not every CPU has one.
fi
rm -f /opt/onyx/go-cache/trim.txt

# Go looks for a go.mod in the folders above, so code that has none gets that of its packages.
for name in go.mod go.sum; do
  [ -e /$name ] || ln -s /onyx/packages/$name /$name
done
