# shellcheck shell=sh
# Links with lld, which is several times quicker: the system's, or the one that rustup ships.
for lld in "$(command -v ld.lld)" "$(rustc --print target-libdir)/../bin/gcc-ld/ld.lld"; do
  [ -x "$lld" ] || continue
  mkdir /opt/onyx/linker
  # lld takes its flavour from its name, and would start a thread for each of the host's cores.
  printf '#!/bin/sh\nexec "%s" --threads=1 "$@"\n' "$lld" >/opt/onyx/linker/ld
  chmod +x /opt/onyx/linker/ld
  echo 'fn main() {}' | rustc -Clink-arg=-B/opt/onyx/linker -o /tmp/probe - && /tmp/probe && break
  rm -r /opt/onyx/linker
done
rm -f /tmp/probe
