# shellcheck shell=bash
# What the rigs in this folder share. Each sources it.

die() { echo "${0##*/}: $*" >&2; exit 1; }

# Prints the comment at the top of the rig, and fails.
usage() { sed -n '2,/^set /s/^# \?//p' "$0" >&2; exit 2; }

# need COMMAND:PACKAGE... installs the packages whose commands are missing.
need() {
  local pair missing=()
  for pair; do command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}"); done
  ((${#missing[@]})) || return 0
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
    -o DPkg::Lock::Timeout=120 "${missing[@]}" >/dev/null
}

# bootstrap SUITE FOLDER PACKAGE... makes a Debian root, whole or not at all, from the host's mirror.
# A root that is there already is kept only if it was made from the same suite and packages.
bootstrap() {
  local suite=$1 folder=$2 recipe="$1 ${*:3}" mirror expiry=true
  ! grep -qsxF "$recipe" "$folder/.recipe" || return 0
  need mmdebstrap:mmdebstrap
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m1 '/debian/$') ||
    die "apt's sources name no Debian mirror"
  # mmdebstrap ignores the host's apt settings, and a caching mirror may rely on this one.
  eval "$(apt-config shell expiry Acquire::Check-Valid-Until/b)"
  rm -rf --one-file-system "$folder" "$folder.new"
  unshare --mount mmdebstrap --variant=essential --include="${*:3}" \
    --keyring=/usr/share/keyrings/debian-archive-keyring.gpg \
    --aptopt="Acquire::Check-Valid-Until $expiry" \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt=force-unsafe-io \
    "$suite" "$folder.new" "$mirror" </dev/null >"$folder.log" 2>&1 || die "$(tail "$folder.log")"
  echo "$recipe" >"$folder.new/.recipe"
  mv "$folder.new" "$folder"
}

# copy_images ADDRESS IMAGE... copies from the host's engine those that the other lacks, or has
# with other contents.
copy_images() {
  local image layers=(image inspect --format '{{.RootFS.Layers}}')
  for image in "${@:2}"; do
    [[ $(docker -H "$1" "${layers[@]}" "$image" 2>/dev/null) == "$(env -u DOCKER_HOST docker "${layers[@]}" "$image")" ]] ||
      env -u DOCKER_HOST docker save "$image" | docker -H "$1" load --quiet
  done
}
