# shellcheck shell=sh disable=SC2086,SC2154,SC1091
# compile.sh SOURCE...
. /onyx/support/flags.sh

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

headers=-I/opt/onyx/headers
for source; do
  starts_with_include "$source" || headers=''
done
exec g++ $flags $headers -iquote. -o /onyx/build/main "$@"
