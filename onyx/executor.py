"""What a language declares about itself."""

import re
from collections.abc import Collection, Mapping, Sequence

# A support folder's profile.sh readies the toolchain for a script, as compile.sh would for code.
# In a project the script starts by removing itself, and the shell reads on from the open file.
# Only a session has a terminal.bash.
_START = """
[ ! -f /onyx/packages/.env ] || . /onyx/packages/.env
[ ! -f /onyx/support/profile.sh ] || . /onyx/support/profile.sh
command -v bash >/dev/null && onyx_shell=bash || onyx_shell=sh
if [ -f /onyx/out/in-project ] && $onyx_shell -n "$1"; then
  onyx_text=$(cat "$1" && echo .) &&
    printf 'rm -f "$0" /onyx/out/in-project; %s' "${onyx_text%.}" >"$1" || exit
fi 2>/dev/null
[ ! -f /onyx/terminal.bash ] || export BASH_ENV=/onyx/terminal.bash
exec $onyx_shell "$@"
"""
SHELL = ("sh", "-c", _START, "sh")
"""Runs the script that is named after it."""


class Executor:
    """Says how to build and run one language. It runs nothing and cannot loosen the sandbox.

    `name`, `source` and `run` make a whole language. Commands are argv, started in the workspace.
    """

    name: str
    """What callers pass as `language`."""

    aliases: Sequence[str] = ()

    description: str = ""
    """A few words for the model, such as the standard or the flags in force."""

    image: str = ""
    """The image to use if images.toml names none."""

    source: str
    """The file that the code is written to. If it takes another name, the commands follow."""

    compile: Sequence[str] = ()
    """Builds the program. What it writes under /onyx/build stays out of the workspace."""

    run: Sequence[str]
    """Runs the program. The call's `args` are appended."""

    companions: Sequence[str] = ()
    """Suffixes of the call's `files` that are appended to `compile`."""

    env: Mapping[str, str] = {}
    """Variables that the toolchain needs."""

    self_test: str = ""
    """A program that prints 42, for `onyx doctor`."""

    support: str = ""
    """A folder, relative to the executor's file, that appears as /onyx/support.

    If it holds a prepare.sh, `onyx pull` runs that once, as root, to make the language's image.
    """

    launcher: Sequence[str] = ()
    """A runtime that starts before the code arrives. `compile` and `run` are then its jobs."""

    run_in_session: Sequence[str] = ()
    """The launcher's job in place of `run` in a session, if it can keep variables between calls."""

    case_command: Sequence[str] = ()
    """With a launcher: the command that runs the built program for each of `cases`."""

    forks_for_cases: bool = False
    """Whether `case_command` is started only once, and forks for each."""

    takes_functions: bool = False
    """Whether its launcher gives a program the library's `functions`."""

    reserved_names: Sequence[str] = ()
    """Those that none of the `functions` may have."""

    installer: str = ""
    """The name of an `Installer`, for a language that takes `packages`."""

    products: Sequence[str] = ()
    """What its builds and tools leave in the workspace, as patterns in .gitignore's form.

    They are in neither `files` nor `diff`.
    """

    leftovers: Mapping[str, str] = {}
    """What a call in any language may meet of its tools. `LEFTOVERS` lists the keys."""

    hints: Mapping[str, str] = {}
    """For each pattern in a failed run's output, the advice. The first that matches is given."""

    symptoms: Mapping[str, str] = {}
    """Patterns for failures whose advice depends on the call. `SYMPTOMS` lists the keys."""

    for_documents: Mapping[str, str] = {}
    """How its image's programs for documents are used. `FOR_DOCUMENTS` lists the keys."""

    suggest_on: Mapping[str, Sequence[str]] = {}
    """For each of its other versions, patterns for the errors that it would not give."""

    preloadable: Mapping[str, Sequence[str]] = {}
    """The `usual` modules that its launcher can load ahead, and the `others`."""

    def source_for(self, code: str) -> str:
        """The file name for this code, in a language where that depends on the code."""
        return self.source

    def hint_for(self, output: str) -> str | None:
        """The hint for a failed run that printed `output`, if its cause is known."""
        found = (hint for pattern, hint in self.hints.items() if re.search(pattern, output))
        return next(found, None)

    def preloads_for(
        self, code: str, files: Collection[str], offered: Collection[str], spare: Collection[str]
    ) -> list[set[str]]:
        """The sets of `offered` modules that this code could have loaded ahead, the best first.

        `spare` are those that a waiting sandbox is likely to have, needed or not.
        """
        return []


SYMPTOMS = {
    "no_network": "It could not reach a host",
    "no_stdin": "It read past the end of its input",
    "no_variable": "It used a name that it had not defined",
    "no_thread": "It could not start a thread or a process",
    "no_memory": "It could not allocate memory",
    "no_command": "It could not start the program that a group names",
    "no_folder": "It wrote to the missing folder that a group names",
    "no_file": "It could not open the missing file that a group names",
    "writing": "Code or a stack frame that writes a file",
    "reading": "Code or a stack frame that reads a file",
    "traceback": "The start of a report of an error",
    "buffering": "Code that makes it hold its output back",
    "stops_at_link": "Code that does not follow a link, up to the path that it is given",
    "documents": "Code that needs `extras.documents`, though it names none of their `tools`",
    "plain_word": "The name of one of those `tools`, where it means something else",
}

FOR_DOCUMENTS = {
    "description": "What the model is told of `extras.documents`",
    "draw": "A command that prints, as a PNG, the SVG file that is named after it",
    "recalculate": "One that copies the workbooks named after it to {folder}, with their formulas' "
    "values. {kind} is their suffix.",
}

LEFTOVERS = {
    "caches": "Names of installed dependencies and caches, which are never copied or returned",
    "builds": "Wildcards for the files that a build adds to a project",
    "outputs": "Names of the folders that a build makes beside a manifest",
    "reports": "Names of other folders that are a build's if git ignores them",
    "manifests": "Names of the files that make a folder a project",
    "markers": "Names of the files with which a tool marks a folder as its own",
    "scratch": "A pattern for the start of the paths that tools use in /tmp",
}
