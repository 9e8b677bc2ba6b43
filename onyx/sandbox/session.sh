# shellcheck shell=sh disable=SC2154,SC2034
# The driver's commands for a session, whose processes outlast the call that started them.
# session.py is the host's side of this.
#
# A call writes to the pipes /onyx/stdout and /onyx/stderr, which the driver holds as descriptors 5
# and 6 and has relayed to its own streams. A process that is left running keeps those pipes, so the
# next call gets new ones, and the old ones are emptied into /dev/null.

earlier='' # The ids of the processes that were there when the call began.
relay_out='' relay_err='' relayed=''
places=0 reserved=''

# Commands

# clear_call SOURCE: clears away what belongs to the last call alone, and mends what the next needs.
clear_call() {
  cancel_alarm # Its place under the process cap is free again by the time `rm` has run.
  for folder in /onyx /onyx/out /onyx/build "$workspace" /tmp; do
    [ -d "$folder" ] || { rm -f "$folder" && mkdir "$folder"; }
    { [ -r "$folder" ] && [ -w "$folder" ] && [ -x "$folder" ]; } || chmod u+rwx "$folder"
  done
  rm -rf ${1:+"$workspace/$1"} /onyx/out/* /onyx/build/*
  { [ -f /onyx/stdin ] && true >/onyx/stdin; } || renew_stdin
  report finished 0
}

# begin_call PLACES RENEW: PLACES is for `reserve`. Unless RENEW is empty, the call gets new pipes.
begin_call() {
  places=$1 earlier=' '
  { [ -z "$2" ] && [ -p /onyx/stdout ] && [ -p /onyx/stderr ]; } || renew_pipes 2>&3
  set -- $?
  for path in /proc/[0-9]*; do earlier="$earlier${path#/proc/} "; done
  report finished "$1"
}

# start_relayed ARGV...: as `start`, with the call's pipes as its streams.
start_relayed() {
  relayed=1
  start "$@"
  set -- $?
  relayed=''
  return "$1"
}

thaw() {
  reserve
  kill -CONT -1
}

interrupt() {
  signal_own INT
  kill -INT "$program"
  kill -CONT -1
}

# flush KILL: freezes every process, and reports through the pipes, behind all that is in them.
# Unless KILL is empty, it ends what the call has started, other than a launcher.
flush() {
  pause
  [ -z "$1" ] || signal_own KILL
  [ -z "$job" ] || kill -KILL "$job" # It would take the reply to the next job.
  job=''
  start_relays
  kill -CONT "$relay_out" "$relay_err"
  report flushed 0 >&5 3>&6 &
}

# list_processes: freezes them, and prints the memory in use, the launcher's id and each one's stat.
list_processes() {
  pause
  read -r used <"$cgroup/memory.current" || read -r used <"$cgroup/memory/memory.usage_in_bytes"
  echo "$used $program"
  program='' group=''
  for path in /proc/[0-9]*/stat; do read -r about <"$path" && printf '%s\n' "$about"; done
  report listed 0
}

# write_file PATH BYTES: the content follows on stdin. One that cannot fit harms no old one.
write_file() {
  head -c "$2" | {
    is_special "$1" || { { [ -d "${1%/*}/" ] || mkdir -p "${1%/*}"; } && has_room "$@" && cat >"$1" && exit; }
    cat >/dev/null
    exit 1
  } 2>&3
  report finished $?
}

# Helpers

read_file() {
  ! is_special "$1" && cat "$1"
}

# Internals

# is_special PATH: a pipe or a device could keep the driver waiting for ever.
is_special() {
  [ -e "$1" ] && [ ! -f "$1" ] && [ ! -d "$1" ] && echo 'Not a regular file' >&2
}

# has_room PATH BYTES
has_room() {
  [ "$2" -gt 4096 ] || return 0 # It fits in the page that any old content has.
  [ -w "${1%/*}/" ] || return 0 # The write will say what is wrong.
  free=$(($(stat -fc '%a * %S' "${1%/*}/") + $(stat -Lc '%b * %B' "$1" 2>/dev/null || echo 0)))
  [ "$2" -le "$free" ] || ! echo 'No space left on device' >&2
}

in_session() {
  [ -n "$earlier" ]
}

stop_call() {
  pause
  signal_own KILL
  kill -KILL "$program"
}

# signal_own SIGNAL: sends it to what this call has started, other than the program itself.
signal_own() {
  for path in /proc/[0-9]*; do
    id=${path#/proc/}
    [ "$id" = "$program" ] || ! is_own "$id" || kill "-$1" "$id"
  done
}

# is_own ID: what an earlier call's process has started meanwhile belongs to that call.
is_own() {
  case $earlier in *" $1 "*) return 1 ;; esac
  key=''
  while read -r key parent && [ "$key" != PPid: ]; do :; done <"/proc/$1/status"
  [ "$key" = PPid: ] && { [ "$parent" -le 1 ] || [ "$parent" = "$program" ] || is_own "$parent"; }
}

renew_pipes() {
  if [ -n "$relay_out" ]; then
    kill -KILL "$relay_out" "$relay_err" 2>/dev/null
    relay_out='' relay_err=''
    # Each ends when its last writer has.
    for number in 5 6; do cat <"/proc/self/fd/$number" >/dev/null 2>&1 3>&- 5>&- 6>&- & done
  fi
  rm -rf /onyx/stdout /onyx/stderr && mkfifo /onyx/stdout /onyx/stderr &&
    command exec 5<>/onyx/stdout 6<>/onyx/stderr && start_relays 2>/dev/null
}

# Starts those that are missing, since a program can kill them.
start_relays() {
  kill -0 "$relay_out" || { cat <&5 2>/dev/null & relay_out=$!; }
  kill -0 "$relay_err" || { cat <&6 >&3 2>/dev/null & relay_err=$!; }
}

# Until `release`, idle processes keep room under the cap for the driver's later work.
reserve() {
  left=$places
  while [ "$left" != 0 ] && if_room hold_a_place; do left=$((left - 1)); done
}

# No program can trace such a process, so it is safe to wait for once it has been killed.
hold_a_place() {
  read -r _ <>/onyx/reserve &
  reserved="$reserved $!"
}

release() {
  for place in $reserved; do
    for _ in 1 2 3; do kill -KILL "$place" && wait "$place"; done # A signal cuts `wait` short.
  done
  reserved=''
}
