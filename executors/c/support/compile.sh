# shellcheck shell=sh disable=SC2086,SC2154,SC1091
# compile.sh COMPILER SOURCE...
compiler=$1
shift
. /onyx/support/flags.sh
export TMPDIR=/onyx/build # A session may have filled /tmp.

# Sets `included` to the system headers that the file starts with. After anything else, such as a
# macro or a pragma, a header could mean something other than its precompiled form.
leading_includes() {
  included=, comment=''
  while read -r line; do
    case $comment$line in
      *\\) break ;;
      '' | //*) ;;
      '/*'*'*/'?*) break ;;
      '/*'*'*/') comment='' ;;
      '/*'*) comment='/* ' ;;
      '#include <'*'>'*'/*'* | '#include<'*'>'*'/*'*) break ;;
      '#include <'*'>'* | '#include<'*'>'*) line=${line#*<} && included=$included${line%%>*}, ;;
      *) break ;;
    esac
  done <"$1"
}

all_include() {
  wanted=$1
  shift
  for source; do
    leading_includes "$source"
    IFS=,
    for header in $wanted; do
      case $included in *",$header,"*) ;; *) unset IFS && return 1 ;; esac
    done
    unset IFS
  done
}

headers=''
if [ "$compiler" = g++ ] && [ -d /opt/onyx/headers ]; then
  for set in $header_sets; do
    all_include "$set" "$@" || continue
    case $set in */*) set=${set%/*}_${set#*/} ;; esac
    headers="-include /opt/onyx/headers/$set.h"
    [ ! -f /opt/onyx/format.a ] || libraries="/opt/onyx/format.a $libraries"
    break
  done
fi

output=/opt/onyx/output.o
[ -f $output ] || output=/onyx/support/output.c # The image has not been prepared.
exec $compiler $flags $headers -iquote. -B/opt/onyx/linker -o /onyx/build/main "$@" $output $libraries
