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
    npm) npm install --ignore-scripts ${project:+--force} -- "$@" ;;
    pnpm)
      setting npm_config_store_dir=/tmp/.pnpm-store
      setting pnpm_config_store_dir=/tmp/.pnpm-store
      # Unless it is frozen, pnpm takes a wrong hash as a reason to make a new lock.
      if ! pnpm install --ignore-scripts --ignore-pnpmfile --frozen-lockfile >/tmp/said 2>&1; then
        ! grep INTEGRITY /tmp/said || exit 1
        pnpm install --ignore-scripts --ignore-pnpmfile --no-frozen-lockfile
      fi
      [ $# = 0 ] || pnpm add --ignore-scripts --ignore-pnpmfile --ignore-workspace-root-check -- "$@"
      ;;
    yarn)
      setting YARN_IGNORE_ENGINES=1
      yarn install --ignore-scripts --non-interactive
      [ $# = 0 ] || yarn add --ignore-scripts --non-interactive --ignore-workspace-root-check -- "$@"
      # The scripts are about to run, so a call's `yarn install` need not begin anew for them.
      sed -i -zE 's/"ignoreScripts",|,?\s*"ignoreScripts"//' node_modules/.yarn-integrity || true
      ;;
    berry)
      setting YARN_IGNORE_PATH=1
      setting YARN_ENABLE_GLOBAL_CACHE=false
      setting YARN_ENABLE_TELEMETRY=false
      yarn install --mode=skip-build
      [ $# = 0 ] || yarn add --mode=skip-build -- "$@"
      needs_build
      ;;
  esac
  [ -z "$(with_scripts)" ] || needs_build
}

# A lock may have been made with some other mirror. Its hashes hold wherever the files come from.
from_the_registry() {
  sed -i -E -e "\\,${mirror:-^$},b" -e 's,https?://[^" ]*/(@[^/" ]+/[^/" ]+/-/),https://registry.npmjs.org/\1,' -e t \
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
    -o -name install-state.gz -o -name yarn.lock -o -name pnpm-lock.yaml \) -prune -print >$set/lent
  mkdir $set/tree
  tar -cT $set/lent | tar -xC $set/tree
  # By this date a listing of the workspace knows to pass over them.
  find $set/tree -path '*/node_modules/*' -exec touch -h -d @499162500 {} +
  du -sk $set/tree | cut -f 1 >$set/size
  first=$(grep node_modules $set/lent | awk '{ print length, $0 }' | sort -n | sed 's/^[0-9]* //; q')
  # From the workspace's top, Node finds those of a folder below only here.
  [ "${first:-./node_modules}" = ./node_modules ] || ln -s "tree/$first" $set/node_modules
}

lend() {
  [ ! -f /onyx/lent ] || tr '\n' '\0' </onyx/lent | xargs -0 rm -rf
  : >/onyx/lent
  if [ ! -d $set/tree ]; then
    [ -e node_modules ] || { ln -sfT $set/node_modules node_modules && echo node_modules >/onyx/lent; }
    return
  fi
  room=$(($(df -k . | awk 'END { print $4 }') * 2 / 3))
  while read -r path; do
    [ -d "${path%/*}" ] || mkdir -p "${path%/*}"
    [ -e "$path" ] || echo "$path" >>/onyx/lent
    if [ "$(cat $set/size)" -le $room ] || [ ! -d "$set/tree/$path" ]; then
      cp -an "$set/tree/$path" "${path%/*}" 2>/dev/null || true
    else
      link_packages "$set/tree/$path" "$path" 2>/dev/null
    fi
    touch -c "$path/.package-lock.json" 2>/dev/null || true # npm trusts it only if it is the newest.
  done <$set/lent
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
