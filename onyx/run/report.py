"""Makes a run's result."""

from dataclasses import dataclass

from onyx.languages.catalog import Catalog
from onyx.model import Result, Status
from onyx.run.cases import Trial
from onyx.run.hints import best_hint
from onyx.run.lease import Lease
from onyx.run.streams import Streams
from onyx.run.verdict import verdict
from onyx.sandbox.step import Outcome
from onyx.workspace.outputs import Outputs


@dataclass
class Stages:
    """How the compiler ended, if there is one, and how the program did, if it ran."""

    compiled: Outcome | None = None
    ran: Outcome | None = None
    trial: Trial | None = None
    stop_reason: str = ""


def result_of(
    lease: Lease, stages: Stages, streams: Streams, outputs: Outputs, catalog: Catalog
) -> Result:
    request, compiled, ran, trial = lease.request, stages.compiled, stages.ran, stages.trial
    last = ran or compiled
    assert last
    status: Status
    status, summary = verdict(request, "run" if ran else "compile", last, stages.stop_reason)
    texts = streams.texts()
    shown = texts["_screens"]
    errors = f"{shown['compile_output']}\n{shown['stderr']}"
    if trial and ran:
        status, summary = trial.verdict(request.language.limits.max_timeout)
        errors += next((each.stderr for each in trial.results if each.failed), "")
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
            missed=lease.missed,
        )
    ended_well = status in ("ok", "wrong_answer")
    if last.memory_killed and ended_well:
        lease.warnings.append("A child process or thread ran out of memory and was ended.")
    outputs.remarks += streams.overflow.warnings()
    return Result(
        status=status,
        summary=summary,
        **texts,
        hint=hint,
        exit_code=ran.exit_code if ran and (ended_well or ran.exit_code) else None,
        compile_ms=_ms(compiled.seconds) if compiled else None,
        run_ms=_ms(ran.seconds) if ran else None,
        cpu_ms=_ms(last.cpu_seconds),
        peak_memory_bytes=last.peak_memory,
        files=list(outputs.files.values()),
        pictures=list(outputs.pictures.values()),
        session=lease.session_state,
        diff=outputs.diff,
        diff_saved_to=outputs.diff_saved_to,
        changed=outputs.changed,
        cases=trial.all_results() if trial else None,
        warnings=lease.news + lease.warnings + outputs.warnings,
    )


def _ms(seconds: float | None) -> int | None:
    return None if seconds is None else round(seconds * 1000)
