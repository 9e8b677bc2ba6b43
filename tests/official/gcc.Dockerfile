# The compiler is under /usr/local, with its libraries in lib64, and the distribution's is set aside.
ARG base
FROM $base
RUN set -e; \
    mkdir -p /usr/local/lib64; \
    for name in stdc++ atomic gomp; do cp -a /usr/lib/*-gnu/lib$name.so.* /usr/local/lib64; done; \
    printf '/usr/local/lib64\n/usr/local/lib\n' >/etc/ld.so.conf.d/000-local-lib.conf; ldconfig; \
    for tool in gcc g++; do \
      ln -s "$(readlink -f /usr/bin/$tool)" /usr/local/bin/$tool; \
      dpkg-divert --quiet --divert /usr/bin/$tool.orig --rename /usr/bin/$tool; \
    done; \
    ln -s g++ /usr/local/bin/c++; \
    update-alternatives --quiet --install /usr/bin/cc cc /usr/local/bin/gcc 999
ENV GCC_VERSION=14
