# The tools are proxies of a real rustup, which has installed the minimal profile. Its homes are on
# the root. The other components are on a server in a folder: see rust-server.sh.
ARG base
FROM $base
ENV RUSTUP_HOME=/usr/local/rustup CARGO_HOME=/usr/local/cargo
ENV PATH=$CARGO_HOME/bin:$PATH
COPY rust-server.sh /
RUN set -e; \
    version=$(rustc --version | cut -d ' ' -f 2); sh -e /rust-server.sh "$version"; \
    cd /tmp; apt-get update -qq; apt-get download -qq rustup; dpkg -x rustup*.deb rustup; \
    install -D rustup/usr/bin/rustup $CARGO_HOME/bin/rustup; rm -r /tmp/* /rust-server.sh; \
    for tool in cargo cargo-clippy cargo-fmt clippy-driver rustc rustdoc rustfmt; do \
      ln -s rustup $CARGO_HOME/bin/$tool; \
    done; \
    RUSTUP_DIST_SERVER=file:///opt/rust-server rustup toolchain install "$version" --profile minimal --no-self-update; \
    rustup default "$version"; chmod -R a+w $RUSTUP_HOME $CARGO_HOME
