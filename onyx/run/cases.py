"""Runs one program on many inputs, each time afresh."""

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace

from onyx.model import CaseResult, DriverRefused, SandboxError, Status
from onyx.run.given_cases import Case
from onyx.run.lease import Lease
from onyx.run.streams import Streams
from onyx.run.verdict import short_of_memory, verdict
from onyx.sandbox.connection import Output, ignore
from onyx.sandbox.sandbox import State
from onyx.sandbox.step import Outcome
from onyx.util.deadline import Deadline
from onyx.util.matcher import Matcher
from onyx.workspace.outputs import Outputs

RunOnce = Callable[[Lease, Sequence[str], float, Output], Awaitable[Outcome]]

_MOST_OWED = 0.1  # Seconds. Copying large files is the program's own doing.


@dataclass
class Trial:
    """The cases of one call, as far as they have run."""

    cases: Sequence[Case]
    streams: Streams
    results: list[CaseResult] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    cut_short: Status | None = None
    """Why the rest did not run."""

    async def run(
        self, lease: Lease, run_once: RunOnce, deadline: Deadline, outputs: Outputs
    ) -> None:
        request, sandbox = lease.request, lease.workspace.sandbox
        until = time.monotonic() + request.language.limits.max_timeout
        forks = bool(request.language.executor.run_case) and not request.shell
        leaving = lease.plan.source if lease.workspace.project else ""
        await sandbox.save_state()
        is_running = False
        try:
            changed = await sandbox.end_case(keep_launcher=True)
            for number, case in enumerate(self.cases, 1):
                if deadline.is_stopped() or (left := until - time.monotonic()) <= 0:
                    break
                await self._prepare(lease, case, restore=changed)
                is_running = True
                seconds = min(request.seconds, left)
                ended = await self._try(lease, case, run_once, seconds, deadline)
                is_running = False
                if changed := await sandbox.end_case(keep_launcher=forks, but_for=leaving):
                    until += await _collect(lease, outputs, number)
                if not ended:
                    break
        except SandboxError as error:
            if len(self.results) < len(self.cases):
                self.cut_short = self._blame(error, between_cases=not is_running)
            outputs.remarks.append(f"The sandbox failed after case {len(self.results)}: {error}.")
        if not self.cut_short and len(self.results) < len(self.cases):
            self.cut_short = "stopped" if deadline.is_stopped() else "timeout"

    def all_results(self) -> list[CaseResult]:
        return self.results + [
            CaseResult("not_run", None if case.expected is None else False, expected=case.expected)
            for case in self.cases[len(self.results) :]
        ]

    def outcome(self) -> Outcome:
        """That of the first case that failed, with the time of them all."""
        pairs = zip(self.results, self.outcomes, strict=True)
        failed = (outcome for result, outcome in pairs if result.failed)
        first = next(failed, None) or Outcome("exit", 0, 0, None, None, False)
        cpu = [each.cpu_seconds for each in self.outcomes if each.cpu_seconds is not None]
        return replace(
            first,
            seconds=sum(each.seconds for each in self.outcomes),
            cpu_seconds=sum(cpu) if cpu else None,
            peak_memory=max((each.peak_memory or 0 for each in self.outcomes), default=0) or None,
        )

    def verdict(self, limit: float) -> tuple[Status, str]:
        results, total = self.all_results(), len(self.cases)
        judged = [each.passed for each in results if each.passed is not None]
        summary = f"{sum(judged)} of {total} cases passed."
        if len(judged) < total:
            passes = f"; {sum(judged)} of {len(judged)} with `expected` passed" * bool(judged)
            fine = sum(each.status == "ok" for each in results)
            summary = f"{fine} of {total} cases ran successfully{passes}."
        if unrun := total - len(self.results):
            reasons = {"timeout": f"all together get {limit:g} s", "stopped": "it was stopped"}
            why = reasons.get(self.cut_short or "", "a case left the sandbox unusable")
            summary += f" {unrun} did not run, since {why}."
        for each in self.results:
            if each.failed and each.status != "not_run":
                return "wrong_answer" if each.status == "ok" else each.status, summary
        return self.cut_short or "ok", summary

    def _blame(self, error: SandboxError, *, between_cases: bool) -> Status:
        """What the last case did to spoil the sandbox. Raises the error if it was not to blame."""
        if not self.results:
            raise error
        if between_cases and self.results[-1].status == "out_of_memory":
            return "out_of_memory"
        if isinstance(error, DriverRefused):
            return "runtime_error"
        raise type(error)(f"{error}, after {len(self.results)} of {len(self.cases)} cases")

    async def _prepare(self, lease: Lease, case: Case, *, restore: bool) -> None:
        """Lays out the files and the input, and has a launcher waiting that no case has run in."""
        request, sandbox, plan = lease.request, lease.workspace.sandbox, lease.plan
        if restore:
            await sandbox.restore_state()
        if plan.runs_source:
            await lease.workspace.source.put_back()
        await sandbox.write_case_input(case.stdin)
        if sandbox.spec.launcher and not request.shell and sandbox.state is State.STOPPED:
            await sandbox.launch()
            if plan.compile:  # A launcher's jobs start with this one. Java's finds it done.
                await _compile_again(lease)

    async def _try(
        self, lease: Lease, case: Case, run_once: RunOnce, seconds: float, deadline: Deadline
    ) -> bool:
        """Runs a case. False if it was ended by anything but its own limits."""
        request, sandbox = lease.request, lease.workspace.sandbox
        limits, matcher = request.language.limits, Matcher(case.expected or "")
        folder = f"case-{len(self.results) + 1}"
        stdout, stderr = (self.streams.open(f"{folder}/{name}") for name in ("stdout", "stderr"))

        def write(data: bytes) -> None:
            stdout.write(data)
            matcher.write(data)

        outcome = await run_once(
            lease, case.args, seconds, Output(write, stderr.write, limits.max_output)
        )
        if outcome.ending == "stopped" or (
            outcome.ending == "timeout" and seconds < min(request.seconds, limits.max_timeout - 1)
        ):
            return False
        if outcome.exit_code and sandbox.spec.launcher and await sandbox.has_note("out-of-memory"):
            outcome = short_of_memory(outcome)
        status, _ = verdict(request, "run", outcome, deadline.stop_reason)
        passed = None if case.expected is None else status == "ok" and matcher.matches
        streams = self.streams.close(stdout), self.streams.close(stderr)
        milliseconds = round(outcome.seconds * 1000)
        self.results.append(
            CaseResult(status, passed, outcome.exit_code, *streams, milliseconds, case.expected)
        )
        self.outcomes.append(outcome)
        return True


async def _compile_again(lease: Lease) -> None:
    workspace, seconds = lease.workspace, lease.request.language.limits.compile_timeout
    await workspace.source.put_back()
    await workspace.sandbox.run(lease.plan.compile, seconds, Output(ignore, ignore))
    if not lease.plan.runs_source:
        await workspace.source.take_out()


async def _collect(lease: Lease, outputs: Outputs, number: int) -> float:
    """Brings back a case's files. Returns the seconds that the cases are owed for that."""
    began, workspace = time.monotonic(), lease.workspace
    with outputs.sparing_the_verdict("A case's files could not be collected"):
        changes = await workspace.changes(remember=False)
        await outputs.collect(workspace.sandbox, changes, f"case-{number}/")
    return min(time.monotonic() - began, _MOST_OWED)
