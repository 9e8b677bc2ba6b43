"""Follows one command that starts a process: to its end, or to a limit and then to its end."""

import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from onyx.model import SandboxLost
from onyx.sandbox import protocol
from onyx.sandbox.connection import DriverConnection, Output, never
from onyx.sandbox.protocol import ENDS_OF_A_STEP, Command, Event, Report
from onyx.util.units import KIB

Ending = Literal["exit", "timeout", "stopped", "output_limit", "out_of_memory"]

_GRACE_SECONDS = 1  # How long after the host's limit the driver freezes the sandbox by itself.
_INTERRUPT_SECONDS = 1
_TAKE_UP_SECONDS = 0.3  # A launcher ignores an interrupt that comes before it has begun its job.
_ANSWER_SECONDS = 25  # By then an engine that is gone has been found out.
_PIPE = 64 * KIB


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    exit_code: int | None
    seconds: float
    cpu_seconds: float | None
    peak_memory: int | None
    memory_killed: bool
    """Whether the memory cap killed any process, which need not have been the main one."""

    def with_memory(self) -> "Outcome":
        """Puts a failure down to memory, if the cap has killed a process."""
        is_cause = self.memory_killed and self.exit_code != 0
        return replace(self, ending="out_of_memory") if is_cause else self


class Step:
    """The host's clock only says when to ask. Whether a step has ended is the driver's word."""

    def __init__(
        self,
        driver: DriverConnection,
        output: Output,
        stopped: Callable[[], bool] = never,
        *,
        gently: bool = False,
    ) -> None:
        """With `gently`, it is interrupted before it is killed."""
        self._driver, self._output, self._stopped, self._gently = driver, output, stopped, gently
        self._began, self._before = time.monotonic(), driver.latest
        self._hiccups, self._bytes = driver.silence.hiccups, driver.bytes_received

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    async def run(self, command: Command, seconds: float) -> Outcome:
        # The timer comes first: once the program runs, it may leave no process to spare.
        await self._driver.send(protocol.deadline(seconds + _GRACE_SECONDS), command)
        report = await self._wait(seconds, self._output, self._is_stopped)
        if report and (owed := self._time_owed(report, seconds)):
            await self._driver.send(protocol.resume(owed + _GRACE_SECONDS))
            report = await self._wait(owed, self._output, self._is_stopped)
        elapsed, flooded = self.elapsed, self._output.allowance < 0
        if report and report.event in ENDS_OF_A_STEP:
            if not flooded:
                return self._outcome("exit", report.status, elapsed)
        elif report and not (self._gently and await self._interrupt()):
            await self.kill()
        ending: Ending = "output_limit" if flooded else "stopped" if self._stopped() else "timeout"
        return self._outcome(ending, None, elapsed)

    async def kill(self) -> None:
        """Kills every process that is not an earlier call's, and takes in what they had written."""
        if self._driver.container.alive:
            await self.ask(protocol.STOP, [Event.STOPPED])

    async def ask(
        self, command: Command, answers: Collection[Event], *, nudge: bool = True
    ) -> Report | None:
        """Waits through a hiccup. A sandbox whose driver never answers is discarded."""
        with suppress(SandboxLost):  # What the stream still holds comes first.
            await self._driver.send(command)
        output = self._output.unlimited()
        report = await self._driver.wait(answers, output, _ANSWER_SECONDS, nudge=nudge)
        if not report:
            self._driver.container.discard()
        return report

    def _is_stopped(self) -> bool:
        return self._stopped() and self.elapsed > (_TAKE_UP_SECONDS if self._gently else 0)

    def _time_owed(self, report: Report, seconds: float) -> float:
        """What hiccups have cost a step that is unfinished at its limit of `seconds`.

        They cost nothing unless it waited for its output to be read, or slept with the host. Then
        its container's clock has stood still, or else the driver's timer ran out only on waking.
        """
        if report.event != Event.UNFINISHED or self._output.allowance < 0 or self._stopped():
            return 0
        hiccups = min(seconds, self._driver.silence.hiccups - self._hiccups)
        wrote_much = self._driver.bytes_received - self._bytes >= _PIPE
        just_woke = report.status <= 1 and self.elapsed > seconds + _GRACE_SECONDS
        unspent = seconds - (report.centiseconds or 0) / 100
        return hiccups if wrote_much or just_woke else min(hiccups, max(0, unspent))

    async def _interrupt(self) -> bool:
        await self._driver.send(protocol.INTERRUPT)
        report = await self._wait(_INTERRUPT_SECONDS, self._output.unlimited(), never)
        return report is not None and report.event == Event.FINISHED

    async def _wait(
        self, seconds: float, output: Output, stopped: Callable[[], bool]
    ) -> Report | None:
        """The step's last report, or the driver's word that it is unfinished."""
        limit = time.monotonic() + seconds
        report = await self._driver.wait(
            ENDS_OF_A_STEP, output, seconds, give_up=lambda: stopped() or time.monotonic() > limit
        )
        return report or await self.ask(protocol.CLOCK, [*ENDS_OF_A_STEP, Event.UNFINISHED])

    def _outcome(self, ending: Ending, exit_code: int | None, seconds: float) -> Outcome:
        before, after = self._before, self._driver.latest
        killed = (after.memory_kills or 0) > (before.memory_kills or 0)
        cpu = None
        if after is not before and after.cpu_ns is not None:
            cpu = (after.cpu_ns - (before.cpu_ns or 0)) / 1e9
        if after is not before and after.centiseconds is not None:
            seconds = min(seconds, (after.centiseconds + 1) / 100)  # Without any hiccup.
        return Outcome(ending, exit_code, seconds, cpu, after.peak_memory, killed).with_memory()
