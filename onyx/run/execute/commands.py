"""Turns an executor's declarations into the commands for one call."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import PurePosixPath

from onyx.executor import SHELL
from onyx.run.resolve.plan import Plan
from onyx.workspace.workspace import Workspace


@dataclass(frozen=True)
class Commands:
    source: str
    compile: tuple[str, ...]
    run: tuple[str, ...]
    """The program's arguments are still to be added."""
    for_cases: tuple[str, ...]
    """What the judge starts in place of `run`. It cannot run a launcher's job."""
    forks: bool = False

    @property
    def runs_source(self) -> bool:
        """Whether `run` reads the source, and not only what a compiler has made of it."""
        return not self.compile or any(self.source in word for word in self.run)


def commands_for(plan: Plan, workspace: Workspace, number: int) -> Commands:
    """For a session's call of this number in its language, once the files are in the workspace."""
    if plan.shell:
        script = _free_name("script.sh", workspace.taken, 1)
        return Commands(script, (), (*SHELL, script), (*SHELL, script))
    executor = plan.language.executor
    keep_runtime = bool(plan.in_session and executor.run_in_session)
    # Functions from an earlier call still point at its source, so each call's has its own name.
    first = number if keep_runtime else 1
    source = _free_name(executor.source_for(plan.code), workspace.taken, first)
    declared = re.compile(rf"(?<![\w.-]){re.escape(executor.source)}(?![\w.-])")

    def renamed(argv: Sequence[str]) -> tuple[str, ...]:
        return tuple(declared.sub(lambda _: source, word) for word in argv)

    companions = [
        path if path[0].isalnum() else f"./{path}"  # Never taken for an option.
        for path in sorted(workspace.origins.given)
        if path.endswith(tuple(executor.companions)) and f'include "{path}"' not in plan.code
    ]
    return Commands(
        source,
        (*renamed(executor.compile), *companions) if executor.compile else (),
        renamed(executor.run_in_session if keep_runtime else executor.run),
        renamed(executor.case_command or (() if executor.launcher else executor.run)),
        executor.forks_for_cases,
    )


def _free_name(wanted: str, taken: Collection[str], first: int) -> str:
    path = PurePosixPath(wanted)
    names = (str(path.with_stem(f"{path.stem}_{n}")) if n > 1 else wanted for n in count(first))
    return next(name for name in names if name not in taken)
