# shellcheck shell=sh
# rust-server.sh VERSION: moves Debian's Rust tools into /opt/rust-server, as a release for rustup.
version=$1 host=$(rustc -vV | sed -n 's/^host: //p') dist=/opt/rust-server/dist
manifest=$dist/channel-rust-$version.toml
own=$(rustc --print sysroot)/lib/rustlib/$host/bin

# As in rustup's builds, lld comes with the compiler, which links with it unasked.
mkdir -p "$own/gcc-ld" $dist /opt/rust/bin
ln -s "$(readlink -f /usr/bin/ld.lld)" "$own/rust-lld"
printf '#!/bin/sh\nexec %s -flavor gnu "$@"\n' "$own/rust-lld" >"$own/gcc-ld/ld.lld"
mv /usr/bin/rustc /opt/rust/bin
printf '#!/bin/sh\nexec /opt/rust/bin/rustc -Clink-arg=-B%s/gcc-ld -Clink-arg=-fuse-ld=lld "$@"\n' "$own" >/usr/bin/rustc
chmod +x /usr/bin/rustc "$own/gcc-ld/ld.lld"
rm /usr/bin/*lld*

target() { # PACKAGE ARCHIVE
  printf '[pkg.%s]\nversion = "%s"\n[pkg.%s.target.%s]\navailable = true\n' "$1" "$version" "$1" "$host"
  printf 'url = "https://static.rust-lang.org/dist/%s"\nhash = "%s"\n' "$2" "$(sha256sum <"$dist/$2" | cut -c -64)"
}

package() { # NAME PROGRAM...
  name=$1 && shift
  mkdir -p "$name/$name/bin"
  echo 3 >"$name/rust-installer-version"
  echo "$name" >"$name/components"
  for program; do
    mv "/usr/bin/$program" "$name/$name/bin"
    echo "file:bin/$program" >>"$name/$name/manifest.in"
  done
  tar -czf "$dist/$name.tar.gz" "$name"
  target "$name" "$name.tar.gz"
}

cd /tmp || exit
{
  printf 'manifest-version = "2"\ndate = "2026-01-01"\n[renames]\n[profiles]\n'
  printf '%s = ["rustc", "cargo"]\n' minimal default complete
  package rustc rustc rustdoc
  package cargo cargo
  package clippy cargo-clippy clippy-driver
  package rustfmt cargo-fmt rustfmt
  target rust rustc.tar.gz
  for name in rustc cargo clippy rustfmt; do
    printf '[[pkg.rust.target.%s.components]]\npkg = "%s"\ntarget = "%s"\n' "$host" $name "$host"
  done
} >"$manifest"
sha256sum "$manifest" >"$manifest.sha256"
