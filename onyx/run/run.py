"""One call, from its lease on a sandbox to its result."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from dataclasses import replace

from onyx.model import OutcomeUnknown, Result, SandboxError, Unavailable
from onyx.run.hints import hint_for
from onyx.run.lease import Lease, Leases
from onyx.run.request import Request
from onyx.run.verdict import verdict
from onyx.sandbox.connection import Output
from onyx.sandbox.sandbox import Outcome
from onyx.util.capture import Capture
from onyx.util.deadline import Deadline
from onyx.workspace.outputs import Outputs, Storage, collect_outputs

Progress = Callable[[str], Awaitable[None]]
"""Tells a waiting caller what is going on."""


class Run(AbstractContextManager["Run"]):
    """A call in progress: its output so far, a result to await, and a way to stop it.

    It starts as it is made, and stops at the end of a `with` block. With `live`, the program's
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
        self.request, self._deadline, limits = request, deadline, request.language.limits
        self.stdout, self.stderr, self.compile_output = (Capture(limits.output) for _ in range(3))
        self._output = live or Output(self.stdout.write, self.stderr.write, limits.max_output)
        self._was_sent = self._was_stopped = False
        self.task = asyncio.create_task(self._execute(leases, storage))

    def __exit__(self, *_: object) -> None:
        self.stop()

    async def result(self, progress: Progress | None = None) -> Result:
        """Waits for the end. A caller that is cancelled leaves the run going."""
        told_at = 0.0
        while not self.task.done():
            await asyncio.wait([self.task], timeout=0.1 if progress else None)
            message = self._deadline.waiting_for()
            if progress and message and time.monotonic() - told_at >= 1:
                told_at = time.monotonic()
                await progress(message)
        if self.task.cancelled():
            raise (OutcomeUnknown if self._was_sent else Unavailable)("The call was stopped.")
        try:
            return self.task.result()
        except SandboxError as error:
            if self._was_sent:
                raise OutcomeUnknown(f"The sandbox was lost during the run: {error}.") from None
            raise Unavailable(f"The call could not be sent to its sandbox: {error}.") from None

    def stop(self) -> None:
        """Ends the run and its sandbox, unless it is over already."""
        if not self._was_stopped:  # A second cancellation would cut its clean-up short.
            self._was_stopped = True
            self.task.cancel()

    async def _execute(self, leases: Leases, storage: Storage) -> Result:
        request, language = self.request, self.request.language
        limits = language.limits
        async with leases.lease(request, self._deadline) as lease:
            self._was_sent = True
            workspace, sandbox, plan = lease.workspace, lease.workspace.sandbox, lease.plan
            compiled = ran = None

            said = Capture(1000)
            if language.background and not await sandbox.start_background(
                language.background, said.write
            ):
                lease.warnings.append(f"The sandbox's `before` command failed: {said.text()}")

            if plan.compile:
                write = self.compile_output.write
                output = Output(write, write, limits.max_output)
                compiled = await sandbox.run(plan.compile, limits.compile_timeout, output)
                if (await workspace.changes(built=True)).out_of_memory:
                    compiled = _short_of_memory(compiled)

            if not compiled or compiled.exit_code == 0:
                ran = await sandbox.run(
                    plan.run, request.timeout, self._output, keep_runtime=plan.keep_runtime
                )

            try:
                changes = await workspace.changes()
                ran = _short_of_memory(ran) if ran and changes.out_of_memory else ran
                outputs = await collect_outputs(workspace, changes, limits, storage)
            except SandboxError as error:  # The verdict is known by now, and stands.
                outputs = Outputs(warnings=[f"The run's files could not be collected: {error}."])

            result = self._result(lease, compiled, ran, outputs)
            lease.summary = result.summary
            return result

    def _result(
        self, lease: Lease, compiled: Outcome | None, ran: Outcome | None, outputs: Outputs
    ) -> Result:
        request, last = self.request, ran or compiled
        assert last
        status, summary = verdict(request, "run" if ran else "compile", last)
        streams = self.stdout, self.stderr, self.compile_output
        stdout, stderr, compile_output = (each.text() for each in streams)
        errors, resumed = f"{compile_output}\n{stderr}", lease.session == "resumed"
        hint = hint_for(
            request, status, errors, resumed=resumed, ran=bool(ran), printed=bool(stdout)
        )
        if last.memory_killed and status == "ok":
            lease.warnings.append("A child process or thread ran out of memory and was ended.")
        return Result(
            status=status,
            summary=summary,
            hint=hint,
            exit_code=ran.exit_code if ran else None,
            stdout=stdout,
            stderr=stderr,
            compile_output=compile_output,
            value=outputs.value,
            truncated=outputs.value_truncated or any(each.truncated for each in streams),
            compile_ms=_ms(compiled.seconds) if compiled else None,
            run_ms=_ms(ran.seconds) if ran else None,
            cpu_ms=_ms(last.cpu_seconds),
            peak_memory_bytes=last.peak_memory,
            files=outputs.files,
            pictures=outputs.pictures,
            session=lease.session,
            diff=outputs.diff,
            warnings=lease.warnings + outputs.warnings,
        )


def _short_of_memory(outcome: Outcome) -> Outcome:
    """The outcome of a step whose runtime says that it ran out of memory."""
    ending = "out_of_memory" if outcome.exit_code else outcome.ending
    return replace(outcome, ending=ending, memory_killed=True)


def _ms(seconds: float | None) -> int | None:
    return None if seconds is None else round(seconds * 1000)
