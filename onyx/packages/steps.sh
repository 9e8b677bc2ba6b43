# shellcheck shell=sh disable=SC2034
# What an installer's script is run with. That script defines these steps, as functions:
#
#   fetch SPEC...  Gets the packages through the gate, and runs no more of their code than it must.
#   build SPEC...  Runs their scripts and builds, if `fetch` has called `needs_build`. The gate then
#                  gives only what has been fetched.
#   finish         Leaves in $set what a call is to have as /onyx/packages.
#   toolchain      Prints the compiler's exact release, if only that one can use what `build` makes.
#   lend           Runs in a call's workspace, to put there what has to be there.
#   survey         Runs in a whole project with no registry, and prints what that needs.
#
# `fetch` and `build` run once in each of a project's folders, with its order's variables and with
# $project set. For named packages alone they run once, in an empty folder.
set -e
set=/onyx/packages project=${project:-}
[ ! -f $set/.env ] || . $set/.env

build() { :; }
finish() { :; }

needs_build() { touch /onyx/out/needs-build; }

# needs_version VERSION: gives up, since this one of $other_versions has them ready-made.
needs_version() { echo "Version for the set: $1" && exit 1; }

# warn WORD...: is shown to each call that has the set.
warn() { echo "Warning for the set: $*"; }

# prepare WHAT COMMAND...: for what the packages can be used without.
prepare() {
  what=$1
  shift
  "$@" >/tmp/.said 2>&1 ||
    warn "$what failed: $({ grep -iE 'error|fail|cause' /tmp/.said || tail -n 3 /tmp/.said; } | grep -v 'log of this' | head -n 3 | tr -s '\n ' ' ')"
}

# setting NAME=VALUE: a variable for these steps and for a call's scripts. The value is shell text.
setting() {
  eval "export $1"
  grep -qsxF "export $1" $set/.env || echo "export $1" >>$set/.env
}

# among WORD LIST
among() { case " $2 " in *" $1 "*) ;; *) false ;; esac }
