"""A container that is ready for code: it takes files, runs steps, and says how each one ended."""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from enum import Enum, auto
from typing import Self

from onyx.backends import Backend, Container, Stream
from onyx.model import (
    DriverRefused,
    File,
    SandboxError,
    SandboxLost,
    SandboxSpec,
    Unavailable,
    link_to,
)
from onyx.sandbox import protocol
from onyx.sandbox.connection import DriverConnection, Output, Sink, ignore, never
from onyx.sandbox.protocol import ENDS_OF_A_STEP, Command, Event
from onyx.sandbox.step import Outcome, Step
from onyx.util.awake import finishes_within
from onyx.util.background import in_thread
from onyx.util.capture import Capture
from onyx.util.units import MIB

_DRIVER_SECONDS = 30
_SLOWEST_COPY = 2 * MIB  # A second.


class State(Enum):
    FRESH = auto()  # No code has run. A launcher, if there is one, waits for its first job.
    RUNNING = auto()
    WAITING = auto()  # The launcher waits for another job.
    STOPPED = auto()  # The program has ended. Outside a session, so has every other process.
    GONE = auto()


class Sandbox:
    """Drives one container. Its owner is the pool, then a lease, and then perhaps a session."""

    def __init__(self, spec: SandboxSpec, container: Container) -> None:
        self.spec, self._container = spec, container
        self.driver = DriverConnection(container)
        self._state = State.FRESH
        self.packages = ""
        """The name of the set that it has been lent."""

    @classmethod
    async def start(cls, backend: Backend, spec: SandboxSpec, *, is_spare: bool = False) -> Self:
        sandbox = cls(
            spec, await backend.start(spec.container, protocol.ENTRYPOINT, is_spare=is_spare)
        )
        with sandbox.discarded_on_failure():
            await sandbox._boot()
        return sandbox

    @property
    def state(self) -> State:
        return self._state if self.alive else State.GONE

    @property
    def alive(self) -> bool:
        return self._container.alive

    @property
    def seconds_left(self) -> float:
        """How long until its backend ends it, whatever it is doing."""
        return self._container.expires - time.monotonic()

    @property
    def has_files(self) -> bool:
        """Whether the last step left any file besides the source."""
        return self.driver.latest.has_files

    @property
    def peak_memory(self) -> int | None:
        return self.driver.latest.peak_memory

    def discard(self) -> None:
        self._container.discard()

    @contextmanager
    def discarded_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.discard()
            raise

    async def keep_alive(self, seconds: float) -> None:
        """Lets the container live this long, and a few minutes more, if the host falls silent."""
        with suppress(SandboxLost):
            await self.driver.send(protocol.deadline(seconds))

    async def write(self, files: Mapping[str, File], *, in_place: bool = False) -> None:
        """Writes files by absolute path."""
        seconds = time_to_copy(sum(file.size for file in files.values()))
        await self.tell(await in_thread(protocol.unpack, files, in_place=in_place), seconds=seconds)

    async def write_source(self, name: str, code: str, mode: int) -> None:
        path = f"{self.spec.container.workdir}/{name}"
        # The shell reads a line a byte at a time, and would block on a pipe left under that name.
        short = len(code) < protocol.INLINE and "\0" not in code and "/" not in name
        if short and mode == File.mode and self._state is State.FRESH:
            write = protocol.write_text(path, code)
        else:
            write = protocol.unpack({path: File(code.encode(), mode)})
        await self.tell(protocol.set_source(name), write)

    async def link_source(self, name: str, code: str, mode: int) -> None:
        """Puts the source beside a workspace that is full. A short link takes no room there."""
        path, place = f"{self.spec.container.workdir}/{name}", f"{protocol.BUILD}/.source"
        await self.write({place: File(code.encode(), mode), path: link_to(place)})

    async def leave_note(self, path: str) -> None:
        await self.tell(protocol.write_text(path, ""))

    async def write_stdin(self, data: bytes) -> None:
        await self.tell(protocol.write_stdin(data))

    async def attach(self, argv: Sequence[str]) -> Stream:
        """Starts a process that has a stream of its own. A program's end is its end too."""
        return await self._container.attach(argv)

    async def link_packages(self, package_set: str) -> None:
        """Makes this set of the cache importable. Raises `DriverRefused` if it is not there."""
        await self.tell(protocol.link_packages(package_set))

    async def launch(self, argv: Sequence[str], *, relayed: bool = False) -> None:
        """Starts a launcher, and waits until it is ready for a job."""
        await self.tell(protocol.start_launcher(argv, relayed=relayed), program=argv[0])

    async def end_processes(self) -> None:
        """Ends them all, a waiting launcher too."""
        self._state = State.STOPPED
        await Step(self.driver, Output(ignore, ignore)).kill()

    async def save_state(self) -> None:
        """Ends every process, and keeps a copy of the files where no program can reach it."""
        await self.end_processes()
        await self.tell(protocol.SAVE_STATE)

    async def restore_state(self) -> None:
        """Undoes what programs have done since. Raises `DriverRefused` if that fails."""
        await self.tell(protocol.RESTORE_STATE)

    async def has_note(self, name: str) -> bool:
        with suppress(DriverRefused):
            await self.tell(protocol.has_note(name))
            return True
        return False

    async def run(
        self,
        argv: Sequence[str],
        seconds: float,
        output: Output,
        stopped: Callable[[], bool] = never,
    ) -> Outcome:
        """Runs a command, which is a job for the launcher if there is one.

        It is ended at a limit, or once `stopped` says so.
        """
        command = protocol.send_job(argv) if self.spec.launcher else protocol.start(argv)
        return await self.run_step(Step(self.driver, output, stopped), command, seconds, argv[0])

    async def run_script(
        self, argv: Sequence[str], seconds: float, output: Output, stopped: Callable[[], bool]
    ) -> Outcome:
        """Runs a command as a process of its own."""
        step = Step(self.driver, output, stopped)
        return await self.run_step(step, protocol.start(argv), seconds, argv[0])

    async def run_step(self, step: Step, command: Command, seconds: float, program: str) -> Outcome:
        self._state = State.RUNNING
        outcome = await self._follow(step, command, seconds, program)
        if self.state is State.RUNNING:
            self._state = State.WAITING
        # Under gVisor the driver cannot see the cap, and a program that it kills seems to exit.
        may_be_killed = outcome.exit_code and self.driver.latest.memory_kills is None
        if may_be_killed and await self._container.met_memory_cap(step.elapsed):
            return replace(outcome, memory_killed=True).with_memory()
        return outcome

    async def start_background(self, argv: Sequence[str], errors: Sink) -> bool:
        """Starts a command beside the program. False if it failed at once."""
        command = protocol.helper("start_background", *argv)
        return await self.run_helper(command, Output(errors, errors))

    async def tell(
        self, *commands: Command, seconds: float = _DRIVER_SECONDS, program: str = "sh"
    ) -> None:
        """Has the driver do something that runs none of the call's code, and raises if it fails."""
        said = Capture(1000)
        output, nudge = Output(said.write, said.write), not commands[-1].payload
        sending = asyncio.create_task(self.driver.send(*commands))
        try:
            report = await self.driver.wait(ENDS_OF_A_STEP, output, seconds, nudge=nudge)
            if report and not await finishes_within(sending, _DRIVER_SECONDS):
                report = None  # A step that failed early has left the rest of its bytes in the way.
        except SandboxLost as lost:
            raise type(lost)(said.text().strip() or lost) from None
        finally:
            sending.cancel()
            await asyncio.gather(sending, return_exceptions=True)
        cause = said.text().strip()
        if not report:
            raise SandboxLost("it did not answer")
        if report.event == Event.MISSING:
            raise self._missing(program)
        if report.event == Event.EXITED:
            raise SandboxLost(cause or f"its runtime ended with status {report.status}")
        if report.status:
            raise DriverRefused(cause or "its files have been tampered with")
        sending.result()  # A file of the host's may have failed on the way.

    async def run_helper(self, command: Command, output: Output, size: int = 0) -> bool:
        """Runs a helper of the driver's, on `size` bytes. False if it failed or wrote too much."""
        step = Step(self.driver, output)
        return (await self._follow(step, command, time_to_copy(size), "sh")).exit_code == 0

    async def _boot(self) -> None:
        support = {f"{protocol.SUPPORT}/{path}": file for path, file in self.spec.support}
        try:
            await self.write(protocol.LAYOUT | support)
            if self.spec.launcher:
                await self.launch(self.spec.launcher)
        except SandboxError as error:
            name = self.spec.container.image.label
            cause = "it ran out of memory" if await self._ran_out_of_memory() else error
            raise Unavailable(
                f"The {name} sandbox did not start: {cause}. "
                f"`onyx doctor {name}` checks the engine and the image."
            ) from None

    async def _follow(self, step: Step, command: Command, seconds: float, program: str) -> Outcome:
        """Runs the step, and takes in what it means for the sandbox."""
        try:
            outcome = await step.run(command, seconds)
        except SandboxLost:
            if not await self._ran_out_of_memory():
                raise
            return Outcome("out_of_memory", None, step.elapsed, None, None, True)
        except Exception:  # The step may still be writing, and the next would get its output.
            self.discard()
            raise
        if self.driver.latest.event != Event.FINISHED:
            self._state = State.STOPPED
        if self.driver.latest.event == Event.MISSING:
            raise self._missing(program)
        return outcome

    async def _ran_out_of_memory(self) -> bool:
        return not self.alive and await self._container.ran_out_of_memory()

    def _missing(self, program: str) -> Unavailable:
        image = self.spec.container.image
        return Unavailable(
            f"The image of {image.label} ({image.base}) has no `{program}`. "
            "Correct the image or the command."
        )


def time_to_copy(size: int) -> float:
    return _DRIVER_SECONDS + size / _SLOWEST_COPY
