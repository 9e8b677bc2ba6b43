"""Judges each case as it ends, and then the call."""

from onyx.model import CaseResult, Status
from onyx.run.execute.cases.matcher import Matcher
from onyx.run.execute.program import Program
from onyx.run.execute.verdict import Verdict, judge
from onyx.run.resolve.input import Case
from onyx.run.resolve.plan import Plan
from onyx.sandbox.connection import Output
from onyx.sandbox.step import Outcome


class Tally:
    """Takes the cases' output and outcomes in order, and puts results in the streams."""

    def __init__(self, program: Program) -> None:
        self._plan, self._streams = program.lease.plan, program.streams
        self.done, self.runs = program.streams.cases, list[Outcome]()
        self._begin_case()

    @property
    def rest(self) -> tuple[Case, ...]:
        return self._plan.cases[len(self.done) :]

    def end_case(self, outcome: Outcome) -> None:
        expected, (status, _) = self._case.expected, judge(self._plan, "run", outcome, "")
        self.runs.append(outcome)
        self.done.append(
            CaseResult(
                status,
                passed=None if expected is None else status == "ok" and self._matcher.finish(),
                exit_code=outcome.exit_code,
                stdout=self._streams.close(self._stdout),
                stderr=self._streams.close(self._stderr),
                run_ms=round(outcome.seconds * 1000),
                expected=expected,
                cpu_ms=None if outcome.cpu_seconds is None else round(outcome.cpu_seconds * 1000),
                peak_memory_bytes=outcome.peak_memory,
            )
        )
        if len(self.done) < len(self._plan.cases):
            self._begin_case()

    def verdict(self, cut_short: Status) -> Verdict:
        """That of the first case that failed. `cut_short` says why the rest did not run, if any."""
        summary, runs = self._summary(cut_short), self.runs
        for each in self.done:
            if each.status == "ok" and each.failed:
                return Verdict("wrong_answer", summary, 0, runs)
            if each.status != "ok" and each.status != "not_run":
                return Verdict(each.status, summary, each.exit_code or None, runs)
        if self.rest:
            return Verdict(cut_short, summary, None, runs)
        return Verdict("ok", summary, 0, runs)

    def _begin_case(self) -> None:
        self._case, folder = self._plan.cases[len(self.done)], folder_of(len(self.done) + 1)
        self._matcher = Matcher(self._case.expected or "", self._case.tolerance)
        self._stdout = self._streams.open(f"{folder}stdout")
        self._stderr = self._streams.open(f"{folder}stderr")
        self.output = Output(self._write, self._stderr.write, self._plan.language.limits.max_output)

    def _write(self, data: bytes) -> None:
        self._stdout.write(data)
        self._matcher.write(data)

    def _summary(self, cut_short: Status) -> str:
        results = all_results(self._plan, self.done)
        judged = [each.passed for each in results if each.passed is not None]
        summary = f"{sum(judged)} of {len(results)} cases passed."
        if len(judged) < len(results):
            passes = f"; {sum(judged)} of {len(judged)} with `expected` passed" if judged else ""
            fine = sum(each.status == "ok" for each in results)
            summary = f"{fine} of {len(results)} cases ran successfully{passes}."
        if self.rest:
            limit = self._plan.language.limits.max_timeout
            reasons = {"timeout": f"all together get {limit:g} s", "stopped": "it was stopped"}
            why = reasons.get(cut_short, "a case left the sandbox unusable")
            summary += f" {len(self.rest)} did not run, since {why}."
        return summary


def folder_of(number: int) -> str:
    return f"case-{number}/"


def all_results(plan: Plan, done: list[CaseResult]) -> list[CaseResult]:
    return done + [
        CaseResult("not_run", None if case.expected is None else False, expected=case.expected)
        for case in plan.cases[len(done) :]
    ]
