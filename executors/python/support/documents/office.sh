# shellcheck shell=sh
# LibreOffice's start script reads this. It gives each running copy a ready-made profile of its own.
# One that found its profile in use would hand its work to the other copy, and often lose it.
export MAX_CONCURRENCY="${MAX_CONCURRENCY:-${ONYX_CPUS:-1}}"
case " $* " in *" -env:UserInstallation="*) return ;; esac

profiles=/tmp/.config/libreoffice number=4 # The first is its usual one, where scripts put macros.
mkdir -p $profiles
while exec 9>$profiles/$number.lock && ! flock -n 9; do number=$((number + 1)); done
if [ ! -f $profiles/$number/user/registrymodifications.xcu ]; then
  cp -RTn /opt/onyx/office $profiles/$number 2>/dev/null
fi
set -- -env:UserInstallation=file://$profiles/$number "$@"
