"""Freezes a session's sandbox, and finds out which processes it has. None of that is trusted."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from onyx.model import SandboxLost
from onyx.sandbox import protocol
from onyx.sandbox.connection import Output, ignore
from onyx.sandbox.protocol import Event
from onyx.sandbox.sandbox import Sandbox
from onyx.sandbox.step import Step
from onyx.util.capture import Capture
from onyx.util.units import KIB, MIB

_HEAD = re.compile(r"^(\d{0,19}) (\d{0,9})$", re.MULTILINE)
_STAT = re.compile(r"^(\d{1,9}) \(.*\) (\w) (\d{1,9}) \d+ (\d+) ", re.MULTILINE)
_COMMAND = re.compile(r"\n?==> /proc/(\d{1,9})/cmdline <==\n")
_OPEN = re.compile(r"/proc/(\d{1,9})/fd/(\d+) (.*)", re.DOTALL)
_FIND_OPEN = r"""
find /proc/[0-9]*/fd -lname "$1/*" -printf '%p %l\0'
grep -ls ^lock: /proc/[0-9]*/fdinfo/*
"""
_LOOKS, _COMMAND_BYTES = 5, 100


@dataclass(frozen=True)
class Processes:
    parents: dict[int, int]
    """The living processes that are not the driver's own, each with its parent."""
    launcher: int | None
    """The one that was last started or given a job."""
    memory: int | None
    """What the whole sandbox uses now, with its files."""


async def freeze(sandbox: Sandbox) -> Processes:
    """One that is on its way out does not freeze, so it is given a moment to go."""
    text = await _listing(sandbox)
    head = _HEAD.search(text)
    memory, launcher = (int(each) if each else None for each in head.groups()) if head else (0, 0)
    living = _living(text)
    for look in range(_LOOKS):
        if all(state in "Tt" for _, state, _ in living):
            break
        await asyncio.sleep(look / 100)
        living = _living(await _listing(sandbox))
    return Processes({number: parent for number, _, parent in living}, launcher, memory)


async def commands_of(sandbox: Sandbox, processes: Sequence[int]) -> dict[int, str]:
    """The start of each one's command line."""
    said, paths = Capture(16 * KIB), (f"/proc/{each}/cmdline" for each in processes)
    head = protocol.helper("head", "-v", "-c", str(_COMMAND_BYTES), *paths)
    await sandbox.run_helper(head, Output(said.write, ignore, MIB))
    parts = _COMMAND.split(said.text())[1:]
    return {
        int(number): " ".join(re.sub(r"[\x00-\x1f]", " ", command[:_COMMAND_BYTES]).split())
        for number, command in islice(zip(parts[::2], parts[1::2], strict=True), len(processes))
    }


async def open_files(sandbox: Sandbox) -> dict[str, set[int]]:
    """The workspace's open files by relative path, each with the processes that have locked it."""
    root, said = sandbox.spec.container.workdir, bytearray()
    command = protocol.helper("sh", "-c", _FIND_OPEN, "sh", root)
    await sandbox.run_helper(command, Output(said.extend, ignore, 16 * MIB))
    *descriptors, rest = said.decode(errors="surrogateescape").split("\0")
    locked, found = set(rest.split()), dict[str, set[int]]()
    for match in filter(None, map(_OPEN.fullmatch, descriptors)):
        process, number, path = match.groups()
        lockers = found.setdefault(path.removeprefix(f"{root}/"), set())
        if f"/proc/{process}/fdinfo/{number}" in locked:
            lockers.add(int(process))
    return found


async def _listing(sandbox: Sandbox) -> str:
    text = Capture(4 * MIB)
    step = Step(sandbox.driver, Output(text.write, ignore))
    if not await step.ask(protocol.LIST_PROCESSES, [Event.LISTED]):
        raise SandboxLost("it did not answer")
    return text.text()


def _living(text: str) -> list[tuple[int, str, int]]:
    """Each one's id, state and parent. A program has a session of its own, unlike a helper."""
    found = _STAT.findall(text)
    drivers = next((session for number, _, _, session in found if number == "1"), None)
    return [
        (int(number), state, int(parent))
        for number, state, parent, session in found
        if state not in "ZX" and parent != "0" and session != drivers
    ]
