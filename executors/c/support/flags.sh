# shellcheck shell=sh disable=SC2034
# Sets `flags` and `libraries` for $compiler, which is gcc or g++. A precompiled header serves only
# a compilation with the very flags that it was made with.
# char is signed as on x86, or on arm64 `char c = getchar()` would never be EOF.
flags='-O2 -pipe -pthread -fsigned-char' libraries=-lm

# shellcheck disable=SC2154
release=$($compiler -dumpversion) || exit
case $compiler-$((${release%%.*} >= 14)) in
  gcc-0) flags="$flags -std=gnu17" ;;
  gcc-1) flags="$flags -std=gnu17 -fpermissive" ;; # What earlier releases warned of stays a warning.
  g++-0) flags="$flags -std=gnu++20" ;;
  g++-1) flags="$flags -std=gnu++23" libraries=-lstdc++exp ;;
esac
libraries="$libraries -Wl,--push-state,--as-needed -latomic -Wl,--pop-state" # For large atomics.

# Each of these is precompiled. A program gets the first of which it would read every header anyway.
# The last is the part of the library that all containers and algorithms share.
header_sets='bits/stdc++.h istream,vector,algorithm,map istream,vector,algorithm istream format
  string,vector,algorithm string,algorithm string,vector vector,algorithm vector,cmath
  string vector cmath bits/stl_algobase.h'
