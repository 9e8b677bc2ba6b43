"""Turns an executor's declarations into the commands for one call."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from onyx.run.request import Request


@dataclass(frozen=True)
class Plan:
    source: str
    compile: tuple[str, ...]
    run: tuple[str, ...]


def plan_for(request: Request) -> Plan:
    executor = request.language.executor
    source = executor.source_for(request.code)
    declared = re.compile(rf"(?<![\w.-]){re.escape(executor.source)}(?![\w.-])")

    def renamed(argv: Sequence[str]) -> tuple[str, ...]:
        return tuple(declared.sub(lambda _: source, word) for word in argv)

    return Plan(source, renamed(executor.compile), (*renamed(executor.run), *request.args))
