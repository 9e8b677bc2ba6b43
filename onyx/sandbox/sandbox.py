"""A container that is ready for code: it takes files, runs steps, and says how each one ended."""

import asyncio
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from onyx.archive import FOLDER, PIPE, File, pack
from onyx.backends import Backend, Container
from onyx.errors import Unavailable
from onyx.languages.language import Language
from onyx.sandbox.capture import Capture
from onyx.sandbox.link import Link, Lost, Output, Refused, command
from onyx.sandbox.reports import Report
from onyx.scripts import read_script

Ending = Literal["exit", "timeout", "output_limit", "out_of_memory"]

_BOOT, _DRIVER = (read_script(__package__, name) for name in ("boot.sh", "driver.sh"))
COMMAND = ("sh", "-c", _BOOT, "sh", _DRIVER)
_LAYOUT = {
    "/onyx/build": FOLDER,
    "/onyx/out": FOLDER,
    "/onyx/stdin": File(),
    "/onyx/jobs": PIPE,
    "/onyx/replies": PIPE,
}
_ENDS = ("exited", "finished", "missing")
_INLINE = 4096
_CHORE_SECONDS = 30
_INTERRUPT_SECONDS = 1
_STOP_SECONDS = 1.5
_GRACE_SECONDS = 3


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    exit_code: int | None
    seconds: float
    cpu_seconds: float | None
    peak_memory: int | None
    memory_killed: bool
    """Whether the memory cap killed any process, which need not have been the main one."""


