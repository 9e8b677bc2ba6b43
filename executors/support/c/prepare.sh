# shellcheck shell=sh
# Links with gold, which is quicker, if the image has it.
if gold=$(command -v ld.gold); then
  mkdir /opt/onyx/linker
  ln -s "$gold" /opt/onyx/linker/ld
fi
