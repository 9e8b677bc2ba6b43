"""Sends commands to the driver, and waits for its reports."""

import asyncio
import secrets
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass

from onyx.backends import STDERR, STDOUT, Container
from onyx.model import SandboxLost
from onyx.sandbox.protocol import NUDGE, Command, Event, Report, Scanner, set_nonce

Sink = Callable[[bytes], object]

_NUDGES = (0.03, 0.2)
_SUSPICIOUS_SILENCE = 2


@dataclass
class Output:
    """Where a step's two streams go, and how much they may carry together."""

    stdout: Sink
    stderr: Sink
    allowance: float = float("inf")

    def unlimited(self) -> "Output":
        return Output(self.stdout, self.stderr)

    def write(self, stream: int, data: bytes) -> None:
        self.allowance -= len(data)
        if data:
            (self.stdout if stream == STDOUT else self.stderr)(data)


def ignore(data: bytes) -> None:
    """The sink for a stream that nobody reads."""


class DriverConnection:
    def __init__(self, container: Container) -> None:
        self.container = container
        self.latest = Report(Event.FINISHED, 0, cpu_ns=0, memory_kills=0)
        nonce = secrets.token_hex(12)
        self._sending = asyncio.Lock()
        self._preamble = f"{set_nonce(nonce).line}\n"
        self._scanners = {STDOUT: Scanner(nonce), STDERR: Scanner(nonce)}
        self._reports: dict[int, list[Report]] = {STDOUT: [], STDERR: []}

    async def send(self, *commands: Command) -> None:
        """Sends the commands as one line. Only the last may have a payload."""
        line = f"{self._preamble}{'; '.join(each.line for each in commands)}\n"
        self._preamble = ""
        try:
            async with self._sending:
                await self.container.send(line.encode() + commands[-1].payload)
        except ConnectionError:
            raise SandboxLost("the container is gone") from None

    async def wait(
        self, events: Collection[Event], output: Output, seconds: float, *, nudge: bool = True
    ) -> Report | None:
        """Waits for the next report of these events. None if time or the allowance runs out.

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
                    with suppress(SandboxLost):  # What the stream still holds comes first.
                        await self.send(NUDGE)
                if check and check.done():
                    if not check.result():
                        raise SandboxLost("the engine stopped answering")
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
            raise SandboxLost("the container was removed, or its engine stopped") from None

    def _route(self, stream: int, data: bytes, output: Output) -> None:
        for piece in self._scanners[stream].feed(data):
            if isinstance(piece, Report):
                self._reports[stream] = [*self._reports[stream][-7:], piece]
            else:
                output.write(stream, piece)

    def _take(self, events: Collection[Event]) -> Report | None:
        """Takes a report once both streams have carried it, so that no output is still to come."""
        for reports in self._reports.values():
            while reports and reports[0].event not in events:
                del reports[0]
        if not all(self._reports.values()):
            return None
        del self._reports[STDERR][0]
        return self._reports[STDOUT].pop(0)
