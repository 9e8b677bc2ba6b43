"""One call in one sandbox: send, compile, run, and say what came of it."""

from dataclasses import replace

from onyx.archive import File
from onyx.run.hints import hint_for
from onyx.run.plan import plan_for
from onyx.run.request import Request
from onyx.run.result import Result
from onyx.run.verdict import Stage, verdict
from onyx.sandbox.capture import Capture, clip
from onyx.sandbox.link import Output
from onyx.sandbox.sandbox import Outcome, Sandbox
from onyx.sandbox.survey import NOTES, fetch, survey
from onyx.units import MIB


class Execution:
    def __init__(self, request: Request, sandbox: Sandbox) -> None:
        self._request, self.sandbox = request, sandbox
        self._limits = request.language.limits
        self._plan = plan_for(request)

    async def send(self) -> None:
        """Nothing of the call's has run when this fails, so it is safe to try elsewhere."""
        await self.sandbox.write_source(self._plan.source, self._request.code)
        if self._request.stdin:
            await self.sandbox.feed(self._request.stdin)

    async def run(self, live: Output | None) -> Result:
        """With `live`, the program's output goes there, whole, instead of into the result."""
        limits = self._limits
        stdout, stderr, compiler = (Capture(limits.output) for _ in range(3))
        outcomes: dict[Stage, Outcome] = {}
        stages: list[tuple[Stage, tuple[str, ...], float, Output]] = [
            ("compile", self._plan.compile, limits.compile_timeout,
             Output(compiler.write, compiler.write, limits.max_output)),
            ("run", self._plan.run, self._request.timeout,
             live or Output(stdout.write, stderr.write, limits.max_output)),
        ]  # fmt: skip
        for stage, argv, seconds, output in stages:
            if argv:
                outcome = outcomes[stage] = await self.sandbox.run(argv, seconds, output)
                if outcome.exit_code != 0:
                    break

        value = None
        if self.sandbox.untidy and self.sandbox.alive:
            found = await survey(self.sandbox, 8 * MIB)
            if f"{NOTES}/out-of-memory" in found.files and outcome.exit_code:
                outcome = replace(outcome, ending="out_of_memory")
            wanted = [path for path in [f"{NOTES}/value"] if path in found.files]
            for content in (await fetch(self.sandbox, found, wanted)).values():
                value = clip(content, limits.output)

        status, summary = verdict(stage, outcome, limits, seconds)
        result = Result(
            status=status,
            summary=summary,
            exit_code=outcome.exit_code if stage == "run" else None,
            stdout=stdout.text(),
            stderr=stderr.text(),
            compile_output=compiler.text(),
            value=value,
            truncated=stdout.truncated or stderr.truncated or compiler.truncated,
            compile_ms=_ms(outcomes["compile"].seconds) if "compile" in outcomes else None,
            run_ms=_ms(outcomes["run"].seconds) if "run" in outcomes else None,
            cpu_ms=_ms(outcome.cpu_seconds),
            peak_memory_bytes=outcome.peak_memory,
            warnings=list(self._request.warnings),
        )
        if outcome.memory_killed and status == "ok":
            result.warnings.append("A child process ran out of memory and was killed.")
        result.hint = hint_for(self._request, result)
        return result


def _ms(seconds: float | None) -> int | None:
    return None if seconds is None else round(seconds * 1000)
