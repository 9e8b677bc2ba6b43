# shellcheck shell=sh disable=SC2317,SC2034,SC2154,SC3013,SC3045
# Process 1 of every sandbox. It runs the host's commands, one a line, and answers with reports.
# protocol.py is the host's side of this, and session.sh has the commands for a session.
#
# A program can stop or kill any process but this one, so this one never waits for another.
# It waits on stdin alone, and when the host goes away it exits and takes the container along.
# A line is a command only if it starts with the nonce, so a call's data can never be one.

exec 3>&2 2>/dev/null # The shell's own remarks, such as "Killed", are not the program's output.
ulimit -s 262144 || ulimit -s "$(ulimit -Hs)"
ulimit -c 0

default_signals='env --default-signal=INT,QUIT'
$default_signals true || default_signals=''

cgroup=/sys/fs/cgroup
workspace=$PWD
PATH=$PATH:/onyx/packages/bin
newline='
'
nonce='' main='' # The host sets these.
program='' group='' job='' alarm='' judge='' # Ids of child processes.
began=0 frozen_at=''
linger=300 # Seconds that a frozen sandbox waits for a silent host.

# Commands

# unpack BYTES OPTION...: a tar archive follows on stdin.
unpack() {
  bytes=$1
  shift
  head -c "$bytes" | { tar -xpf - -C / "$@" 2>&3; set -- $?; cat >/dev/null; exit "$1"; }
  report finished $?
}

# write_text PATH TEXT: quicker than `unpack` for one short file, since it starts no process.
write_text() {
  printf %s "$2" 2>&3 >"$1"
  report finished $?
}

# write_stdin BYTES: the program's input follows on stdin. A waiting launcher has this very file open.
write_stdin() {
  [ -f /onyx/stdin ] || renew_stdin
  # tee reads on when it cannot write.
  head -c "$1" | tee /onyx/stdin 2>&3 >/dev/null && [ "$(wc -c </onyx/stdin)" -eq "$1" ]
  report finished $?
}

# start ARGV...: runs the program, a compiler or a launcher.
start() {
  command -v "$1" >/dev/null || { report missing 127; return 1; }
  detach "$@"
  program=$!
}

