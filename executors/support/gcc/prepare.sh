# shellcheck shell=sh disable=SC2086,SC2154,SC1091,SC2034
gcc -O2 -fPIC -c unbuffered.c -o /opt/onyx/unbuffered.o

# Links with gold, which is quicker, if the image has it.
if gold=$(command -v ld.gold); then
  mkdir /opt/onyx/linker
  ln -s "$gold" /opt/onyx/linker/ld
fi

# Precompiles the two headers that most C++ programs start with.
command -v g++ >/dev/null || exit 0
compiler=g++
. ./flags.sh
mkdir -p /opt/onyx/headers/bits
for header in bits/stdc++.h iostream; do
  echo "#include <$header>" >/tmp/header.h
  g++ $flags -x c++-header /tmp/header.h -o "/opt/onyx/headers/$header.gch"
  # GCC looks for the text in the same folder whenever the precompiled form does not apply.
  printf '#pragma GCC system_header\n#include_next <%s>\n' "$header" >"/opt/onyx/headers/$header"
done
rm /tmp/header.h
