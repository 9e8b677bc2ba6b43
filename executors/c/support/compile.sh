# shellcheck shell=sh disable=SC2086,SC2154,SC1091
# compile.sh COMPILER SOURCE...
compiler=$1
shift
. /onyx/support/flags.sh
export TMPDIR=/onyx/build # A session may have filled /tmp.

# Sets `included` to the headers of `header_sets` that the file's first lines bring in. After anything
# but a standard header, such as a macro or a pragma, one could mean something other than usual.
leading_includes() {
  included=, comment=''
  while read -r line; do
    case $comment$line in
      *\\) break ;;
      '' | //* | 'using namespace std;') ;;
      '/*'*'*/'?*) break ;;
      '/*'*'*/') comment='' ;;
      '/*'*) comment='/* ' ;;
      '#include <'*'>'*'/*'* | '#include<'*'>'*'/*'*) break ;;
      '#include <'*'>'* | '#include<'*'>'*)
        line=${line#*<}
        { read -r brought <"/opt/onyx/headers/brought-by/${line%%>*}"; } 2>/dev/null || break
        included=$included$brought
        ;;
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
    headers="-include /opt/onyx/headers/${set#*/}.h"
    [ ! -f /opt/onyx/format.a ] || libraries="/opt/onyx/format.a $libraries"
    break
  done
fi

output=/opt/onyx/output.o
if [ ! -f $output ]; then # The image has not been prepared.
  output=/onyx/build/output.o
  gcc -O2 -fPIC -c /onyx/support/output.c -o $output || exit
fi
# It comes first, since it could not reach its own data behind gigabytes of the program's.
exec $compiler $flags $headers -iquote. -B/opt/onyx/linker -o /onyx/build/main $output "$@" $libraries
