# shellcheck shell=sh
# Links with lld, which is several times quicker: the one that rustup ships, or the system's.
own=$(rustc --print target-libdir)/../bin
for lld in "$own/rust-lld" "$(command -v ld.lld)"; do
  [ -x "$lld" ] || continue
  mkdir /opt/onyx/linker
  # lld would start a thread for each of the host's cores.
  printf '#!/bin/sh\nexec "%s" -flavor gnu --threads=1 "$@"\n' "$(readlink -f "$lld")" >/opt/onyx/linker/ld
  chmod +x /opt/onyx/linker/ld
  /opt/onyx/linker/ld --version >/dev/null && echo 'fn main() {}' |
    rustc -Clink-arg=-B/opt/onyx/linker -o /tmp/probe - && /tmp/probe && break
  rm -r /opt/onyx/linker
done
rm -f /tmp/probe

# From 1.90, rustup's compiler links with this one by itself, whatever it is told.
[ ! -d /opt/onyx/linker ] || [ ! -e "$own/gcc-ld/ld.lld" ] || ln -sf /opt/onyx/linker/ld "$own/gcc-ld/ld.lld"
