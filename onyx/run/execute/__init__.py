"""Executes a plan in its sandbox: once here, or in cases.py for each of many inputs."""

from onyx.run.execute.cases import run_cases
from onyx.run.execute.program import Program
from onyx.run.execute.verdict import Verdict, judge, short_of_memory
from onyx.workspace.diff import add_diff
from onyx.workspace.transfer import stream_files

_UNCOLLECTED = "The run's files could not be collected"


async def execute(program: Program) -> Verdict:
    """Builds and runs the program, and brings back what it has made."""
    plan, workspace = program.lease.plan, program.lease.workspace
    await program.start_background()
    if program.lease.commands.compile:
        await program.build()
    if program.compiled and program.compiled.exit_code != 0:
        verdict = Verdict(*judge(plan, "compile", program.compiled, program.deadline.stop_reason))
    else:
        verdict = await (run_cases if plan.cases else _run_once)(program)
    if workspace.project and _UNCOLLECTED not in program.outputs.failures:
        with program.outputs.sparing_the_verdict(_UNCOLLECTED):
            await add_diff(workspace, program.outputs)
    return verdict


async def _run_once(program: Program) -> Verdict:
    plan, workspace, streams = program.lease.plan, program.lease.workspace, program.streams
    ran = await program.run(plan.args, plan.seconds, streams.output)
    stop_reason = program.deadline.stop_reason
    with program.outputs.sparing_the_verdict(_UNCOLLECTED):
        changes = await workspace.changes()
        if changes.out_of_memory:
            ran = short_of_memory(ran)
        if (value := changes.notes.get("value")) and value.digest:
            write = streams.value.write
            await stream_files(workspace.sandbox, {"": value}, lambda _, text: write(text))
        await program.outputs.collect(workspace.sandbox, changes)
    status, summary = judge(plan, "run", ran, stop_reason)
    return Verdict(status, summary, 0 if status == "ok" else ran.exit_code or None, [ran])
