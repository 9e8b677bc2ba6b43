# shellcheck shell=sh disable=SC3045,SC2045,SC2012
# keeper.sh COMMAND ARG...: keeps the cache, in the only container that can write it. No package's
# code runs there.
#
# A call can enter held/ but not list it, and each set has a random name there. The names are in
# the index, which is another volume, so a call can read only the sets that it is told of.
set -eu
held=/var/tmp/held index=/tmp/index
mkdir -p $index/sets $index/drafts $index/pins
exec 9>$index/lock
flock 9

remove() {
  [ ! -e "$held/$1" ] || chmod -R u+rwX "$held/$1"
  rm -rf "${held:?}/$1" "$index/sets/$1" "$index/drafts/$1"
}

# Sandboxes hold a lock on their sets. The sticky bit turns away one that asks for it just now, and
# unlike a new file it can be set on a full disk.
remove_if_unused() {
  if [ -f "$held/$1/lock" ]; then
    chmod a+t "$held/$1/lock"
    flock -n "$held/$1/lock" rm "$held/$1/lock" || { chmod a-t "$held/$1/lock"; return; }
  fi
  remove "$1"
}

# A cache that has no index, such as one from before there was any, is filled again.
if [ ! -f $index/ready ] || [ ! -d $held ]; then
  find /var/tmp -mindepth 1 -maxdepth 1 -exec chmod -R u+rwX {} \; -exec rm -rf {} \;
  rm -f $index/sets/* $index/drafts/*
  mkdir -m 311 $held
  touch $index/ready
fi

case $1 in
  find) # KEY PIN: prints the newest such set's name, its age in seconds, and its warnings.
    [ -z "$3" ] || echo "$2" >"$index/pins/$3"
    for name in $(ls $index/sets | grep "^$2-" | sort -r); do
      [ -f "$held/$name/lock" ] || continue
      touch "$index/sets/$name"
      echo "$name $(($(date +%s) - $(stat -c %Y "$held/$name/lock")))"
      cat "$held/$name/warnings"
      break
    done
    ;;
  unpack) # NAME: begins a set with the archive that follows in parts, each after its length.
    for name in $(cd $index/drafts && find . -type f -mmin +60 | cut -c 3-); do remove "$name"; done
    touch "$index/drafts/$2"
    flock -u 9
    mkdir -p "$held/$2/files"
    said=$({ while read -r size && [ "$size" != end ]; do head -c "$size"; done; } |
      { tar -xC "$held/$2/files" 2>&1 && echo ok; cat >/dev/null; } | tail -n 3)
    case $said in *ok) printf whole ;; *) printf %s "${said:-tar failed}" ;; esac
    ;;
  drop) remove "$2" ;;
  commit) # NAME MOST_KIB: makes it a set, after removing those longest unused until it fits.
    trap '[ $? = 0 ] || remove "$2"' EXIT
    flock -u 9
    cd "$held/$2"
    chmod -R u+rwX,go+rX,a-s files
    find files ! -type f ! -type d ! -type l -delete # A pipe would join the calls that share it.
    size=$(du -sk . | cut -f 1)
    flock 9
    fits() { [ "$(cat /dev/null $index/sets/* 2>/dev/null | awk "{ n += \$1 } END { print n + $size }")" -le "$1" ]; }
    for name in $([ "$size" -gt "$3" ] || ls -tr $index/sets); do
      if [ "${name%%-*}" = "${2%%-*}" ]; then
        remove_if_unused "$name"
      elif ! fits "$3" && ! grep -qsx "${name%%-*}" $index/pins/*; then
        remove_if_unused "$name"
      fi
    done
    fits "$3" || { echo 'they do not fit in the cache (packages.cache)' >&2 && exit 1; }
    touch lock
    echo "$size" >"$index/sets/$2"
    rm "$index/drafts/$2"
    ;;
  record) # NAME
    flock -u 9
    cat "$held/$2/record"
    ;;
esac
