# shellcheck shell=sh disable=SC2086,SC2154,SC1091,SC2034
gcc -O2 -fPIC -c output.c -o /opt/onyx/output.o

# Links with gold, which is quicker, if the image has it. Where that fails, as it does with
# gigabytes of static data, the usual linker has the last word.
if gold=$(command -v ld.gold); then
  mkdir /opt/onyx/linker
  cat >/opt/onyx/linker/ld <<END
#!/bin/sh
said=\$($gold "\$@" 2>&1) || exec $(command -v ld) "\$@"
[ -z "\$said" ] || echo "\$said" >&2
END
  chmod +x /opt/onyx/linker/ld
fi

command -v g++ >/dev/null || exit 0
compiler=g++
. ./flags.sh
mkdir /opt/onyx/headers
cd /opt/onyx/headers || exit

# format.h knows one release's internals, so it is used only where it is seen to work.
format=/opt/onyx/support/format.h
echo 'int main() { return std::format("{:>3}", 1.5) != "1.5"; }' >/tmp/probe.cpp
{ g++ $flags -DONYX_LIBRARY -include iostream -c -x c++ $format -o /tmp/format.o && ar rc ../format.a /tmp/format.o &&
  g++ $flags -include iostream -include $format /tmp/probe.cpp ../format.a -o /tmp/probe && /tmp/probe; } 2>/dev/null ||
  { rm -f ../format.a && format=/dev/null; }

# For each standard header, which of the sets' headers it includes, directly or not.
files_of() { echo "#include <$1>" | g++ $flags -M -x c++ - 2>/dev/null | tr ' ' '\n'; }
library=$(files_of vector | sed -n 's|/vector$||p')
echo $header_sets | tr ' ,' '\n' | sed "s|^|$library/|" >/tmp/members
files_of bits/stdc++.h | grep 'bits/stdc++.h$' >>/tmp/members # It is in another folder.
mkdir -p brought-by/bits
for header in $(find $library -maxdepth 1 -type f ! -name '*.*' -printf '%f ') bits/stdc++.h assert.h \
  ctype.h errno.h float.h inttypes.h limits.h math.h stdbool.h stddef.h stdint.h stdio.h stdlib.h string.h time.h unistd.h; do
  { files_of $header | grep -Fxf /tmp/members | sed -E 's,.*/(bits/),\1,; t; s,.*/,,' | tr '\n' , && echo; } >brought-by/$header
done

for set in $header_sets; do
  [ $set != format ] || [ -f $library/format ] || continue # It came with GCC 13.
  name=${set#*/}.h
  echo "$set" | tr , '\n' | sed 's/.*/#include <&>/' >$name
  ! grep -q format brought-by/${set%%,*} 2>/dev/null || cat $format >>$name
  g++ $flags -x c++-header $name -o $name.gch
done
rm -f /tmp/probe* /tmp/format.o /tmp/members
