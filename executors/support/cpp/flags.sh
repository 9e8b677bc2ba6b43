# shellcheck shell=sh disable=SC2034
# A precompiled header serves only a compilation with the very flags that it was made with.
# char is signed as on x86, or on arm64 `char c = getchar()` would never be EOF.
flags='-std=gnu++20 -O2 -pipe -pthread -fsigned-char'
