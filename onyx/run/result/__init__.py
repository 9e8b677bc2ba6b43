"""Makes the result of a plan that has been executed."""

from collections.abc import Sequence

from onyx.languages.catalog import Catalog
from onyx.model import Result
from onyx.run.execute.cases.tally import all_results
from onyx.run.execute.program import Program
from onyx.run.execute.verdict import Verdict
from onyx.run.result.ending import Ending
from onyx.run.result.hints import best_hint
from onyx.run.result.workbooks import workbook_hint


async def result_of(program: Program, verdict: Verdict, catalog: Catalog) -> Result:
    lease, streams, outputs = program.lease, program.streams, program.outputs
    texts, hint, compiled = streams.texts(), None, [program.compiled] if program.compiled else []
    shown, steps = texts["_screens"], compiled if verdict.runs is None else verdict.runs
    first_failed = next((each.stderr for each in streams.cases if each.failed), "")
    ending = Ending(
        lease.plan,
        verdict.status,
        errors=f"{shown['compile_output']}\n{shown['stderr']}{first_failed}",
        stdout=shown["stdout"],
        ran=verdict.runs is not None,
        resumed=lease.session_state == "resumed" or bool(lease.news),
        paths=lease.workspace.known,
        missed=program.missed,
    )
    with outputs.sparing_the_verdict("There is no hint"):
        hint = best_hint(ending, catalog)
        if not (hint or ending.failed):
            hint = await workbook_hint(outputs.files.values(), ending, catalog)
    if verdict.status in ("ok", "wrong_answer") and any(each.memory_killed for each in steps):
        lease.warnings.append("A child process or thread ran out of memory and was ended.")
    outputs.remarks += streams.overflow.warnings()
    return Result(
        status=verdict.status,
        summary=verdict.summary,
        **texts,
        hint=hint,
        exit_code=verdict.exit_code,
        compile_ms=_ms([each.seconds for each in compiled]),
        run_ms=_ms([each.seconds for each in verdict.runs or ()]),
        cpu_ms=_ms([each.cpu_seconds for each in steps if each.cpu_seconds is not None]),
        peak_memory_bytes=max((each.peak_memory or 0 for each in steps), default=0) or None,
        files=list(outputs.files.values()),
        pictures=list(outputs.pictures.values()),
        session=lease.session_state,
        diff=outputs.diff,
        diff_saved_to=outputs.diff_saved_to,
        changed=outputs.changed,
        cases=all_results(lease.plan, streams.cases) or None,
        warnings=list(dict.fromkeys(lease.news + lease.warnings + outputs.warnings)),
    )


def _ms(seconds: Sequence[float]) -> int | None:
    return round(sum(seconds) * 1000) if seconds else None