class Sandbox:
    def __init__(self, language: Language, container: Container) -> None:
        self.language = language
        self._link = Link(container)
        self._used = False
        self._launched = False
        self.paused = False
        """Whether a runtime waits, with its variables, for a session's next call."""

    @classmethod
    async def start(cls, backend: Backend, language: Language) -> Self:
        return await cls.boot(language, await backend.start(language, COMMAND))

    @classmethod
    async def boot(cls, language: Language, container: Container) -> Self:
        """Takes over a container that was started with `COMMAND`."""
        sandbox = cls(language, container)
        try:
            await sandbox._boot()
        except BaseException:
            sandbox.discard()
            raise
        return sandbox

    @property
    def alive(self) -> bool:
        return self._link.container.alive

    @property
    def untidy(self) -> bool:
        """Whether the last step left any file besides the source."""
        return self._link.latest.untidy

    def discard(self) -> None:
        self._link.container.discard()

    async def idle(self, seconds: float) -> None:
        """Lets the container live this long even if the host falls silent, and little longer."""
        await self._link.send(_deadline(seconds + 60))

    async def write(self, entries: Mapping[str, File]) -> None:
        """Writes files by absolute path."""
        archive = pack(entries)
        await self._chore(command("unpack", len(archive)), payload=archive)

    async def write_source(self, name: str, code: str) -> None:
        path, naming = f"{self.language.workspace}/{name}", f"main={command(name)}"
        source = File(code.encode(), self.language.traits.source_mode)
        # The shell reads a line a byte at a time, and would block on a pipe left under that name.
        short = len(code) < _INLINE and "\0" not in code and "/" not in name
        if short and not self._used and source.mode == File.mode:
            await self._chore(naming, command("put", path, code))
        else:
            await self._link.send(naming)
            await self.write({path: source})

    async def feed(self, stdin: bytes) -> None:
        await self._chore(command("feed", len(stdin)), payload=stdin)

    async def borrow(self, packages: str) -> bool:
        """Makes this set of the cache importable. False if it is not there."""
        try:
            await self._chore(command("borrow", packages))
        except Refused:
            return False
        return True

    async def wake(self, old_source: str) -> None:
        """Readies a session's sandbox for another call. A fresh one is ready as it is."""
        limits = self.language.limits
        if (
            self._link.container.expires
            < time.monotonic() + limits.compile_timeout + limits.max_timeout
        ):
            raise Lost("it was too near its deadline for another call")
        if self._used:
            if not self.paused:
                await self._stop(Output(lambda _: None, lambda _: None))
            await self._chore(command("forget", old_source))
            await self._launch()

    async def run(self, argv: Sequence[str], seconds: float, output: Output) -> Outcome:
        """One of the executor's commands, which is a job for its launcher if it has one."""
        verb = "ask" if self.language.executor.launcher else "start"
        return await self._step(verb, argv, seconds, output)

    async def run_and_pause(self, job: Sequence[str], seconds: float, output: Output) -> Outcome:
        """A job that the launcher outlives. It is interrupted, and killed only if that fails."""
        outcome = await self._step("ask", job, seconds, output, gently=True)
        self.paused = self._launched and self.alive
        if self.paused:
            await self._link.send("pause")
        return outcome

    async def execute(self, argv: Sequence[str], seconds: float, output: Output) -> Outcome:
        """Any command of the image. When it ends, so does every other process."""
        return await self._step("start", argv, seconds, output)

    async def assist(self, *words: object, output: Output) -> bool:
        """One of the driver's own helpers. False if it failed or wrote too much."""
        outcome = await self._step("assist", words, _CHORE_SECONDS, output)
        return outcome.exit_code == 0

    async def _boot(self) -> None:
        language = self.language
        support = {f"/onyx/support/{path}": file for path, file in language.support.items()}
        try:
            await self.write(_LAYOUT | support)
            await self._launch()
        except Lost as lost:
            cause = "it ran out of memory" if await self._ran_out_of_memory() else lost
            raise Unavailable(
                f"The {language.name} sandbox did not start: {cause}. "
                f"`onyx doctor {language.name}` checks the engine and the image."
            ) from None

    async def _launch(self) -> None:
        launcher = self.language.executor.launcher
        if launcher and not self._launched:
            await self._chore(f"{command('start', *launcher)} && ask")
            self._launched = True

    async def _chore(self, *commands: str, payload: bytes = b"") -> None:
        """Something that the driver does before any of the call's code runs."""
        said = Capture(1000)
        output = Output(said.write, said.write)
        sending = asyncio.create_task(self._link.send(*commands, payload=payload))
        try:
            report = await self._link.wait(_ENDS, output, _CHORE_SECONDS, nudge=not payload)
        except Lost as lost:
            raise Lost(said.text().strip() or lost) from None
        finally:
            sending.cancel()
            await asyncio.gather(sending, return_exceptions=True)
        if not report:
            raise Lost("it did not answer")
        if report.event == "missing":
            raise self._missing(self.language.executor.launcher[0])
        if report.event == "exited":
            raise Lost(said.text().strip() or f"its runtime ended with status {report.status}")
        if report.status:
            raise Refused(said.text().strip() or "its files have been tampered with")

    async def _step(
        self,
        verb: str,
        words: Sequence[object],
        seconds: float,
        output: Output,
        gently: bool = False,
    ) -> Outcome:
        before, began = self._link.latest, time.monotonic()
        ending: Ending = "exit"
        self._used = True
        try:
            # The timer comes first: once the program runs, it may leave no process to spare.
            await self._link.send(_deadline(seconds + _GRACE_SECONDS), command(verb, *words))
            report = await self._link.wait(_ENDS, output, seconds)
            elapsed = time.monotonic() - began
            if not report:
                ending = "output_limit" if output.allowance < 0 else "timeout"
                if not (gently and await self._interrupt(output)):
                    await self._stop(output)
            elif report.event == "missing":
                raise self._missing(words[0])
            elif report.event == "exited":
                self._launched = self.paused = False
        except Lost:
            if not await self._ran_out_of_memory():
                raise
            return Outcome("out_of_memory", None, time.monotonic() - began, None, None, True)
        return _outcome(ending, report, elapsed, before, self._link.latest)

    async def _interrupt(self, output: Output) -> bool:
        await self._link.send("interrupt")
        report = await self._link.wait(
            _ENDS, Output(output.stdout, output.stderr), _INTERRUPT_SECONDS
        )
        return report is not None and report.event == "finished"

    async def _stop(self, output: Output) -> None:
        """Kills every process, and takes in what they had written by then."""
        self._launched = self.paused = False
        await self._link.send("stop")
        if not await self._link.wait(
            ["stopped"], Output(output.stdout, output.stderr), _STOP_SECONDS
        ):
            reachable = self._link.container.reachable()
            self.discard()
            if not await reachable:
                raise Lost("the engine stopped answering")

    async def _ran_out_of_memory(self) -> bool:
        return not self.alive and await self._link.container.ran_out_of_memory()

    def _missing(self, program: object) -> Unavailable:
        return Unavailable(
            f"The image of {self.language.name} ({self.language.image}) has no `{program}`. "
            "Correct the image or the command."
        )


def _deadline(seconds: float) -> str:
    return command("deadline", math.ceil(seconds))


def _outcome(
    ending: Ending, report: Report | None, seconds: float, before: Report, after: Report
) -> Outcome:
    exit_code = report.status if report else None
    killed = (after.memory_kills or 0) > (before.memory_kills or 0)
    cpu = None
    if after is not before and after.cpu_ns is not None:
        cpu = (after.cpu_ns - (before.cpu_ns or 0)) / 1e9
    if killed and exit_code != 0:
        ending = "out_of_memory"
    return Outcome(ending, exit_code, seconds, cpu, after.peak_memory, killed)
