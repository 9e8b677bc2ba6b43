# shellcheck shell=sh disable=SC2034
# A precompiled header serves only a compilation with the very flags that it was made with.
flags='-std=gnu++20 -O2 -pipe -pthread'
