"""Sends commands to the driver, and waits for its reports."""

import asyncio
import secrets
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass

from onyx.backends import STDERR, STDOUT, Container
from onyx.model import EngineLost, SandboxLost
from onyx.sandbox import protocol
from onyx.sandbox.protocol import NUDGE, PING, Command, Event, Report, Scanner
from onyx.sandbox.silence import Silence
from onyx.util.awake import awake_part
from onyx.util.background import in_thread

Sink = Callable[[bytes], object]

_NUDGES = (0.03, 0.2)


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


def never() -> bool:
    return False


class DriverConnection:
    def __init__(self, container: Container) -> None:
        self.container, self.silence = container, Silence()
        self.latest = Report(Event.FINISHED, 0, cpu_ns=0, memory_kills=0)
        self.bytes_received = 0
        self._nonce = secrets.token_hex(12)
        self._sending = asyncio.Lock()
        self._greeting = protocol.greeting(self._nonce)
        self._scanners = {STDOUT: Scanner(self._nonce), STDERR: Scanner(self._nonce)}
        self._reports: dict[int, list[Report]] = {STDOUT: [], STDERR: []}

    async def send(self, *commands: Command) -> None:
        """Sends the commands as one line. Only the last may have a payload."""
        line, self._greeting = self._greeting + protocol.encode(self._nonce, commands), b""
        try:
            async with self._sending:
                await self.container.send(line)
                if payload := commands[-1].payload:
                    parts = iter(payload)
                    while part := await in_thread(lambda: next(parts, b"")):
                        await self.container.send(part)
        except ConnectionError:
            raise SandboxLost("the container is gone") from None

    async def wait(
        self,
        events: Collection[Event],
        output: Output,
        seconds: float,
        *,
        nudge: bool = True,
        give_up: Callable[[], bool] = never,
    ) -> Report | None:
        """Waits for the next report of these events. None if time or the allowance runs out.

        Time in which this process did not run is not counted. Nudging is wrong while the driver
        takes in a payload: BusyBox would read past its end.
        """
        now = nudged = time.monotonic()
        pause, longest_pause = _NUDGES
        while not (report := self._take(events)):
            if seconds <= 0 or output.allowance < 0 or give_up():
                return None
            chunk = await self._receive(min(pause, seconds), output)
            passed, now = time.monotonic() - now, time.monotonic()
            seconds -= awake_part(passed)
            self.silence.add(passed)
            if chunk:
                self.silence.end()
                self._route(*chunk, output)
                await asyncio.sleep(0)  # Or else a flood would keep other calls waiting.
            elif self.silence.too_long:
                await self._check_engine()
            if nudge and now - nudged >= pause:
                nudged, pause = now, min(1.5 * pause, longest_pause)
                with suppress(SandboxLost):  # What the stream still holds comes first.
                    await self.send(PING if self.silence.calls_for_a_ping() else NUDGE)
        self.latest = report
        return report

    async def _check_engine(self) -> None:
        """Raises if it is the engine that is silent, and not only this sandbox."""
        if not await self.container.reachable():
            raise EngineLost("the engine did not answer")
        self.silence.end()

    async def _receive(self, seconds: float, output: Output) -> tuple[int, bytes] | None:
        try:
            return await self.container.receive(seconds)
        except ConnectionError:
            for stream, scanner in self._scanners.items():
                output.write(stream, scanner.rest())
            raise SandboxLost("the container was removed, or its engine stopped") from None

    def _route(self, stream: int, data: bytes, output: Output) -> None:
        self.bytes_received += len(data)
        for piece in self._scanners[stream].feed(data):
            if not isinstance(piece, Report):
                output.write(stream, piece)
            elif piece.event != Event.ALIVE:
                self._reports[stream] = [*self._reports[stream][-7:], piece]

    def _take(self, events: Collection[Event]) -> Report | None:
        """Takes a report once both streams have carried it, so that no output is still to come."""
        for reports in self._reports.values():
            while reports and reports[0].event not in events:
                del reports[0]
        first, second = self._reports.values()
        if not (first and first[0] in second):
            return None
        second.remove(first[0])
        return first.pop(0)
