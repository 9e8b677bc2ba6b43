"""One call, from its lease on a sandbox to its result."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from onyx.model import OnyxError, OutcomeUnknown, Result, SandboxError, Stopped, Unavailable
from onyx.run.call_gate import gate_for
from onyx.run.cases import Trial
from onyx.run.lease import Lease, Leases
from onyx.run.report import Stages, result_of
from onyx.run.request import Request
from onyx.run.streams import Streams
from onyx.run.verdict import short_of_memory
from onyx.sandbox.connection import Output
from onyx.sandbox.step import Outcome
from onyx.util.capture import Capture
from onyx.util.deadline import Deadline
from onyx.util.words import described
from onyx.workspace.diff import add_diff
from onyx.workspace.output_dir import OutputFolder
from onyx.workspace.outputs import Outputs
from onyx.workspace.spool import Spool
from onyx.workspace.transfer import stream_files

Progress = Callable[[str], Awaitable[None]]
"""Tells a waiting caller what is going on."""


@dataclass(frozen=True)
class Storage:
    """Where files go that are too large for memory."""

    output_dir: Path | None
    spool: Spool | None


class Run(AbstractContextManager["Run"]):
    """A call in progress: its output so far, a result to await, and a way to stop it.

    It starts as it is made, and is cancelled if a `with` block fails. With `live`, the program's
    output goes there, whole, instead of into the result.
    """

    def __init__(
        self,
        request: Request,
        leases: Leases,
        deadline: Deadline,
        storage: Storage,
        live: Output | None = None,
    ) -> None:
        self.request, self.deadline, limits = request, deadline, request.language.limits
        self._streams = streams = Streams(limits)
        self._output = live or Output(streams.stdout.write, streams.stderr.write, limits.max_output)
        self._trial = Trial(request.cases, self._streams) if request.cases else None
        self._supplier = leases.supplier
        self._was_sent = self._was_aborted = False
        self._tell_next: Callable[[], None] | None = None
        """Leaves what the result says to the session's next call."""
        self.input_released = asyncio.Future[None]()
        self.task = asyncio.create_task(self._execute(leases, storage))
        self.task.add_done_callback(self._release_input)

    def __exit__(self, failure: object, *_: object) -> None:
        if failure:
            self.cancel()

    @property
    def folder(self) -> OutputFolder | None:
        """Where its files are saved, once it has a sandbox."""
        return self._streams.overflow.folder

    async def follow(self, progress: Progress | None = None) -> None:
        """Waits for the end. A caller that is cancelled leaves the run going."""
        told_at = 0.0
        while not self.task.done():
            await asyncio.wait([self.task], timeout=0.1 if progress else None)
            message = self.deadline.waiting_for()
            if progress and message and time.monotonic() - told_at >= 1:
                told_at = time.monotonic()
                await progress(message)

    async def result(self, progress: Progress | None = None) -> Result:
        await self.follow(progress)
        if self.task.cancelled():
            raise (OutcomeUnknown if self._was_sent else Unavailable)("The call was stopped.")
        try:
            return self.task.result()
        except Stopped:
            summary = f"Stopped before it ran: {self.deadline.stop_reason}."
            return Result(status="stopped", summary=summary, **self._streams.texts())
        except OnyxError:
            raise
        except SandboxError as error:
            if self._was_sent:
                raise OutcomeUnknown(f"The sandbox was lost during the run: {error}.") from None
            raise Unavailable(f"The call could not be sent to its sandbox: {error}.") from None
        except Exception as error:
            kind = OutcomeUnknown if self._was_sent else Unavailable
            raise kind(f"{described(error)}.") from error

    def so_far(self) -> Result:
        """What there is to tell of a run that is not over."""
        if reason := self.deadline.stop_reason:
            summary = f"Being stopped: {reason}."
        elif self._was_sent:
            summary = "Still running."
            if trial := self._trial:
                summary += f" {len(trial.results)} of {len(trial.cases)} cases are done."
        else:
            summary = f"Not started yet. {self.deadline.waiting_for() or 'Getting a sandbox'}."
        return Result(status="running", summary=summary, **self._streams.texts())

    def stop(self, reason: str) -> None:
        """Interrupts the run as its timeout would. It still gets a result, and a session stays."""
        self.deadline.stop(reason)

    def cancel(self) -> None:
        """Ends a run whose result nobody wants, at no cost to its session."""
        if self.request.session:
            self.stop("its call was cancelled")
            self.task.add_done_callback(self._hand_over)
        else:
            self.abort()

    def abort(self) -> None:
        """Ends the run and its sandbox, unless it is over already."""
        if not self._was_aborted:  # A second cancellation would cut its clean-up short.
            self._was_aborted = True
            self.task.cancel()

    async def _execute(self, leases: Leases, storage: Storage) -> Result:
        async with leases.lease(self.request, self.deadline) as lease:
            self._was_sent = True
            self._release_input()
            outputs = self._outputs_for(lease, storage)
            try:
                stages = await self._build_and_run(lease, outputs)
            except BaseException:
                self._hand_over()
                raise
            with outputs.sparing_the_verdict("The run's files could not be collected"):
                await self._collect(lease, stages, outputs)
            result = result_of(lease, stages, self._streams, outputs, leases.catalog)
            lease.summary = result.summary
            return result

    def _outputs_for(self, lease: Lease, storage: Storage) -> Outputs:
        folder = OutputFolder(storage.output_dir) if storage.output_dir else None
        if session := lease.session:
            folder = session.folder = session.folder or folder
        self._streams.overflow.folder = folder
        outputs = Outputs(lease.request.language.limits.disk, folder, storage.spool)
        if session:
            while session.unreported:
                outputs.take_over(session.unreported.pop(0))
            self._tell_next = partial(session.tell_next, lease.session_state, lease.news, outputs)
        return outputs

    def _hand_over(self, _: object = None) -> None:
        tell_next, self._tell_next = self._tell_next, None
        if tell_next:
            tell_next()

    async def _build_and_run(self, lease: Lease, outputs: Outputs) -> Stages:
        request, stages = lease.request, Stages(trial=self._trial)
        await self._start_background(lease)
        if lease.plan.compile:
            stages.compiled = await self._compile(lease)
        is_built = not stages.compiled or stages.compiled.exit_code == 0
        if is_built and self._trial:
            await self._trial.run(lease, self._run_case, self.deadline, outputs)
            stages.ran = self._trial.outcome()
        elif is_built:
            stages.ran = await self._run(lease, request.args, request.seconds, self._output)
        stages.stop_reason = self.deadline.stop_reason
        return stages

    async def _compile(self, lease: Lease) -> Outcome:
        limits, write = lease.request.language.limits, self._streams.compile_output.write
        compiled = await lease.workspace.sandbox.run(
            lease.plan.compile,
            limits.compile_timeout,
            Output(write, write, limits.max_output),
            stopped=self.deadline.is_stopped,
        )
        changes = await lease.workspace.changes(built=True)
        if not lease.plan.runs_source:
            await lease.workspace.source.take_out()
        return short_of_memory(compiled) if changes.out_of_memory else compiled

    async def _collect(self, lease: Lease, stages: Stages, outputs: Outputs) -> None:
        """Brings back the value, the files and the diff."""
        workspace, sandbox = lease.workspace, lease.workspace.sandbox
        if stages.ran and not stages.trial:  # Each case has had its own files collected.
            changes = await workspace.changes()
            if changes.out_of_memory:
                stages.ran = short_of_memory(stages.ran)
            if (value := changes.notes.get("value")) and value.digest:
                write = self._streams.value.write
                await stream_files(sandbox, {"": value}, lambda _, text: write(text))
            await outputs.collect(sandbox, changes)
        if workspace.project:
            await add_diff(workspace, outputs)

    async def _start_background(self, lease: Lease) -> None:
        argv, said = lease.request.language.background, Capture(1000)
        if argv and not await lease.workspace.sandbox.start_background(argv, said.write):
            warning = f"The sandbox's `before` command failed: {said.text()}"
            lease.warnings += [warning] * (warning not in lease.warnings)

    async def _run(
        self, lease: Lease, args: Sequence[str], seconds: float, output: Output
    ) -> Outcome:
        sandbox, plan = lease.workspace.sandbox, lease.plan
        as_code = partial(sandbox.run, keep_runtime=plan.keep_runtime)
        run = sandbox.run_script if lease.request.shell else as_code
        cache, settings = self._supplier.packages, self._supplier.settings
        async with gate_for(lease.request, sandbox, cache, settings, lease.missed) as through_gate:
            argv = (*through_gate, *plan.run, *args)
            return await run(argv, seconds, output, stopped=self.deadline.is_stopped)

    async def _run_case(
        self, lease: Lease, args: Sequence[str], seconds: float, output: Output
    ) -> Outcome:
        await self._start_background(lease)  # It ended with all else, before the case.
        return await self._run(lease, args, seconds, output)

    def _release_input(self, _: object = None) -> None:
        if not self.input_released.done():
            self.request.input.release()
            self.input_released.set_result(None)
