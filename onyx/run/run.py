"""One call, from its lease on a sandbox to its result."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypedDict

from onyx.languages.catalog import Catalog
from onyx.model import OnyxError, OutcomeUnknown, Result, SandboxError, Status, Stopped, Unavailable
from onyx.run.cases import Trial
from onyx.run.hints import best_hint
from onyx.run.lease import Lease, Leases
from onyx.run.request import Request
from onyx.run.streams import Streams
from onyx.run.verdict import short_of_memory, verdict
from onyx.sandbox.connection import Output
from onyx.sandbox.sandbox import Sandbox
from onyx.sandbox.step import Outcome
from onyx.util.capture import Capture
from onyx.util.deadline import Deadline
from onyx.util.words import described
from onyx.workspace.edits import diff_against_host
from onyx.workspace.output_dir import OutputFolder
from onyx.workspace.outputs import Outputs
from onyx.workspace.spool import Spool
from onyx.workspace.transfer import stream_files
from onyx.workspace.workspace import Changes

Progress = Callable[[str], Awaitable[None]]
"""Tells a waiting caller what is going on."""


@dataclass(frozen=True)
class Storage:
    """Where files go that are too large for memory."""

    output_dir: Path | None
    spool: Spool | None


class _Texts(TypedDict):
    stdout: str
    stderr: str
    compile_output: str
    value: str | None
    truncated: bool
    _screens: dict[str, str]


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
        self._streams = Streams(limits)
        self.stdout, self.stderr, self.compile_output = (
            self._streams.open(name, with_screen=True)
            for name in ("stdout", "stderr", "compile_output")
        )
        self._value = self._streams.open("value")
        self._output = live or Output(self.stdout.write, self.stderr.write, limits.max_output)
        self._trial = Trial(request.cases, self._streams) if request.cases else None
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
        return self._streams.folder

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
            return Result(status="stopped", summary=summary, **self._texts())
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
        return Result(status="running", summary=summary, **self._texts())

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
                compiled, ran = await self._build_and_run(lease, outputs)
            except BaseException:
                self._hand_over()
                raise

            workspace, diff = lease.workspace, None
            with outputs.sparing_the_verdict("The run's files could not be collected"):
                if not (self._trial and ran):  # Each case has had its own collected.
                    changes = await workspace.changes()
                    ran = short_of_memory(ran) if ran and changes.out_of_memory else ran
                    await self._collect(workspace.sandbox, changes, outputs)
                if workspace.project and workspace.sandbox.alive:
                    diff = await diff_against_host(workspace, workspace.project, lease.warnings)

            result = self._result(lease, compiled, ran, outputs, diff, leases.catalog)
            lease.summary = result.summary
            return result

    def _outputs_for(self, lease: Lease, storage: Storage) -> Outputs:
        folder = OutputFolder(storage.output_dir) if storage.output_dir else None
        if session := lease.session:
            folder = session.folder = session.folder or folder
        self._streams.folder = folder
        outputs = Outputs(lease.request.language.limits.disk, folder, storage.spool)
        if session:
            if session.unreported:
                outputs.take_over(session.unreported)
            session.unreported = None
            self._tell_next = partial(session.tell_next, lease.session_state, lease.news, outputs)
        return outputs

    async def _collect(self, sandbox: Sandbox, changes: Changes, outputs: Outputs) -> None:
        if (value := changes.notes.get("value")) and value.digest:
            await stream_files(sandbox, {"": value}, lambda _, text: self._value.write(text))
        await outputs.collect(sandbox, changes)

    def _hand_over(self, _: object = None) -> None:
        tell_next, self._tell_next = self._tell_next, None
        if tell_next:
            tell_next()

    async def _build_and_run(
        self, lease: Lease, outputs: Outputs
    ) -> tuple[Outcome | None, Outcome | None]:
        """How the compiler ended, if there is one, and how the program did, if it ran."""
        request, workspace, compiled = lease.request, lease.workspace, None
        limits = request.language.limits
        await self._start_background(lease)
        if lease.plan.compile:
            write = self.compile_output.write
            compiled = await workspace.sandbox.run(
                lease.plan.compile,
                limits.compile_timeout,
                Output(write, write, limits.max_output),
                stopped=self.deadline.is_stopped,
            )
            if (await workspace.changes(built=True)).out_of_memory:
                compiled = short_of_memory(compiled)
            if compiled.exit_code != 0:
                return compiled, None
        if not self._trial:
            return compiled, await self._run(lease, request.args, request.seconds, self._output)
        await self._trial.run(lease, self._run_case, self.deadline, outputs)
        return compiled, self._trial.outcome()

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
        return await run((*plan.run, *args), seconds, output, stopped=self.deadline.is_stopped)

    async def _run_case(
        self, lease: Lease, args: Sequence[str], seconds: float, output: Output
    ) -> Outcome:
        await self._start_background(lease)  # It ended with all else, before the case.
        return await self._run(lease, args, seconds, output)

    def _release_input(self, _: object = None) -> None:
        if not self.input_released.done():
            self.request.input.release()
            self.input_released.set_result(None)

    def _result(
        self,
        lease: Lease,
        compiled: Outcome | None,
        ran: Outcome | None,
        outputs: Outputs,
        diff: str | None,
        catalog: Catalog,
    ) -> Result:
        request, last = lease.request, ran or compiled
        assert last
        status: Status
        status, summary = verdict(
            request, "run" if ran else "compile", last, self.deadline.stop_reason
        )
        texts = self._texts()
        shown = texts["_screens"]
        errors = f"{shown['compile_output']}\n{shown['stderr']}"
        cases = self._trial and self._trial.all_results()
        if self._trial and cases and ran:
            status, summary = self._trial.verdict(request.language.limits.max_timeout)
            texts["truncated"] |= self._trial.truncated
            errors += next((each.stderr for each in cases if each.failed), "")
        hint = None
        with outputs.sparing_the_verdict("There is no hint"):
            hint = best_hint(
                request,
                status,
                errors,
                shown["stdout"],
                catalog,
                paths=lease.workspace.known,
                resumed=lease.session_state == "resumed",
                ran=bool(ran),
            )
        if last.memory_killed and status in ("ok", "wrong_answer"):
            lease.warnings.append("A child process or thread ran out of memory and was ended.")
        outputs.remarks += self._streams.warnings()
        has_ended = ran and (status in ("ok", "wrong_answer") or ran.exit_code)
        return Result(
            status=status,
            summary=summary,
            **texts,
            hint=hint,
            exit_code=ran.exit_code if ran and has_ended else None,
            compile_ms=_ms(compiled.seconds) if compiled else None,
            run_ms=_ms(ran.seconds) if ran else None,
            cpu_ms=_ms(last.cpu_seconds),
            peak_memory_bytes=last.peak_memory,
            files=list(outputs.files.values()),
            pictures=list(outputs.pictures.values()),
            session=lease.session_state,
            diff=diff,
            cases=cases or None,
            warnings=lease.news + lease.warnings + outputs.warnings,
        )

    def _texts(self) -> _Texts:
        named = {
            "stdout": self.stdout,
            "stderr": self.stderr,
            "compile_output": self.compile_output,
        }
        return _Texts(
            stdout=self.stdout.text(),
            stderr=self.stderr.text(),
            compile_output=self.compile_output.text(),
            value=self._value.text() or None,
            truncated=any(each.truncated for each in (*named.values(), self._value)),
            _screens={name: each.screen.text() for name, each in named.items() if each.screen},
        )


def _ms(seconds: float | None) -> int | None:
    return None if seconds is None else round(seconds * 1000)
