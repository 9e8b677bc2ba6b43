# Go is in /usr/local/go, GOPATH is on the root, and there is a C compiler.
ARG base
FROM $base
RUN set -e; \
    cp -rL "$(go env GOROOT)" /usr/local/go; apt-get purge -qq 'golang-*' >/dev/null; \
    apt-get update -qq; apt-get install -qq --no-install-recommends gcc libc6-dev >/dev/null; \
    install -d -m 1777 /go /go/src /go/bin
ENV GOTOOLCHAIN=local GOPATH=/go
ENV PATH=$GOPATH/bin:/usr/local/go/bin:$PATH
WORKDIR $GOPATH
