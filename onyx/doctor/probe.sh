# shellcheck shell=sh
# probe.sh NAME: tries one protection from the inside, and prints what it saw.

status() { sed -n "s/^$1:[[:space:]]*//p" /proc/self/status; }

case $1 in
  user) echo "$(id -u):$(id -g)" ;;
  network)
    # Some kernels put tunl0 and others into every container. They are down, and stay so.
    sed -n 's/^ *\([^ :]*\):.*/\1/p' /proc/net/dev | while read -r name; do
      flags=$(cat "/sys/class/net/$name/flags" 2>/dev/null) || flags=1
      [ $((flags & 1)) = 0 ] || echo "$name"
    done | xargs
    ;;
  root) sed -n 's|^[^ ]* / [^ ]* \(r[ow]\).*|\1|p' /proc/mounts | tail -n 1 ;;
  capabilities) status CapBnd ;;
  privileges) status NoNewPrivs ;;
  seccomp) status Seccomp ;;
  environment) echo "${ONYX_DOCTOR_CANARY:-none}" ;;
  disk)
    head -c 8388608 /dev/zero >big 2>/dev/null
    echo $(($(wc -c <big) / 1024))
    rm big
    ;;
  memory) exec dd if=/dev/zero of=/dev/null bs=256M count=1 ;;
  processes)
    # The shell gives up at the first fork that fails.
    for count in $(seq 300); do
      sleep 600 &
      echo "$count"
    done
    ;;
  cpus)
    # Long enough that starting the shell is a small part, even on a slow machine.
    timeout 3 sh -c 'while :; do :; done'
    times
    ;;
esac
