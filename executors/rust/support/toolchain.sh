# shellcheck shell=sh
# Keeps to the image's toolchain. rustup would try to download the one that a project names.
if [ -z "${RUSTUP_TOOLCHAIN:-}" ] && command -v rustup >/dev/null; then
  RUSTUP_TOOLCHAIN=$(rustup default | cut -d ' ' -f 1)
  export RUSTUP_TOOLCHAIN
fi
