# shellcheck shell=sh
# Readies the programs for documents, in an image that has them.
office=/usr/lib/libreoffice
if [ -d $office ]; then
  # shellcheck disable=SC2016
  sed -i --follow-symlinks '/^CONFIGURATION_LAYERS=/s/ user:/ ${ONYX_LAYER}&/' $office/program/fundamentalrc
  echo . >/tmp/first.txt
  soffice -env:UserInstallation=file:///opt/onyx/office --headless --convert-to pdf --outdir /tmp /tmp/first.txt
  rm -f /tmp/first.*
  cp office.sh $office/program/ooenv
fi

# Kaleido, which draws for Plotly, looks for a browser of this name.
if command -v chromium-headless-shell && ! command -v chromium; then
  ln -s /usr/bin/chromium-headless-shell /usr/local/bin/chromium
fi

# A file that a program asks to view, as Graphviz does, comes back anyway.
if command -v xdg-open && ! command -v www-browser; then
  ln -s /bin/true /usr/local/bin/www-browser
fi

if [ -x /usr/bin/tesseract ]; then
  # It starts four threads that spin, however few CPUs it may use.
  # shellcheck disable=SC2016
  printf '#!/bin/sh\nOMP_THREAD_LIMIT=${OMP_THREAD_LIMIT:-${ONYX_CPUS:-1}} exec /usr/bin/tesseract "$@"\n' \
    >/usr/local/bin/tesseract
  chmod +x /usr/local/bin/tesseract
fi

if [ -d /usr/share/fonts/truetype/crosextra ]; then
  cp fonts.conf /etc/fonts/conf.d/31-onyx.conf
fi
