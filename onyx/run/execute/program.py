"""The code in a leased sandbox, and what can be done with it: build it, and run it once."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from onyx.packages.cache import PackageCache
from onyx.run.execute.functions import serving
from onyx.run.execute.gate import gate_for
from onyx.run.execute.lease import Lease
from onyx.run.execute.streams import Streams
from onyx.run.execute.verdict import short_of_memory
from onyx.sandbox.connection import Output
from onyx.sandbox.step import Outcome
from onyx.util.capture import Capture
from onyx.util.deadline import Deadline
from onyx.workspace.outputs import Outputs


@dataclass
class Program:
    lease: Lease
    packages: PackageCache
    deadline: Deadline
    streams: Streams
    outputs: Outputs
    compiled: Outcome | None = None
    missed: list[str] = field(default_factory=list)
    """What it has asked the gate for in vain."""

    async def start_background(self) -> None:
        lease, said = self.lease, Capture(1000)
        argv = lease.plan.language.background
        if argv and not await lease.runner.start_background(argv, said.write):
            lease.warnings.append(f"The sandbox's `before` command failed: {said.text()}")

    async def build(self) -> None:
        workspace, commands = self.lease.workspace, self.lease.commands
        limits, write = self.lease.plan.language.limits, self.streams.compile_output.write
        compiled = await self.lease.runner.run(
            commands.compile,
            limits.compile_timeout,
            Output(write, write, limits.max_output),
            self.deadline.is_stopped,
        )
        changes = await workspace.changes(built=True)
        if not commands.runs_source:
            await workspace.source.take_out()
        self.compiled = short_of_memory(compiled) if changes.out_of_memory else compiled

    async def run(self, args: Sequence[str], seconds: float, output: Output) -> Outcome:
        run = self.lease.runner.run_script if self.lease.plan.shell else self.lease.runner.run
        async with self.services() as prefix:
            argv = (*prefix, *self.lease.commands.run, *args)
            return await run(argv, seconds, output, self.deadline.is_stopped)

    @asynccontextmanager
    async def services(self) -> AsyncIterator[list[str]]:
        """Serves the gate and the functions for one step. Gives the words to put before it."""
        plan, sandbox = self.lease.plan, self.lease.workspace.sandbox
        async with (
            gate_for(plan, sandbox, self.packages, self.missed) as through_gate,
            serving(plan.functions, sandbox),
        ):
            yield through_gate
