"""Runs a session's calls in one sandbox, and keeps what they leave running frozen in between.

session.sh is the driver's side of this.
"""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from onyx.backends import STDERR, STDOUT
from onyx.model import File, SandboxLost
from onyx.sandbox import protocol
from onyx.sandbox.connection import Output, Sink
from onyx.sandbox.processes import commands_of, freeze
from onyx.sandbox.protocol import Command, Event
from onyx.sandbox.sandbox import Sandbox
from onyx.sandbox.step import Outcome, Step
from onyx.util.scripts import read_script
from onyx.util.units import MIB

_TERMINAL = "/onyx/terminal.bash"
_RESERVED_PROCESSES = 6  # The most that the driver needs between one call's end and the next.
_UNMEASURED, _MOST_NAMED = 128 * MIB, 8


@dataclass(frozen=True)
class Launcher:
    language: str
    argv: Sequence[str]
    lasts: bool
    """Whether it stays from call to call, with its variables."""


class SessionRunner:
    """Has the `run`, `run_script` and `start_background` of a `Sandbox`, for one that is kept."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox, self.memory = sandbox, _UNMEASURED
        self.with_variables: set[str] = set()
        """The languages whose launcher has run a call."""
        self.left_running: list[str] = []
        """Their ids and commands, without their children."""
        self._parents: dict[int, int] = {}
        self._launchers: dict[str, int] = {}
        self._services: set[int] = set()
        """What `start_background` has started."""
        self._launcher: Launcher | None = None
        self._pipes_are_held = True

    @classmethod
    async def take_over(cls, sandbox: Sandbox, language: str) -> Self:
        """For a fresh sandbox, in which this language's launcher may be waiting."""
        runner = cls(sandbox)
        await sandbox.write({_TERMINAL: File(read_script(__package__, "terminal.bash").encode())})
        await runner._freeze(language)
        return runner

    async def begin_call(self, launcher: Launcher | None) -> None:
        """Gives the call its own streams, and starts its launcher unless that is there."""
        await self._dismiss_launcher()
        reserve = min(_RESERVED_PROCESSES, self.sandbox.spec.container.processes // 8)
        await self.sandbox.tell(protocol.begin_call(reserve, new_pipes=self._pipes_are_held))
        self._launcher, self._pipes_are_held = launcher, False
        if launcher and launcher.language not in self._launchers:
            # One that lasts has to open each call's pipes itself, if it knows of them.
            await self.sandbox.launch(launcher.argv, relayed=not launcher.lasts)
            await self._freeze(launcher.language)

    async def start_background(self, argv: Sequence[str], errors: Sink) -> bool:
        """Starts it, unless it is still running from an earlier call."""
        if not self._services.isdisjoint(self._parents):
            return True
        before, started = set(self._parents), await self.sandbox.start_background(argv, errors)
        await self._freeze()
        self._services = self._parents.keys() - before
        return started

    async def run(
        self, argv: Sequence[str], seconds: float, output: Output, stopped: Callable[[], bool]
    ) -> Outcome:
        """A launcher that lasts is interrupted at a limit, and killed only if that fails."""
        if not (launcher := self._launcher):
            return await self.run_script(argv, seconds, output, stopped)
        if not (process := self._launchers.get(launcher.language)):
            raise SandboxLost("its runtime ended before it had the code")
        if launcher.lasts:
            self.with_variables.add(launcher.language)
        step = Step(self.sandbox.driver, output, stopped, gently=launcher.lasts)
        return await self._run(step, protocol.send_job_to(process, argv), seconds, argv[0], output)

    async def run_script(
        self, argv: Sequence[str], seconds: float, output: Output, stopped: Callable[[], bool]
    ) -> Outcome:
        step = Step(self.sandbox.driver, output, stopped)
        return await self._run(step, protocol.start_in_session(argv), seconds, argv[0], output)

    async def end_call(self) -> set[str]:
        """Finds what is left running. Returns the languages whose variables the call has cost."""
        await self._dismiss_launcher()
        left = self._parents.keys() - self._launchers.values() - self._services
        tops = sorted(each for each in left if self._parents[each] not in left | self._services)
        commands = await commands_of(self.sandbox, tops[:_MOST_NAMED]) if tops else {}
        self.left_running = [f"{n} ({command})" for n, command in commands.items() if command]
        if more := tops[_MOST_NAMED:]:
            self.left_running.append(f"{len(more):,} more")
        return self._take_losses()

    async def kill(self, processes: Collection[int]) -> set[str]:
        """Ends them between calls. Returns the languages whose variables went with them."""
        await self.sandbox.driver.send(*map(protocol.kill, processes))
        return await self.look_again()

    async def look_again(self) -> set[str]:
        """Between calls, returns the languages whose runtime has ended since the last look."""
        await self._freeze()
        return self._take_losses()

    def _take_losses(self) -> set[str]:
        lost = self.with_variables - self._launchers.keys()
        self.with_variables -= lost
        return lost

    async def _run(
        self, step: Step, command: Command, seconds: float, program: str, output: Output
    ) -> Outcome:
        """Runs the step, and takes in the rest of its output. The verdict stands if that fails."""
        before = set(self._parents)
        outcome = await self.sandbox.run_step(step, command, seconds, program)
        was_ended = outcome.exit_code is None
        rest = Step(
            self.sandbox.driver,
            Output(partial(output.write, STDOUT), partial(output.write, STDERR)),
        )
        with suppress(SandboxLost):
            # The answer to a ping could land in the middle of this one.
            if await rest.ask(protocol.flush(kill=was_ended), [Event.FLUSHED], nudge=False):
                await self._freeze()
        self._pipes_are_held |= was_ended or not before.issuperset(self._parents)
        if outcome.ending == "exit" and output.allowance < 0:
            return replace(outcome, ending="output_limit", exit_code=None)
        return outcome

    async def _freeze(self, launched_for: str = "") -> None:
        found = await freeze(self.sandbox)
        self._parents, self.memory = found.parents, found.memory or _UNMEASURED
        if launched_for and found.launcher:
            self._launchers[launched_for] = found.launcher
        self._launchers = {name: n for name, n in self._launchers.items() if n in found.parents}

    async def _dismiss_launcher(self) -> None:
        """Ends one that was for a single call, and that never got to run the program."""
        launcher, self._launcher = self._launcher, None
        if launcher and not launcher.lasts and launcher.language in self._launchers:
            process = self._launchers.pop(launcher.language)
            del self._parents[process]
            await self.sandbox.driver.send(protocol.kill(process))
