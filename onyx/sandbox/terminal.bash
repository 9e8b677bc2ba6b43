# shellcheck shell=bash disable=SC1090,SC2086
# Bash reads this before a session's script, as its BASH_ENV. It brings back the variables and
# functions that the earlier scripts left, and has them saved as this one ends.

unset BASH_ENV
__onyx_state=/onyx/terminal.state __onyx_scratch=/onyx/terminal.scratch __onyx_path=$PATH

# What the environment gives is saved only once it is changed, since new packages can change it too.
declare -A __onyx_given
compgen -e >$__onyx_scratch
while read -r __onyx_name; do __onyx_given[$__onyx_name]=${!__onyx_name}; done <$__onyx_scratch

# Sets __onyx_names to all but the shell's own, which say where it is and how it behaves.
__onyx_list() {
  compgen -v >$__onyx_scratch || return
  __onyx_names=()
  while IFS= builtin read -r __onyx_name; do
    case $__onyx_name in
      __onyx_* | _ | BASH | BASH_* | BASHOPTS | BASHPID | COMP_WORDBREAKS | DIRSTACK | EPOCHREALTIME | \
        EPOCHSECONDS | EUID | FUNCNAME | GROUPS | HISTCMD | IFS | LINENO | OLDPWD | OPTARG | OPTERR | \
        OPTIND | PIPESTATUS | POSIXLY_CORRECT | PPID | PS4 | PWD | RANDOM | SECONDS | SHELLOPTS | \
        SHLVL | SRANDOM | UID) ;;
      *) __onyx_names+=("$__onyx_name") ;;
    esac
  done <$__onyx_scratch
}

# Sets __onyx_flags and __onyx_rest from a variable's declaration, through a file and not a process.
__onyx_describe() {
  declare -p "$1" >$__onyx_scratch
  IFS=' ' builtin read -rd '' _ __onyx_flags __onyx_rest <$__onyx_scratch
}

# Each global is marked with -t, and each local that hides one is unset until the mark shows.
__onyx_drop_locals() {
  for __onyx_name in "${__onyx_names[@]}"; do
    declare -gt "$__onyx_name"
    for _ in "${FUNCNAME[@]}"; do
      __onyx_describe "$__onyx_name"
      case $__onyx_flags in *t*) break ;; *n*) unset -n "$__onyx_name" ;; *) unset -v "$__onyx_name" ;; esac
    done
  done
}

__onyx_write() {
  __onyx_lines=''
  for __onyx_name in "${__onyx_names[@]}"; do
    [[ ${__onyx_given[$__onyx_name]+is} && ${__onyx_given[$__onyx_name]} == "${!__onyx_name}" ]] && continue
    __onyx_describe "$__onyx_name"
    __onyx_lines+="declare -g${__onyx_flags//[-rt]/} $__onyx_rest" # Not readonly: it may be run again.
  done
  for __onyx_name in "${!__onyx_given[@]}"; do
    [[ ${!__onyx_name+is} ]] || __onyx_lines+="unset $__onyx_name"$'\n'
  done
  {
    builtin printf '%s__onyx_old_path=%q\n' "$__onyx_lines" "$__onyx_path"
    declare -f
  } >$__onyx_state
}

# Keeps the status, for the script's own EXIT trap. That may also want a function's locals.
__onyx_save() {
  local __onyx_status=$? -
  set +aeuxvC
  shopt -u nocasematch
  unset -f trap
  if [[ $BASHPID == "$$" ]] && __onyx_list; then
    if ((${#FUNCNAME[@]} > 2)); then (__onyx_drop_locals; __onyx_write); else __onyx_write; fi
  fi
  return $__onyx_status
}

# Has the EXIT trap save first, and then do as it did.
__onyx_hook() {
  local __onyx_trap __onyx_first='{ __onyx_save && :; } 2>/dev/null'
  builtin trap -p EXIT >|$__onyx_scratch
  IFS= builtin read -rd '' __onyx_trap <$__onyx_scratch || eval "set -- $__onyx_trap"
  [[ ${3-} == "$__onyx_first"* ]] || builtin trap -- "$__onyx_first"$'\n'"${3-}" EXIT
}

if [[ -f $__onyx_state ]]; then
  shopt -s extglob # A function may have been written with it.
  . $__onyx_state 2>/dev/null
  shopt -u extglob
  [[ $PATH == "$__onyx_path" ]] || PATH=${PATH/"$__onyx_old_path"/"$__onyx_path"}
fi
__onyx_hook

# A script's own EXIT trap would replace that one. The traps that are excepted here belong to the
# function that sets or clears them, so a function cannot do that for its caller.
read -rd '' __onyx_script <"$0"
if [[ $__onyx_script =~ trap\ .*(EXIT|exit|\ 0) && ! $__onyx_script =~ RETURN|DEBUG|trap\ -.*ERR([^A-Z]|$) ]]; then
  trap() {
    { local -; set +x; } 2>/dev/null
    builtin trap "$@" && { [[ $BASHPID != "$$" ]] || __onyx_hook; }
  }
fi
