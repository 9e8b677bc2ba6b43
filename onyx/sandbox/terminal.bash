# shellcheck shell=bash disable=SC1090,SC2086
# terminal.bash SCRIPT ARG...: runs a session's script among the variables and functions that the
# earlier ones left. It starts no process, so it also works at the process cap.

__onyx_state=/onyx/terminal.state __onyx_scratch=/onyx/terminal.scratch __onyx_path=$PATH

# What the environment gives is saved only once it is changed, since new packages can change it too.
declare -A __onyx_given
compgen -e >$__onyx_scratch
while read -r __onyx_name; do __onyx_given[$__onyx_name]=${!__onyx_name}; done <$__onyx_scratch

__onyx_save() {
  local __onyx_status=$? __onyx_name __onyx_flags __onyx_rest __onyx_lines='' -
  set +aeuxvC
  [[ $BASHPID == "$$" ]] || return $__onyx_status
  compgen -v >$__onyx_scratch || return $__onyx_status
  local -a __onyx_names
  mapfile -t __onyx_names <$__onyx_scratch
  for __onyx_name in "${__onyx_names[@]}"; do
    case $__onyx_name in # The shell's own, which say where it is and how it behaves.
      __onyx_* | _ | BASH | BASH_* | BASHOPTS | BASHPID | COMP_WORDBREAKS | DIRSTACK | EPOCH*TIME | \
        EPOCHSECONDS | EUID | FUNCNAME | GROUPS | HISTCMD | IFS | LINENO | OLDPWD | OPTARG | OPTERR | \
        OPTIND | PIPESTATUS | POSIXLY_CORRECT | PPID | PS4 | PWD | RANDOM | SECONDS | SHELLOPTS | \
        SHLVL | SRANDOM | UID) continue ;;
    esac
    [[ ${__onyx_given[$__onyx_name]+is} && ${__onyx_given[$__onyx_name]} == "${!__onyx_name}" ]] && continue
    declare -p "$__onyx_name" >$__onyx_scratch
    IFS=' ' builtin read -rd '' _ __onyx_flags __onyx_rest <$__onyx_scratch
    __onyx_lines+="declare -g${__onyx_flags//[-r]/} $__onyx_rest" # The script may be run again.
  done
  for __onyx_name in "${!__onyx_given[@]}"; do
    [[ ${!__onyx_name+is} ]] || __onyx_lines+="unset $__onyx_name"$'\n'
  done
  {
    builtin printf '%s__onyx_old_path=%q\n' "$__onyx_lines" "$__onyx_path"
    declare -f
  } >$__onyx_state
  return $__onyx_status
} 2>/dev/null

exit() {
  { __onyx_save && :; } 2>/dev/null
  builtin exit "$@"
}

if [[ -f $__onyx_state ]]; then
  shopt -s extglob # A function may have been written with it.
  . $__onyx_state 2>/dev/null
  shopt -u extglob
  [[ $PATH == "$__onyx_path" ]] || PATH=${PATH/"$__onyx_old_path"/"$__onyx_path"}
fi

# A script may set these traps for itself, so each other way of ending saves as well.
trap '{ __onyx_save || :; } 2>/dev/null' EXIT
trap '{ [[ $- != *e* ]] || __onyx_save || :; } 2>/dev/null' ERR
BASH_ARGV0=./$1
shift
. "$0" "$@"
{ __onyx_save; } 2>/dev/null
