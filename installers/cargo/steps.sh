# shellcheck shell=sh disable=SC2154,SC2086,SC2016,SC1091
# A script gets Cargo's home, and its target folder with the dependencies compiled. A program gets
# compiled/flags, with which rustc links it.
export CARGO_HOME=/onyx/cargo CARGO_NET_RETRY=0 CARGO_NET_GIT_FETCH_WITH_CLI=true GIT_ALLOW_PROTOCOL=none
[ -n "$project" ] || export CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS=fallback
export CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=0
[ -n "$project" ] || program=yes script=''

toolchain() { rustc -vV; }

fetch() {
  # A manifest may come with no source but the call's program.
  [ -z "$program" ] || [ -d src ] || { mkdir src && echo 'fn main() {}' >src/main.rs; }
  [ -z "$project" ] || cargo fetch
  [ $# = 0 ] || add "$@"
  needs_build
}

add() {
  grep -qs '^\[package\]' Cargo.toml || {
    printf '\n[package]\nname = "onyx-program"\nversion = "0.0.0"\nedition = "2021"\n' >>Cargo.toml
    mkdir -p src && echo 'fn main() {}' >src/main.rs
  }
  for spec; do
    features=$(echo "$spec" | grep -o '\[[^]]*' | tr -d '[' | tr '\n' ,)
    cargo add --features="$features" -- "$(echo "$spec" | sed 's/\[[^]]*\]//g')"
  done
  cargo fetch
}

build() {
  # The project's own crates are placeholders that fail, so this builds only what they need.
  if [ -n "$script" ]; then
    cargo build --offline --keep-going --tests --examples $flags >/dev/null 2>&1 || true
    target=$(cargo metadata --offline --no-deps --format-version=1 | sed 's/.*"target_directory":"\([^"]*\).*/\1/')
    [ ! -d "$target" ] || { tar -cC /workspace "${target#/workspace/}" | { mkdir -p $set/tree && tar -xC $set/tree; }; }
  fi
  [ -z "$program" ] || link
}

link() {
  mkdir -p $set/compiled
  # Cargo runs this for the project's own crates alone, and tells it where everything is.
  cat >/tmp/note-flags <<'END'
#!/bin/sh
before=''
for word; do
  case $before in --extern | -L) echo "$before $word" >>/tmp/flags ;; --crate-name) echo "^--extern $word=" >>/tmp/own ;; esac
  before=$word
done
exec "$@" --cfg=onyx_link --cap-lints=allow
END
  chmod +x /tmp/note-flags
  RUSTC_WORKSPACE_WRAPPER=/tmp/note-flags CARGO_TARGET_DIR=$set/compiled CARGO_PROFILE_RELEASE_OPT_LEVEL=2 \
    CARGO_PROFILE_RELEASE_LTO=false CARGO_PROFILE_RELEASE_PANIC=unwind cargo build --offline --release --workspace --tests
  grep -vf /tmp/own /tmp/flags | awk -F= '!seen[$1 ($1 ~ /^-L/ ? $2 : "")]++' >$set/compiled/flags
}

finish() {
  [ ! -d $set/compiled ] || find $set/compiled -type f ! \( -name flags -o -name '*.rlib' -o -name '*.rmeta' -o -name '*.so' -o -name '*.a' \) -delete
  [ ! -d $CARGO_HOME/registry ] || mv $CARGO_HOME/registry $set
}
