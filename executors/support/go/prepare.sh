# shellcheck shell=sh
# Go ships its standard library as source. This compiles it.
CGO_ENABLED=0 GOCACHE=/opt/onyx/go-cache go build std
rm -f /opt/onyx/go-cache/trim.txt
