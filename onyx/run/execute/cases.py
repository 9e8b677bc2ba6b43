"""Runs one program on many inputs, each time afresh."""

import time

from onyx.model import CaseResult, DriverRefused, SandboxError, Status
from onyx.run.execute.program import Program
from onyx.run.execute.verdict import Verdict, judge, short_of_memory
from onyx.run.resolve.input import Case
from onyx.run.resolve.plan import Plan
from onyx.sandbox.connection import Output, ignore
from onyx.sandbox.sandbox import State
from onyx.sandbox.step import Outcome
from onyx.util.matcher import Matcher

_MOST_OWED = 0.1  # Seconds. Copying large files is the program's own doing.


async def run_cases(program: Program) -> Verdict:
    """Leaves each case's result in the program's streams, as it comes."""
    plan, workspace, deadline = program.lease.plan, program.lease.workspace, program.deadline
    sandbox, done, runs = workspace.sandbox, program.streams.cases, list[Outcome]()
    until = time.monotonic() + plan.language.limits.max_timeout
    forks = bool(plan.language.executor.run_case) and not plan.shell
    leaving = program.lease.commands.source if workspace.project else ""
    await sandbox.save_state()
    is_running = False
    try:
        changed = await sandbox.end_case(keep_launcher=True)
        for case in plan.cases:
            if deadline.is_stopped() or (left := until - time.monotonic()) <= 0:
                break
            await _prepare(program, case, restore=changed)
            is_running, folder = True, f"case-{len(done) + 1}/"
            ran = await _run_case(program, case, min(plan.seconds, left), folder)
            is_running = False
            runs += [ran] if ran else []
            if changed := await sandbox.end_case(keep_launcher=forks, but_for=leaving):
                until += await _collect(program, folder)
            if not ran:
                break
        cut_short: Status = "stopped" if deadline.is_stopped() else "timeout"
    except SandboxError as error:
        cut_short = _blame(error, done, len(plan.cases), between_cases=not is_running)
        program.outputs.remarks.append(f"The sandbox failed after case {len(done)}: {error}.")
    return _verdict(plan, done, runs, cut_short)


def all_results(plan: Plan, done: list[CaseResult]) -> list[CaseResult]:
    return done + [
        CaseResult("not_run", None if case.expected is None else False, expected=case.expected)
        for case in plan.cases[len(done) :]
    ]


def _verdict(plan: Plan, done: list[CaseResult], runs: list[Outcome], cut_short: Status) -> Verdict:
    """That of the first case that failed. `cut_short` says why the rest did not run, if any."""
    total = len(plan.cases)
    judged = [each.passed for each in all_results(plan, done) if each.passed is not None]
    summary = f"{sum(judged)} of {total} cases passed."
    if len(judged) < total:
        passes = f"; {sum(judged)} of {len(judged)} with `expected` passed" if judged else ""
        fine = sum(each.status == "ok" for each in done)
        summary = f"{fine} of {total} cases ran successfully{passes}."
    if unrun := total - len(done):
        limit = plan.language.limits.max_timeout
        reasons = {"timeout": f"all together get {limit:g} s", "stopped": "it was stopped"}
        why = reasons.get(cut_short, "a case left the sandbox unusable")
        summary += f" {unrun} did not run, since {why}."
    for each in done:
        if each.status == "ok" and each.failed:
            return Verdict("wrong_answer", summary, 0, runs)
        if each.status != "ok" and each.status != "not_run":
            return Verdict(each.status, summary, each.exit_code or None, runs)
    return Verdict(cut_short, summary, None, runs) if unrun else Verdict("ok", summary, 0, runs)


def _blame(
    error: SandboxError, done: list[CaseResult], total: int, *, between_cases: bool
) -> Status:
    """What the last case did to spoil the sandbox. Raises the error if it was not to blame."""
    if not done:
        raise error
    if between_cases and done[-1].status == "out_of_memory":
        return "out_of_memory"
    if isinstance(error, DriverRefused) or len(done) == total:
        return "runtime_error"
    raise type(error)(f"{error}, after {len(done)} of {total} cases")


async def _prepare(program: Program, case: Case, *, restore: bool) -> None:
    """Lays out the files and the input, and has a launcher waiting that no case has run in."""
    plan, workspace, commands = program.lease.plan, program.lease.workspace, program.lease.commands
    sandbox, source = workspace.sandbox, workspace.source
    if restore:
        await sandbox.restore_state()
    if commands.runs_source:
        await source.put_back()
    await sandbox.write_case_input(case.stdin)
    if sandbox.spec.launcher and not plan.shell and sandbox.state is State.STOPPED:
        await sandbox.launch_again()
        if commands.compile:  # A launcher's jobs start with this one, though it may find it done.
            await source.put_back()
            seconds = plan.language.limits.compile_timeout
            await sandbox.run(commands.compile, seconds, Output(ignore, ignore))
            if not commands.runs_source:
                await source.take_out()


async def _run_case(program: Program, case: Case, seconds: float, folder: str) -> Outcome | None:
    """None if it was ended by anything but its own limits."""
    plan, sandbox, streams = program.lease.plan, program.lease.workspace.sandbox, program.streams
    limits, matcher = plan.language.limits, Matcher(case.expected or "")
    stdout, stderr = streams.open(f"{folder}stdout"), streams.open(f"{folder}stderr")

    def write(data: bytes) -> None:
        stdout.write(data)
        matcher.write(data)

    await program.start_background()  # It ended with all else, before the case.
    ran = await program.run(case.args, seconds, Output(write, stderr.write, limits.max_output))
    had_less = seconds < min(plan.seconds, limits.max_timeout - 1)
    if ran.ending == "stopped" or (ran.ending == "timeout" and had_less):
        return None
    if ran.exit_code and sandbox.spec.launcher and await sandbox.has_note("out-of-memory"):
        ran = short_of_memory(ran)
    status, _ = judge(plan, "run", ran, program.deadline.stop_reason)
    passed = None if case.expected is None else status == "ok" and matcher.matches
    texts, milliseconds = (streams.close(stdout), streams.close(stderr)), round(ran.seconds * 1000)
    streams.cases.append(
        CaseResult(status, passed, ran.exit_code, *texts, milliseconds, case.expected)
    )
    return ran


async def _collect(program: Program, folder: str) -> float:
    """Brings back a case's files. Returns the seconds that the cases are owed for that."""
    began, workspace = time.monotonic(), program.lease.workspace
    with program.outputs.sparing_the_verdict("A case's files could not be collected"):
        changes = await workspace.changes(remember=False)
        await program.outputs.collect(workspace.sandbox, changes, folder)
    return min(time.monotonic() - began, _MOST_OWED)
