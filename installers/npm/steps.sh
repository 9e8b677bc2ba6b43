# shellcheck shell=sh disable=SC2154,SC2086,SC2016
# A project's installed folders are kept in tree/, and each call gets a copy that it can write.
export GIT_ALLOW_PROTOCOL=none npm_config_fetch_retries=0
manager=${manager:-npm}

fetch() {
  [ -z "$project" ] || touch /onyx/out/project
  [ -z "${tools:-}" ] ||
    npm_config_dangerously_allow_all_scripts=true npm install --global --prefix=$set/tools --force -- $tools
  setting 'PATH=/onyx/packages/tools/bin:$PATH'
  setting npm_config_fetch_retries=0
  from_the_registry package-lock.json npm-shrinkwrap.json yarn.lock 2>/dev/null || true
  [ -z "$mirror" ] || ! grep -qsF "$mirror" package-lock.json || setting npm_config_allow_remote=all
  case $manager in
    npm)
      # The files are in memory, so more threads for them would only take turns with the gate.
      add='env UV_THREADPOOL_SIZE=1 npm install --logs-max=0 --ignore-scripts --force'
      [ -z "$project" ] || $add
      ;;
    pnpm)
      setting npm_config_store_dir=/tmp/.pnpm-store
      setting pnpm_config_store_dir=/tmp/.pnpm-store
      add='pnpm add --ignore-scripts --ignore-pnpmfile --ignore-workspace-root-check'
      # Unless it is frozen, pnpm takes a wrong hash as a reason to make a new lock.
      if ! pnpm install --ignore-scripts --ignore-pnpmfile --frozen-lockfile >/tmp/said 2>&1; then
        ! grep INTEGRITY /tmp/said || exit 1
        pnpm install --ignore-scripts --ignore-pnpmfile --no-frozen-lockfile
      fi
      [ -z "$plain" ] || echo "$PWD/node_modules/.pnpm/node_modules" >/tmp/at-the-top
      ;;
    yarn)
      setting YARN_IGNORE_ENGINES=1
      add='yarn add --ignore-scripts --non-interactive --ignore-workspace-root-check'
      yarn install --ignore-scripts --non-interactive
      # The scripts are about to run, so a call's `yarn install` need not begin anew for them.
      sed -i -zE 's/"ignoreScripts",|,?\s*"ignoreScripts"//' node_modules/.yarn-integrity || true
      ;;
    berry)
      setting YARN_IGNORE_PATH=1
      setting YARN_ENABLE_GLOBAL_CACHE=false
      setting YARN_ENABLE_TELEMETRY=false
      [ -z "$plain" ] || setting YARN_NODE_LINKER=node-modules
      add='yarn add --mode=skip-build'
      yarn install --mode=skip-build
      needs_build
      ;;
  esac
  # A name with no version is content with the project's.
  for spec; do
    shift
    [ -e "node_modules/$spec" ] || [ -e "node_modules/.pnpm/node_modules/$spec" ] || set -- "$@" "$spec"
  done
  [ -n "$project" ] || add=${add% --force}
  [ $# = 0 ] || $add -- "$@"
  [ -z "$(with_scripts)" ] || needs_build
  # From the workspace's top, Node finds the packages of a folder below only in the set.
  [ "$PWD" = /workspace ] || echo "$PWD/node_modules" >>/tmp/at-the-top
}

# A lock may have been made with some other mirror. Its hashes hold wherever the files come from.
from_the_registry() {
  sed -i -E -e "\\,${mirror:-^$}|//registry.yarnpkg.com/,b" \
    -e 's,https?://[^" ]*/(@[^/" ]+/[^/" ]+/-/),https://registry.npmjs.org/\1,' -e t \
    -e 's,https?://[^" ]*/([^/" ]+/-/[^/" ]+\.tgz),https://registry.npmjs.org/\1,' "$@"
}

# The names of the installed packages that have an install script, or an addon to build.
with_scripts() {
  own='.*/node_modules/(@[^/]+/)?[^/.][^/]*'
  {
    find . -regextype posix-extended -regex "$own/binding.gyp"
    find . -regextype posix-extended -regex "$own/package.json" -exec grep -lE '"(pre|post)?install" *: *"' {} +
  } | sed -E 's|.*/node_modules/||; s|/[^/]*$||' | sort -u
}

