"""Runs one program on many inputs, each time afresh.

The sandbox's judge runs them in batches. A batch ends early after a case that leaves something
behind. Then its files come back, and the sandbox is restored for the next.
"""

import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, takewhile

from onyx.model import DriverRefused, SandboxError, Status
from onyx.run.execute.cases.tally import Tally, folder_of
from onyx.run.execute.program import Program
from onyx.run.execute.verdict import Verdict, short_of_memory
from onyx.run.resolve.input import Case
from onyx.sandbox.connection import Output, ignore
from onyx.sandbox.judge import Judge, Rules
from onyx.sandbox.step import Outcome
from onyx.util.units import MIB

_MOST_OWED = 0.1  # Seconds. Copying large files is the program's own doing.
_BATCH_BYTES = 4 * MIB  # The inputs that are waiting count as the sandbox's memory.


async def run_cases(program: Program) -> Verdict:
    """Leaves each case's result in the program's streams, as it comes."""
    loop = _Loop(program)
    await loop.sandbox.save_state()
    try:
        await loop.run()
    except SandboxError as error:
        program.outputs.remarks.append(
            f"The sandbox failed after case {len(loop.tally.done)}: {error}."
        )
        return loop.tally.verdict(loop.blame(error))
    return loop.tally.verdict("stopped" if program.deadline.is_stopped() else "timeout")


class _Loop:
    def __init__(self, program: Program) -> None:
        self._program, self._plan = program, program.lease.plan
        self._commands, self._source = program.lease.commands, program.lease.workspace.source
        self.sandbox, self.tally = program.lease.workspace.sandbox, Tally(program)
        self._until = time.monotonic() + self._plan.language.limits.max_timeout
        self._has_judge = bool(self._commands.for_cases)
        self._is_running = self._is_over = False

    async def run(self) -> None:
        tally, most, is_clean = self.tally, len(self._plan.cases), True
        while tally.rest and self._left > 0 and not self._is_over:
            if not is_clean:
                await self.sandbox.restore_state()
            if self._commands.runs_source:
                await self._source.put_back()
            await self._program.start_background()
            before, self._is_running = len(tally.done), True
            if not self._has_judge:
                is_clean = await self._run_one(tally.rest[0])
            elif self._plan.language.background:  # Each case gets it anew, on the saved files.
                await self._run_batch(tally.rest[:1])
                is_clean = False
            else:
                is_clean = await self._run_batch(_fitting(tally.rest[:most]))
            self._is_running = False
            if not is_clean:
                await self._collect(folder_of(len(tally.done) + self._is_over))
            most = 2 * (len(tally.done) - before)  # What a batch does not reach is sent again.

    def blame(self, error: SandboxError) -> Status:
        """What the last case did to spoil the sandbox. Raises the error if it was not to blame."""
        done = self.tally.done
        if not done:
            raise error
        if not self._is_running and done[-1].status == "out_of_memory":
            return "out_of_memory"
        if isinstance(error, DriverRefused) or not self.tally.rest:
            return "runtime_error"
        raise type(error)(f"{error}, after {len(done)} of {len(self._plan.cases)} cases")

    @property
    def _left(self) -> float:
        return 0 if self._program.deadline.is_stopped() else self._until - time.monotonic()

    async def _run_batch(self, cases: Sequence[Case]) -> bool:
        """Returns whether they have left the sandbox as it was."""
        commands, allowance = self._commands, self._plan.language.limits.max_output
        rules = Rules(
            commands.for_cases, commands.forks, commands.source, self._plan.seconds, allowance
        )
        judge = Judge(self.sandbox, rules, self.tally)
        await judge.load((case.args, case.stdin) for case in cases)
        async with self._program.services() as prefix:
            ended = await judge.run(prefix, self._left, self._program.deadline.is_stopped)
        if not judge.was_ready and ended.exit_code is not None:
            self._has_judge = False
            await self.sandbox.restore_state()
            return True
        if judge.cases_left and judge.is_clean:  # It ended along with a case.
            self._take(replace(ended, seconds=judge.since_last_case, cpu_seconds=None))
            return False
        return judge.is_clean

    async def _run_one(self, case: Case) -> bool:
        """The way without a judge. Nothing has watched the case, so it counts as unclean."""
        sandbox, commands = self.sandbox, self._commands
        await sandbox.write_stdin(case.stdin)
        if has_launcher := bool(sandbox.spec.launcher and not self._plan.shell):
            await sandbox.launch(sandbox.spec.launcher)
        if has_launcher and commands.compile:  # A launcher's jobs start with this one.
            await self._source.put_back()
            seconds = self._plan.language.limits.compile_timeout
            await sandbox.run(commands.compile, seconds, Output(ignore, ignore))
            if not commands.runs_source:
                await self._source.take_out()
        seconds = min(self._plan.seconds, self._left)
        ran = await self._program.run(case.args, seconds, self.tally.output)
        if ran.exit_code and has_launcher and await sandbox.has_note("out-of-memory"):
            ran = short_of_memory(ran)
        self._take(ran)
        await sandbox.end_processes()
        return False

    def _take(self, ran: Outcome) -> None:
        """Counts a step as the present case, unless anything but its own limits has ended it."""
        own_time = min(self._plan.seconds, self._plan.language.limits.max_timeout - 1)
        ran_short = ran.ending == "timeout" and self._left <= 0 and ran.seconds < own_time
        self._is_over = ran.ending == "stopped" or ran_short
        if not self._is_over:
            self.tally.end_case(replace(ran, peak_memory=None))  # That is the whole sandbox's.

    async def _collect(self, folder: str) -> None:
        """Brings back a case's files. The other cases are owed the time for that."""
        began, workspace, outputs = (
            time.monotonic(),
            self._program.lease.workspace,
            self._program.outputs,
        )
        with outputs.sparing_the_verdict("A case's files could not be collected"):
            changes = await workspace.changes(remember=False)
            await outputs.collect(workspace.sandbox, changes, folder)
        self._until += min(time.monotonic() - began, _MOST_OWED)


def _fitting(cases: Sequence[Case]) -> Sequence[Case]:
    """The first, and as many more as fit in a batch."""
    sizes = accumulate(len(case.stdin) + sum(map(len, case.args)) for case in cases)
    return cases[: max(1, len(list(takewhile(lambda size: size <= _BATCH_BYTES, sizes))))]
