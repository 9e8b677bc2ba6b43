# shellcheck shell=sh disable=SC2154,SC2086,SC2046
# What pip installs for the user becomes the set, so the image's own packages are not fetched again.
# The order's lists of requirements are in .onyx.
export PYTHONUSERBASE=/onyx/user PIP_BREAK_SYSTEM_PACKAGES=1 PIP_DISABLE_PIP_VERSION_CHECK=1
export PIP_NO_INPUT=1 PIP_PROGRESS_BAR=off PIP_PREFER_BINARY=1 PIP_RETRIES=0
export SETUPTOOLS_SCM_PRETEND_VERSION=0.0.0 PDM_BUILD_SCM_VERSION=0.0.0 PBR_VERSION=0.0.0
export POETRY_DYNAMIC_VERSIONING_BYPASS=0.0.0 UV_DYNAMIC_VERSIONING_BYPASS=0.0.0
export GIT_ALLOW_PROTOCOL=none
PATH=$set/bin:$PATH:/tmp/uv/bin

pip() { ${patience:-} python3 -m pip "$@"; }
install() { pip install --user --no-compile --no-warn-conflicts --no-warn-script-location "$@"; }
download() { pip download --dest=/tmp/downloads "$@"; }

# with_all COMMAND SPEC...: gives a command of pip's all that is wanted. What has hashes has to
# go by itself, since pip would ask for those of everything beside it.
with_all() {
  command=$1
  shift
  if [ -z "$project" ]; then
    $command -- "$@"
    return
  fi
  with_pins "$command" || return
  [ ! -s .onyx/wanted.txt ] && [ $# = 0 ] || $command -r .onyx/wanted.txt -c .onyx/constraints.txt -- "$@"
}

# with_pins COMMAND: gives it what the requirements files pin by hash, and then the tool's lock.
with_pins() {
  for pins in .onyx/locked.txt .onyx/exported.txt; do
    [ ! -s $pins ] || $1 --no-deps -r $pins || return
  done
}

fetch() {
  setting UV_PYTHON_DOWNLOADS=never
  setting UV_LINK_MODE=copy
  setting UV_PYTHON=$(python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])')
  [ -z "$project" ] || prepare_tools
  if [ -z "$project" ] || [ -n "$direct" ] || [ $# != 0 ]; then
    fetch_for_the_image "$@"
  elif [ "$tools" != uv ] && [ -n "$isolated" ]; then
    with_all download
  fi
  [ -z "$project" ] || for tool in $tools; do prepare "Preparing for $tool" "prepare_$tool"; done
}

fetch_for_the_image() {
  if ! with_all 'install --only-binary=:all:' "$@" >/tmp/said 2>&1; then
    for version in $other_versions; do
      ! with_all "download --only-binary=:all: --python-version=$version" "$@" >/dev/null 2>&1 || echo $version
    done >.onyx-unbuilt
    from_source download "$@" # To learn what a source needs, pip has to run its code.
    needs_build
  fi
  [ -z "$isolated" ] || [ -f .onyx-unbuilt ] || with_all download "$@"
}

build() { [ ! -f .onyx-unbuilt ] || from_source install "$@"; }

# Where another Python has wheels, the call is sent there. A project's lock often has some small
# extension that is older than this Python, so that first gets a short try.
from_source() {
  read -r other <.onyx-unbuilt || { with_all "$@"; return; }
  [ -n "$project" ] && (patience='timeout 20' && with_all "$@") || needs_version $other
}

finish() {
  [ -d $PYTHONUSERBASE/lib ] || return 0
  # A test's dependency may need the project, and that copy would then be tested in its place.
  for name in $(cat /tmp/own 2>/dev/null); do
    [ -z "$(find $PYTHONUSERBASE -maxdepth 4 -iname "$(echo "$name" | tr - '?')-[0-9]*")" ] || pip uninstall -y "$name"
  done
  [ ! -d $PYTHONUSERBASE/bin ] || cp -alf $PYTHONUSERBASE/bin $set
  find $PYTHONUSERBASE/lib -mindepth 3 -maxdepth 3 -exec cp -alft $set {} +
  # pip would use one CPU for this.
  find $set \( -name tests -o -name .tools \) -prune -o -name '*.py' -print0 |
    xargs -0 -r -P 2 -n 200 python3 -S -m compileall -qq || true
}

prepare_tools() {
  touch $set/.project
  echo "$own" >>/tmp/own
  # A project may name the operator's mirror itself, and its lock is to stay as it is.
  if [ -n "$mirror" ] && grep -qsF "${mirror%/}" uv.lock poetry.lock pdm.lock pyproject.toml; then
    setting 'HTTP_PROXY=${HTTPS_PROXY:-}'
    case $mirror in *//127.* | *//localhost*) setting NO_PROXY= ;; esac
    index=$(grep -osF -e "${mirror%/}\"" -e "$mirror\"" uv.lock | sed 's/"//; q')
    [ -z "$index" ] || setting "UV_DEFAULT_INDEX='$index'"
  fi
  for tool in $(printf '%s\n' $tools $locker | sort -u); do get_tool $tool; done
  sed -i '/^required-version *=/d' pyproject.toml uv.toml 2>/dev/null || true # Only the image's uv is there.
  [ -z "$locker" ] || prepare "The versions may not be the locked ones: $locker" export_lock
  for list in .onyx/build-*.txt; do
    [ -f "$list" ] || break
    if among uv "$tools"; then prepare 'Getting the build backend' uv_download -r "$list"; fi
    if [ "$tools" != uv ] || [ -n "$direct" ]; then prepare 'Getting the build backend' download -r "$list"; fi
    # These backends ask for it only once they run.
    if grep -qE 'hatchling|pdm' "$list"; then download editables || true; fi
  done
}

get_tool() {
  command -v uv >/dev/null || pip install --only-binary=:all: --target=/tmp/uv uv
  plugins=''
  [ $1 != pdm ] || plugins='--with hishel<2' # PDM sets no upper bound, and fails with that release.
  if [ $1 = poetry ]; then
    # With this plug-in Poetry keeps to the simple API, which is all that many mirrors have.
    plugins='--with poetry-plugin-export --with poetry-plugin-pypi-mirror'
    setting POETRY_PYPI_MIRROR_URL=https://pypi.org/simple/
    setting POETRY_KEYRING_ENABLED=false
  fi
  command -v $1 | grep -qv ^/tmp/ ||
    UV_TOOL_DIR=$set/.tools UV_TOOL_BIN_DIR=$set/bin uv --no-config tool install --no-build --compile-bytecode $1 $plugins
}

each() { for word in $2; do echo "$1=$word"; done; }

# The lock wins over a requirements file, which is often an older export of it.
export_lock() {
  "export_$locker" >/tmp/pins || return
  pins_without "$unpinned" </tmp/pins >.onyx/exported.txt
  pins_without "$(grep -o '^[a-z0-9-]*' .onyx/exported.txt | xargs)" <.onyx/locked.txt >/tmp/pins
  mv /tmp/pins .onyx/locked.txt
}

export_uv() {
  uv lock >&2 || [ -f uv.lock ] || return
  uv export --frozen --all-packages --no-emit-local $(each --group "$groups") $(each --extra "$extras")
}

export_poetry() {
  # The call goes ahead on this Python, with a warning, even if the project asks for another.
  ! poetry run true 2>&1 | grep -q 'compatible version' ||
    sed -i -E "s/^((requires-)?python *= *)[\"'].*/\1\"==$UV_PYTHON.*\"/" pyproject.toml
  poetry check --lock >/dev/null 2>&1 || poetry lock >&2 || return
  ! grep -q '^\[tool.poetry.dev-dependencies' pyproject.toml || groups="$groups dev"
  poetry export --without-urls $(each --with "$groups") $(each --extras "$extras")
}

export_pdm() { pdm export $(each --group "$groups $extras"); }

# pins_without NAMES: leaves those out of a list, and whatever is not the registry's to give.
pins_without() {
  awk -v names=" $1 " '
    /^[^ #]/ {
      name = tolower($1); sub(/[^a-z0-9._-].*/, "", name); gsub(/[._]+/, "-", name)
      kept = $0 ~ /^[A-Za-z0-9][^:\/;]*==/ && !index(names, " " name " ")
    }
    kept'
}

uv_download() { uv pip install --target=/tmp/uv-downloads "$@"; }

prepare_uv() {
  [ ! -s .onyx/wanted.txt ] || [ -f uv.lock ] || uv_download -r .onyx/wanted.txt -c .onyx/constraints.txt || return
  with_pins uv_download || return
  grep -qs '^\[\?project' pyproject.toml || return 0
  uv lock || [ -f uv.lock ] || return
  uv sync --frozen --no-install-local --all-packages $(each --group "$groups") $(each --extra "$extras")
}

prepare_poetry() {
  poetry check --lock || poetry lock || return
  poetry install --no-root $(each --with "$groups") $(each --extras "$extras")
}

prepare_pdm() { pdm install --no-self $(each --group "$groups $extras"); }
prepare_tox() { tox run --notest --skip-pkg-install --skip-missing-interpreters=true ${environments:+-e "$environments"}; }

# survey FOLDER: asks the project's build backend, through the hooks that pip would call.
survey() {
  cd "$1"
  python3 - 3>&1 >&2 <<'END'
import importlib, importlib.metadata, json, os, sys, tempfile, tomllib

declared = tomllib.load(open("pyproject.toml", "rb")) if os.path.exists("pyproject.toml") else {}
system = declared.get("build-system", {})
sys.path[:0] = system.get("backend-path", [])
module, _, inner = system.get("build-backend", "setuptools.build_meta:__legacy__").partition(":")
backend = importlib.import_module(module)
backend = getattr(backend, inner) if inner else backend
build = getattr(backend, "get_requires_for_build_wheel", list)()
folder = tempfile.mkdtemp()
found = importlib.metadata.Distribution.at(f"{folder}/{backend.prepare_metadata_for_build_wheel(folder)}")
with open(3, "w") as answer:
    json.dump({"name": found.name, "requires": found.requires or [], "build": build}, answer)
END
}
