"""Runs a program on many inputs within one step. judge.pl is the sandbox's side of this.

The judge reads each case as two pieces, its arguments and its input, and a piece is its length in
four bytes and then its content. It writes pieces that each follow a letter: `r` once it is ready,
`1` and `2` for a case's streams, and `e` for the end of a case.
"""

import re
import struct
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, cast

from onyx.model import File, SandboxLost
from onyx.sandbox import protocol
from onyx.sandbox.connection import Output
from onyx.sandbox.sandbox import Sandbox
from onyx.sandbox.step import Ending, Outcome, Step
from onyx.util.scripts import read_script
from onyx.util.units import MIB

_SCRIPT, _CASES = "/onyx/judge.pl", "/onyx/cases"
_HEAD = struct.Struct(">cI")
_END = re.compile(rb"(exit|timeout|output_limit) (\d{1,3})" + rb" (\d{1,18})" * 3 + b" ([01])" * 2)


class Listener(Protocol):
    @property
    def output(self) -> Output:
        """Where the streams of the case that is running go."""

    def end_case(self, outcome: Outcome) -> None: ...


@dataclass(frozen=True)
class Rules:
    """What holds for every case."""

    command: Sequence[str]
    forks: bool
    """Whether the command is started only once, and forks for each."""
    source: str
    seconds: float
    allowance: int


class Judge:
    """One start of the judge, which runs cases until one of them leaves something behind."""

    def __init__(self, sandbox: Sandbox, rules: Rules, listener: Listener) -> None:
        self._sandbox, self._rules, self._listener = sandbox, rules, listener
        self._unread = bytearray()
        self.was_ready = False
        """False if it cannot run here, as in an image that has no Perl."""
        self.is_clean = True
        """Whether the last case that has ended left the sandbox as it found it."""
        self.cases_left = 0
        self._last_end = time.monotonic()

    @property
    def since_last_case(self) -> float:
        return time.monotonic() - self._last_end

    async def load(self, cases: Iterable[tuple[Sequence[str], bytes]]) -> None:
        """Gives it each case's arguments and input."""
        pieces = []
        for args, stdin in cases:
            self.cases_left += 1
            for piece in "".join(f"{arg}\0" for arg in args).encode(), stdin:
                pieces += [len(piece).to_bytes(4), piece]
        script = read_script(__package__, "judge.pl").encode()
        await self._sandbox.write({_SCRIPT: File(script), _CASES: File(b"".join(pieces))})

    async def run(
        self, prefix: Sequence[str], seconds: float, stopped: Callable[[], bool]
    ) -> Outcome:
        """Gives the outcome of the judge itself, whose command follows `prefix`."""
        rules = self._rules
        settings = rules.seconds, rules.allowance, int(rules.forks), rules.source
        perl = "sh", "-c", 'exec perl "$@"', "sh", _SCRIPT, *map(str, settings), *rules.command
        step = Step(self._sandbox.driver, Output(self._read, self._complain), stopped)
        command = protocol.start_judge([*prefix, *perl])
        return await self._sandbox.run_step(step, command, seconds, "sh")

    def _complain(self, text: bytes) -> None:
        if self.was_ready and self.cases_left:
            self._listener.output.stderr(text)

    def _read(self, data: bytes) -> None:
        self._unread += data
        while len(self._unread) >= _HEAD.size:
            letter, length = _HEAD.unpack_from(self._unread)
            if length > MIB:
                raise SandboxLost("its judge was tampered with")
            if len(self._unread) < (end := _HEAD.size + length):
                break
            self._take(letter, bytes(self._unread[_HEAD.size : end]))
            del self._unread[:end]

    def _take(self, letter: bytes, piece: bytes) -> None:
        if letter == b"r":
            self.was_ready = True
        elif letter in b"12" and self.cases_left:
            if self.was_ready:
                self._listener.output.write(int(letter), piece)
        elif letter == b"e" and self.cases_left and (match := _END.fullmatch(piece)):
            status, microseconds, cpu, peak, lacked_memory, is_clean = map(int, match.groups()[1:])
            self.is_clean, self.cases_left = bool(is_clean), self.cases_left - 1
            self._last_end = time.monotonic()
            ending = cast(Ending, match[1].decode())
            exit_code = status if ending == "exit" else None
            usage = microseconds / 1e6, cpu / 1e6, peak or None
            self._listener.end_case(
                Outcome(ending, exit_code, *usage, bool(lacked_memory)).with_memory()
            )
        else:
            raise SandboxLost("its judge was tampered with")
