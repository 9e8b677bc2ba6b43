"""Names how a step ended."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from onyx.model import ProgramStatus, Status
from onyx.run.resolve.plan import Plan
from onyx.sandbox.step import Outcome
from onyx.util.units import show_size

Stage = Literal["compile", "run"]

# Linux's numbers, whatever the host is.
_SIGNALS = {
    1: "SIGHUP",
    2: "SIGINT",
    3: "SIGQUIT",
    4: "SIGILL (illegal instruction)",
    5: "SIGTRAP",
    6: "SIGABRT (aborted)",
    7: "SIGBUS (bad memory access)",
    8: "SIGFPE (arithmetic error)",
    9: "SIGKILL",
    10: "SIGUSR1",
    11: "SIGSEGV (segmentation fault)",
    12: "SIGUSR2",
    13: "SIGPIPE (broken pipe)",
    14: "SIGALRM",
    15: "SIGTERM",
    24: "SIGXCPU",
    25: "SIGXFSZ",
    31: "SIGSYS",
}


@dataclass(frozen=True)
class Verdict:
    status: Status
    summary: str
    exit_code: int | None = None
    runs: Sequence[Outcome] | None = None
    """One for each time that the program ran. None if it was not built."""


def judge(
    plan: Plan, stage: Stage, outcome: Outcome, stop_reason: str
) -> tuple[ProgramStatus, str]:
    """The status of one step, and its summary."""
    limits = plan.language.limits
    subject = "Compilation " if stage == "compile" else ""
    match outcome.ending:
        case "timeout":
            seconds = limits.compile_timeout if stage == "compile" else plan.seconds
            event = f"timed out after {seconds:g} s and was stopped"
        case "stopped":
            event = f"stopped after {outcome.seconds:.0f} s: {stop_reason}"
        case "out_of_memory":
            event = f"ran out of memory (the limit is {show_size(limits.memory)})"
        case "output_limit":
            event = f"wrote more than {show_size(limits.max_output)} of output and was stopped"
        case "exit" if stage == "compile":
            return "compile_error", "Compilation failed."
        case "exit" if not outcome.exit_code:
            return "ok", "Ran successfully."
        case "exit":
            signal = _SIGNALS.get(outcome.exit_code - 128)
            cause = f", which stands for {signal}" if signal else ""
            return "runtime_error", f"Failed with exit code {outcome.exit_code}{cause}."
    sentence = f"{subject}{event}."
    return outcome.ending, sentence[0].upper() + sentence[1:]


def short_of_memory(outcome: Outcome) -> Outcome:
    """The outcome of a step whose runtime says that it ran out of memory."""
    ending = "out_of_memory" if outcome.exit_code else outcome.ending
    return replace(outcome, ending=ending, memory_killed=True)
