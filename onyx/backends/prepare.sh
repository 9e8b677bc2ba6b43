# shellcheck shell=sh
# What every prepared image gets. It runs as root, with no network.

# Runtimes look their user up, and some fail when there is no entry.
grep -q '^[^:]*:[^:]*:1000:' /etc/passwd || echo 'sandbox:x:1000:1000::/tmp:/bin/sh' >>/etc/passwd
grep -q '^[^:]*:[^:]*:1000:' /etc/group || echo 'sandbox:x:1000:' >>/etc/group

if [ -f /usr/share/i18n/locales/en_US ] && command -v localedef >/dev/null; then
  localedef -i en_US -f UTF-8 en_US.UTF-8 || true
fi

# Python cannot cache bytecode on a read-only root, and the official images ship none.
if command -v python3 >/dev/null; then
  library=$(python3 -c 'import os; print(os.path.dirname(os.__file__))')
  python3 -m compileall -qq -x '/(tests?|idlelib|lib2to3)/' "$library" || true
fi
