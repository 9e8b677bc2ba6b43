# shellcheck shell=sh
# caps.sh COMMAND...: prints the limits that the kernel holds this container to, as one line of
# NAME=VALUE, and then becomes the command. Each pair of files is cgroup v2's, then cgroup v1's.
seen=''
for file in memory.max memory/memory.limit_in_bytes \
  memory.swap.max memory/memory.memsw.limit_in_bytes \
  pids.max pids/pids.max \
  cpu.max cpu/cpu.cfs_quota_us; do
  [ -r "/sys/fs/cgroup/$file" ] && read -r value _ <"/sys/fs/cgroup/$file" &&
    seen="$seen ${file#*/}=$value"
done
while read -r key value; do
  [ "$key" != Seccomp: ] || seen="$seen seccomp=$value"
done </proc/self/status
echo "$seen"
exec "$@"
