"""Commands to the driver, and its reports back."""

import asyncio
import secrets
import shlex
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass

from onyx.backends import STDERR, STDOUT, Container
from onyx.sandbox.reports import Report, Scanner

Sink = Callable[[bytes], object]

_NUDGES = (0.03, 0.2)
_SUSPICIOUS_SILENCE = 2


class Lost(Exception):
    """The container or its engine went away."""


class Refused(Lost):
    """The driver is there, but could not do what it was told."""


@dataclass
class Output:
    """Where a step's two streams go, and how much they may carry together."""

    stdout: Sink
    stderr: Sink
    allowance: float = float("inf")

    def write(self, stream: int, data: bytes) -> None:
        self.allowance -= len(data)
        if data:
            (self.stdout if stream == STDOUT else self.stderr)(data)


def command(*words: object) -> str:
    """One line for the driver. Every word is quoted, so that it arrives exactly as it is."""
    return " ".join(shlex.quote(str(word)).replace("\n", "'\"$newline\"'") for word in words)


class Link:
    def __init__(self, container: Container) -> None:
        self.container = container
        self.latest = Report("started", 0, cpu_ns=0, memory_kills=0)
        nonce = secrets.token_hex(12)
        self._sending = asyncio.Lock()
        self._preamble = f"nonce={nonce}\n"
        self._scanners = {STDOUT: Scanner(nonce), STDERR: Scanner(nonce)}
        self._reports: dict[int, list[Report]] = {STDOUT: [], STDERR: []}

    async def send(self, *commands: str, payload: bytes = b"") -> None:
        line, self._preamble = f"{self._preamble}{'; '.join(commands)}\n", ""
        try:
            async with self._sending:
                await self.container.send(line.encode() + payload)
        except ConnectionError:
            raise Lost("the container is gone") from None

    async def wait(
        self, events: Collection[str], output: Output, seconds: float, *, nudge: bool = True
    ) -> Report | None:
        """The next report of one of these events, or None when time or the allowance runs out.

        Nudging is wrong while the driver takes in a payload: BusyBox would read past its end.
        """
        deadline = time.monotonic() + seconds
        heard = nudged = time.monotonic()
        pause, longest_pause = _NUDGES
        check: asyncio.Task[bool] | None = None
        try:
            while not (report := self._take(events)):
                left = deadline - time.monotonic()
                if left <= 0 or output.allowance < 0:
                    return None
                if chunk := await self._receive(min(pause, left), output):
                    self._route(*chunk, output)
                    heard = time.monotonic()
                if nudge and time.monotonic() - nudged >= pause:
                    nudged, pause = time.monotonic(), min(1.5 * pause, longest_pause)
                    with suppress(Lost):  # What the stream still holds comes first.
                        await self.send()
                if check and check.done():
                    if not check.result():
                        raise Lost("the engine stopped answering")
                    check, heard = None, time.monotonic()
                elif not check and time.monotonic() - heard > _SUSPICIOUS_SILENCE:
                    check = asyncio.create_task(self.container.reachable())
        finally:
            if check:
                check.cancel()
        self.latest = report
        return report

    async def _receive(self, seconds: float, output: Output) -> tuple[int, bytes] | None:
        try:
            return await self.container.receive(seconds)
        except ConnectionError:
            for stream, scanner in self._scanners.items():
                output.write(stream, scanner.rest())
            raise Lost("the container was removed, or its engine stopped") from None

    def _route(self, stream: int, data: bytes, output: Output) -> None:
        for piece in self._scanners[stream].feed(data):
            if isinstance(piece, Report):
                self._reports[stream] = [*self._reports[stream][-7:], piece]
            else:
                output.write(stream, piece)

    def _take(self, events: Collection[str]) -> Report | None:
        """A step is over once both streams have carried its report."""
        for reports in self._reports.values():
            while reports and reports[0].event not in events:
                del reports[0]
        if not all(self._reports.values()):
            return None
        del self._reports[STDERR][0]
        return self._reports[STDOUT].pop(0)
