# shellcheck shell=sh disable=SC2086,SC2154,SC1091
# Precompiles the two headers that most programs start with.
. /opt/onyx/support/flags.sh
mkdir -p /opt/onyx/headers/bits
for header in bits/stdc++.h iostream; do
  echo "#include <$header>" >/tmp/header.h
  g++ $flags -x c++-header /tmp/header.h -o "/opt/onyx/headers/$header.gch"
  # GCC looks for the text in the same folder whenever the precompiled form does not apply.
  printf '#pragma GCC system_header\n#include_next <%s>\n' "$header" >"/opt/onyx/headers/$header"
done
rm /tmp/header.h
