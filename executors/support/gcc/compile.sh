# shellcheck shell=sh disable=SC2086,SC2154,SC1091
# compile.sh COMPILER SOURCE...
compiler=$1
shift
. /onyx/support/flags.sh
export TMPDIR=/onyx/build # A session may have filled /tmp.

# A precompiled header stands in for an #include only when nothing comes before it, since a macro
# or a pragma could change what the header means.
starts_with_include() {
  while read -r line; do
    case $line in
      *\\) return 1 ;;
      '' | //*) ;;
      '#include'*) return 0 ;;
      *) return 1 ;;
    esac
  done <"$1"
  return 1
}

headers=''
[ "$compiler" = gcc ] || headers=-I/opt/onyx/headers
for source; do
  starts_with_include "$source" || headers=''
done

unbuffered=/opt/onyx/unbuffered.o
[ -f $unbuffered ] || unbuffered=/onyx/support/unbuffered.c # The image has not been prepared.
exec $compiler $flags $headers -iquote. -B/opt/onyx/linker -o /onyx/build/main "$@" $unbuffered $libraries
