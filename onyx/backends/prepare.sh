# shellcheck shell=sh
# What every prepared image gets. It runs as root, with no network.

# Runtimes look their user up: some fail when there is no entry, and Java takes its home from it.
# Ours goes first, since an image may have a uid 1000 whose home is on the read-only root.
put_first() {
  entries=$(cat "$2" 2>/dev/null) || true
  printf '%s\n' "$1" ${entries:+"$entries"} >"$2"
}
put_first 'sandbox:x:1000:1000::/tmp:/bin/sh' /etc/passwd
put_first 'sandbox:x:1000:' /etc/group

# Each line of `links` is a place and its target. What the image has in that place stays.
while read -r place target; do
  [ -e "$place" ] || [ -h "$place" ] || { mkdir -p "${place%/*}/" && ln -s "$target" "$place"; }
done </opt/onyx/links

if [ -f /usr/share/i18n/locales/en_US ] && command -v localedef >/dev/null; then
  localedef -i en_US -f UTF-8 en_US.UTF-8 || true
fi

# Python cannot cache bytecode on a read-only root, and the official images ship none.
if command -v python3 >/dev/null; then
  library=$(python3 -c 'import os; print(os.path.dirname(os.__file__))')
  python3 -m compileall -qq -x '/(tests?|idlelib|lib2to3)/' "$library" || true
fi