# send_job WORD...: hands the launcher a job, which ends with its reply or with its exit.
send_job() {
  helper relay_job "$@"
  job=$!
  [ $# = 0 ] || reserve
  kill -CONT "$program"
}

# helper FUNCTION ARG...: runs one of the helpers below.
helper() {
  { "$@" 2>&3; report finished $?; } &
}

# link_packages SET: makes a set of packages the current one. While the lock is held, it is not evicted.
# Any call can take that lock, so being locked out counts only if the keeper has made its file sticky.
# A set that is already linked takes no new process, since a session may be at its cap.
link_packages() {
  set -- "/packages/held/$1/lock" "/packages/held/$1/files"
  { [ -f "$1" ] && [ "$2" -ef /onyx/packages ]; } || {
    command exec 7<"$1" && { flock -sn 7 || [ ! -k "$1" ]; } && [ -f "$1" ] &&
      ln -sfn "$2" /onyx/packages && [ -d /onyx/packages ]
  }
  report finished $?
}

# save_state: archives the files, for `restore_state`. The archive has no name, so it stays as it is.
save_state() {
  rm -f /onyx/sh /onyx/driver
  for folder in "$workspace" /tmp /onyx; do # They stay out, since in a pod they are another user's.
    for pattern in '*' '.[!.]*' '..?*'; do
      for first in "$folder"/$pattern; do break; done
      ! exists "$first" || set -- "$@" "$folder"/$pattern
    done
  done
  # In its usual format, GNU's tar would round the files' times.
  command exec 8>/onyx/saved && rm /onyx/saved &&
    TAR_OPTIONS='--format=posix --sparse' tar -cf - "$@" 2>&3 >&8
  report finished $?
}

# restore_state: puts the saved files back, and removes what processes share in the kernel.
restore_state() {
  for kind in shm:m msg:q sem:s; do
    { read -r _ && while read -r _ id _; do ipcrm "-${kind#*:}" "$id"; done; } <"/proc/sysvipc/${kind%:*}"
  done
  rm -f /dev/mqueue/* /dev/mqueue/.[!.]* /dev/mqueue/..?*
  set -- "$workspace" /tmp /dev/shm /onyx
  chmod -R u+rwX "$@"
  find "$@" -mindepth 1 -maxdepth 1 -exec rm -rf {} + 2>&3 && tar -xpf /proc/self/fd/8 -C / 2>&3
  report finished $?
}

# has_note NAME: says whether a launcher has left that word for the host.
has_note() {
  [ -e "/onyx/out/$1" ]
  report finished $?
}

stop() {
  [ -z "$ONYX_STOP_SIGNAL" ] || ask_to_stop
  if in_session; then stop_call; else kill -KILL -1; fi
  program='' group='' judge=''
  report stopped 137
}

# deadline SECONDS: starts a step's clock. If the host says nothing in that time, every process is
# frozen, since the host may only be asleep.
deadline() {
  set_alarm "$1"
  now
  began=$now frozen_at=''
}

# resume SECONDS: gives the step more time.
resume() {
  frozen_at=''
  if_room "set_alarm $1"
  kill -CONT -1
}

# Says that the step is not over, and for how many whole seconds it has been frozen.
clock() {
  now
  seconds=$(((now - ${frozen_at:-$now}) / 100))
  report unfinished $((seconds < 255 ? seconds : 255))
}

ping() {
  printf '\036%s alive 0 1 - - - -\n' "$nonce"
}

# Helpers

# Any other launcher stays frozen until the job is sent, and so cannot take it.
relay_job() {
  [ $# = 0 ] || { printf '%s\0' "$@" >/onyx/jobs; kill -CONT -1; }
  read -r reply <>/onyx/replies
  case $reply in
    [0-9] | [0-9][0-9] | [12][0-9][0-9]) return "$reply" ;;
    *) return 1 ;;
  esac
}

# start_background ARGV...: may be a service that never ends, so it is waited for only two seconds.
start_background() {
  detach "$@" >/dev/null 3>/onyx/build/.background
  for _ in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20; do
    sleep 0.1
    kill -0 $! 2>/dev/null || { wait $! || { cat /onyx/build/.background; return 1; }; break; }
  done
}

# list_files: prints "KIND MODE SIZE STAMP TIME /PATH" for each, and reads no file. No path has two
# slashes in a row, so those that start one here tell it from a line break in a name. Nothing in
# /tmp can make the listing fail.
list_files() {
  # BusyBox's find cannot print these, and GNU's stat fails under gVisor.
  if find / -maxdepth 0 -printf '' 2>/dev/null; then
    # Installed packages that Onyx has lent, and that nothing has touched, have a date in 1985.
    set -- ! \( -path '*/node_modules/*' ! -newermt @499162500 \) -printf '%M %m %s %i:%C@ %T@ %p\n'
  else
    set -- -exec stat -c '%A %a %s %i:%Z %Y %n' {} +
  fi
  find "/$workspace" //onyx/out "$@"
  listed=$?
  find //tmp -name '.*' -prune -o -name node_modules -prune -o "$@" 2>/dev/null
  return $listed
}

# on_wanted COMMAND...: runs it on the files that /onyx/wanted names.
on_wanted() {
  xargs -0 "$@" </onyx/wanted
}

# checksum_wanted: prints a CRC of each. They go through a file, since sending each line by itself
# would double the time. A pipe may have taken the place of one, and the host digests those that
# are left without.
checksum_wanted() {
  rm -f /onyx/checksums
  on_wanted timeout 1 cksum >/onyx/checksums 2>/dev/null
  cat /onyx/checksums && rm /onyx/checksums
}

# Internals

# & leaves SIGINT ignored, and without a session of its own `kill 0` would reach the driver.
detach() {
  {
    [ -z "$relayed" ] || exec >/onyx/stdout 3>/onyx/stderr
    # shellcheck disable=SC2086
    exec $default_signals setsid "$@" 2>&3 3>&- 5>&- 6>&- 7<&- 8>&-
  } </onyx/stdin &
}

# Nothing runs after this, so nothing is written and no CPU is used.
pause() {
  kill -STOP -1
  [ -z "$alarm" ] || kill -CONT "$alarm"
  release
}

# if_room COMMAND: runs a command that starts a process. At the cap that would end the shell.
if_room() {
  command eval "$1"
}

# Gives the program 200 ms to write out what it holds.
ask_to_stop() {
  kill "-$ONYX_STOP_SIGNAL" "$program" && kill -CONT "$program" && now && asked_at=$now || return
  while is_in_state RSD "$program" && now && [ $((now - asked_at)) -lt 20 ]; do :; done
}

# is_in_state LETTERS ID
is_in_state() {
  read -r about <"/proc/$2/stat" || return
  case ${about##*) } in ["$1"]*) return 0 ;; esac
  return 1
}

exists() {
  [ -e "$1" ] || [ -h "$1" ]
}

renew_stdin() {
  rm -rf /onyx/stdin
  true >/onyx/stdin
}

set_alarm() {
  cancel_alarm
  sleep "$1" >/dev/null 3>&- 8>&- & # A program can open what this process has.
  alarm=$!
}

cancel_alarm() {
  [ -z "$alarm" ] || kill -KILL "$alarm"
  alarm=''
}

# The first alarm freezes the sandbox, and the second ends it.
on_alarm() {
  [ -z "$frozen_at" ] || exit
  pause
  now
  frozen_at=$now
  if_room "set_alarm $linger"
}

measure() {
  cpu=- peak=- kills=-
  if [ -f "$cgroup/memory.events" ]; then
    events=$cgroup/memory.events
    read -r peak <"$cgroup/memory.peak"
    read -r _ cpu <"$cgroup/cpu.stat" && cpu=${cpu}000
  else
    events=$cgroup/memory/memory.oom_control
    read -r peak <"$cgroup/memory/memory.max_usage_in_bytes"
    read -r cpu <"$cgroup/cpuacct/cpuacct.usage"
  fi
  while read -r key count; do
    [ "$key" != oom_kill ] || kills=$count
  done <"$events"
}

# Succeeds when there is no file but the source, which spares most calls a listing.
only_source_left() {
  for path in "$workspace"/* "$workspace"/.[!.]* "$workspace"/..?* /onyx/out/* /tmp/*; do
    [ "$path" = "$workspace/$main" ] || ! exists "$path" || return 1
  done
}

# report EVENT STATUS. It goes to both streams, since either may be read first.
report() {
  measure
  now
  only_source_left
  set -- "$nonce $1 $2 $? $cpu $peak $kills $((now - began))"
  printf '\036%s\n' "$1" >&3
  printf '\036%s\n' "$1"
}

ended() {
  [ -n "$1" ] && ! kill -0 "$1" || return 1
  wait "$1"
  status=$?
}

# Sets `now`, in hundredths of a second.
now() {
  read -r now _ </proc/uptime
  now=$((${now%.*} * 100 + 1${now#*.} - 100))
}

# Succeeds when another process is computing, or waiting for a CPU or the disk.
others_busy() {
  for path in /proc/[0-9]*; do
    [ "$path" = /proc/1 ] || ! is_in_state RD "${path#/proc/}" || return 0
  done
  return 1
}

# A child such as `tee` gets 50 ms to pass on the program's last output, and 500 while it works.
children_draining() {
  kill -0 "-$group" && now && waited=$((now - ended_at)) &&
    { [ "$waited" -lt 5 ] || { [ "$waited" -lt 50 ] && others_busy; }; }
}

report_exits() {
  # A judge that a case has stopped would keep the other cases waiting.
  [ -z "$judge" ] || [ -n "$frozen_at" ] || ! is_in_state T "$judge" || kill -KILL "$judge"
  if ended "$program"; then
    now
    group=$program program='' judge='' verdict=$status ended_at=$now
  fi
  if [ -n "$group" ] && ! children_draining; then
    if in_session; then pause; else kill -KILL -1; fi
    group=''
    report exited "$verdict"
  fi
  ! in_session || if_room start_relays
  if ended "$alarm"; then
    alarm=''
    [ "$status" != 0 ] || on_alarm
  fi
}

# A child's end interrupts `read`. If it comes just before, the host's next empty line makes up.
trap 'woken=1' CHLD INT
line=''
while :; do
  woken='' part=''
  if IFS= read -r part; then
    report_exits # A launcher that died unseen must be reported before it is given code.
    line=$line$part
    case $line in "$nonce "*) eval "${line#"$nonce"}" ;; esac
    line=''
  else
    line=$line$part
    [ -n "$woken" ] || exit
  fi
  report_exits
done
