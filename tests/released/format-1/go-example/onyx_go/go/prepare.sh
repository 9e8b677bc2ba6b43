# shellcheck shell=sh
# Go ships its standard library as source. This compiles the parts that most programs use.
CGO_ENABLED=0 GOCACHE=/opt/onyx/cache go build \
  bufio container/heap context encoding/json fmt maps math/rand os regexp slices sort strings time
rm -f /opt/onyx/cache/trim.txt
