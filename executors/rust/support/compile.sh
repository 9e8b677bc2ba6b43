# shellcheck shell=sh disable=SC2086,SC1091
# compile.sh SOURCE: builds it in edition 2021, or else in 2024. Tests with no main become the program.
export TMPDIR=/onyx/build # A session may have filled /tmp.
source=$1 flags=''
if [ -e rust-toolchain.toml ] || [ -e rust-toolchain ]; then . /onyx/support/toolchain.sh; fi

if [ -f /onyx/packages/compiled/flags ]; then
  flags=$(cat /onyx/packages/compiled/flags)
  # Macros expect what Cargo would set.
  export CARGO_MANIFEST_DIR=/onyx/packages CARGO_PKG_NAME=main CARGO_PKG_VERSION=0.1.0 CARGO_CRATE_NAME=main
fi
if grep -Eq '#\[([a-z_]+::)?(test|rstest)\b' "$source" && ! grep -Eq '^[^/"]*\bfn +main *\(' "$source"; then
  flags="$flags --test"
fi
set -f

# With one CPU, splitting the program and linking the parts again only takes longer.
build() {
  rustc --edition="$1" -O -Ccodegen-units=1 -Coverflow-checks -Cdebug-assertions -Cstrip=debuginfo \
    -Clink-arg=-B/opt/onyx/linker $flags --crate-name=main -o /onyx/build/main "$source" 2>"$TMPDIR/$1"
}

finish() {
  cat "$TMPDIR/$1" >&2
  exit "$2"
}

build 2021 && finish 2021 0
status=$?
[ $status = 1 ] || finish 2021 $status # It was not the source's fault.
build 2024 && finish 2024 0
# The errors worth showing are those of the edition that the source was written for.
if grep -Eq '^error.*(Rust|edition) 2024' "$TMPDIR/2021"; then finish 2024 1; else finish 2021 1; fi
