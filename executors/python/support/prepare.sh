# shellcheck shell=sh
# Keeps Onyx's folders on the path of a script that sets PYTHONPATH itself: after the script's own
# entries, and before the standard library's. Python runs such a line as it starts.
folder=$(python3 -c 'import sysconfig; print(sysconfig.get_path("purelib"))') || exit 0
mkdir -p "$folder"
echo 'import sys; at = next((n for n, p in enumerate(sys.path) if p.endswith("%d%d.zip" % sys.version_info[:2])), 0); sys.path[at:at] = [p for p in ("/onyx/support/site", "/onyx/packages") if p not in sys.path]' \
  >"$folder/onyx.pth"

# With no network, `pip install` should say at once that it has the package or cannot get it.
rm -f "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')/EXTERNALLY-MANAGED"
[ -e /etc/pip.conf ] || printf '[global]\nretries = 1\ndisable-pip-version-check = true\n' >/etc/pip.conf

# Programs ask Pillow for Arial by its file's name. Liberation Sans has the same widths.
fonts=/usr/share/fonts/truetype/liberation
if [ -f $fonts/LiberationSans-Regular.ttf ]; then
  for name in arial:Regular Arial:Regular arialbd:Bold ariali:Italic; do
    ln -sf "LiberationSans-${name#*:}.ttf" "$fonts/${name%:*}.ttf"
  done
fi

(cd documents && sh -e prepare.sh >/dev/null)

# fontconfig's cache goes by the folders' times, of which an image keeps only whole seconds.
if command -v fc-cache >/dev/null; then
  find /usr/share/fonts /usr/local/share/fonts -type d -exec touch -d 2020-01-01 {} + 2>/dev/null || true
  fc-cache
fi

# Listing the fonts would take matplotlib a second in every sandbox.
MPLCONFIGDIR=/opt/onyx/matplotlib python3 -c 'import matplotlib.font_manager' 2>/dev/null || true
chmod -R a+rX /opt/onyx