build() {
  # node-gyp would download the headers that are beside Node.
  setting npm_package_config_node_gyp_nodedir="$(node -p 'path.resolve(process.execPath, "../..")')"
  export npm_config_nodedir="$npm_package_config_node_gyp_nodedir" npm_config_dangerously_allow_all_scripts=true JOBS=2
  [ $manager != berry ] || { prepare 'An install script' yarn install && return; }
  for name in $(with_scripts); do
    rebuild="$manager rebuild"
    [ $manager != yarn ] || rebuild='npm rebuild'
    [ $manager != pnpm ] || rebuild='pnpm --recursive --include-workspace-root rebuild'
    prepare "The install script of $name" timeout 300 $rebuild "$name"
  done >/tmp/warnings
  cat /tmp/warnings
  # With one that fails, a call's own `npm ci` is better off with npm's rules for what may run.
  [ -s /tmp/warnings ] || [ $manager != npm ] || setting npm_config_dangerously_allow_all_scripts=true
}

finish() {
  ln -s node_modules/.bin $set/bin
  [ -f /onyx/out/project ] || { mkdir -p node_modules && mv node_modules $set && return; }
  find . \( -name node_modules -o -name '.pnp.*' -o -path '*/.yarn/cache' -o -path '*/.yarn/unplugged' \
    -o -name install-state.gz \) -prune -print >$set/lent
  find . -name node_modules -prune -o -name yarn.lock -exec grep -l ^__metadata {} + >>$set/lent || true
  # pnpm and Yarn copy a folder that is a dependency, and here it had only its manifest.
  grep -rso --include=package.json '"onyx:folder": "[^"]*' . | grep /node_modules/ | sed 's,/package.json:.*",|,' >$set/copied
  mkdir $set/tree
  tar -cT $set/lent | tar -xC $set/tree
  # By this date a listing of the workspace knows to pass over them.
  find $set/tree -path '*/node_modules/*' -exec touch -h -d @499162500 {} +
  du -sk $set/tree | cut -f 1 >$set/size
  [ ! -f /tmp/at-the-top ] || ln -s "$(sed 's,^/workspace,tree,; q' /tmp/at-the-top)" $set/node_modules
}

lend() {
  touch /onyx/lent
  if [ ! -d $set/tree ]; then
    [ -e node_modules ] || ln -sfT $set/node_modules node_modules
    return
  fi
  [ "$(readlink node_modules)" != $set/node_modules ] || rm node_modules
  while read -r path; do take_back "$path"; done <$set/lent
  room=$(($(df -k . | awk 'END { print $4 }') * 2 / 3))
  while read -r path; do
    mkdir -p "${path%/*}"
    [ -e "$path" ] || echo "$path $([ ! -f "$set/tree/$path" ] || cksum <"$set/tree/$path")" >>/onyx/lent
    if [ "$(cat $set/size)" -le $room ] || [ ! -d "$set/tree/$path" ]; then
      cp -an "$set/tree/$path" "${path%/*}" || true
    else
      link_packages "$set/tree/$path" "$path"
    fi
    touch -c "$path/.package-lock.json" || true # npm trusts it only if it is the newest.
  done <$set/lent 2>/dev/null
  while IFS='|' read -r copy folder; do
    tar -cC "$folder" --exclude=node_modules . | tar -xC "$copy" || true
  done <$set/copied 2>/dev/null
}

# take_back PATH: clears away what an earlier set left there, and nothing of the session's own.
take_back() {
  if [ -d "$1" ] && grep -qF "$1 " /onyx/lent; then
    for entry in "$set/tree/$1"/* "$set/tree/$1"/.[!.]*; do rm -rf "${1:?}/${entry##*/}"; done
    find "$1" -mindepth 1 \( -type d -empty -o ! -type d ! -newermt @499162500 \) -delete
  elif [ -f "$1" ] && grep -qxF "$1 $(cksum <"$1")" /onyx/lent; then
    rm "$1"
  fi
}

# link_packages FROM TO: for a tree that would fill the workspace. Each package stays read-only.
link_packages() (
  mkdir -p "$2"
  for entry in "$1"/* "$1"/.[!.]*; do
    case ${entry##*/} in
      @* | .bin) link_packages "$entry" "$2/${entry##*/}" ;;
      *) if [ -d "$entry" ] && [ ! -h "$entry" ]; then ln -s "$entry" "$2"; else cp -an "$entry" "$2"; fi || true ;;
    esac
  done
)
