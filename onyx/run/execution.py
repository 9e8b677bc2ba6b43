"""One call in one sandbox: send, compile, run, and say what came of it."""

from dataclasses import replace
from pathlib import Path

from onyx.files.harvest import harvest
from onyx.files.workspace import Workspace
from onyx.run.plan import plan_for
from onyx.run.request import Request
from onyx.run.result import Result
from onyx.run.verdict import verdict
from onyx.sandbox.capture import Capture
from onyx.sandbox.link import Lost, Output
from onyx.sandbox.sandbox import Outcome


class Execution:
    def __init__(self, request: Request, workspace: Workspace, number: int = 1) -> None:
        self._request, self.workspace, self._sandbox = request, workspace, workspace.sandbox
        self._limits = request.language.limits
        self._warnings = [*request.language.traits.warnings, *request.warnings]
        workspace.given = (workspace.given & workspace.known.keys()) | request.files.keys()
        taken = {*workspace.known, *workspace.links, *request.files}
        taken |= {path.partition("/")[0] for path in taken}
        self.plan = plan_for(request, taken, workspace.given, number)
        self._stdout, self._stderr, self._compiler = (
            Capture(self._limits.output) for _ in range(3)
        )

    async def send(self) -> None:
        """Nothing of the call's has run when this fails, so it is safe to try elsewhere."""
        await self.workspace.add(self._request.files)
        await self.workspace.add_source(self.plan.source, self._request.code)
        if self._request.stdin:
            await self._sandbox.feed(self._request.stdin)

    async def run(self, live: Output | None, output_dir: Path | None) -> Result:
        """With `live`, the program's output goes there, whole, instead of into the result."""
        await self._prelude()
        compiled = await self._compile() if self.plan.compile else None
        ran = await self._run(live) if not compiled or compiled.exit_code == 0 else None
        result = self._result(compiled, ran)
        try:
            changes = await self.workspace.look()
            if ran and "out-of-memory" in changes.notes:
                ending = "out_of_memory" if ran.exit_code else ran.ending
                result = self._result(compiled, replace(ran, ending=ending, memory_killed=True))
            await harvest(self.workspace, changes, result, output_dir)
        except Lost as lost:  # The verdict is known by now, and stands.
            result.warnings.append(f"The run's files could not be collected: {lost}.")
        return result

    async def _prelude(self) -> None:
        if before := self._request.language.traits.before:
            said = Capture(1000)
            if not await self._sandbox.assist(
                "prelude", *before, output=Output(said.write, said.write)
            ):
                self._warnings.append(f"The sandbox's `before` command failed: {said.text()}")

    async def _compile(self) -> Outcome:
        output = Output(self._compiler.write, self._compiler.write, self._limits.max_output)
        outcome = await self._sandbox.run(self.plan.compile, self._limits.compile_timeout, output)
        products = await self.workspace.look()
        self.workspace.built |= products.files.keys()
        if outcome.exit_code and "out-of-memory" in products.notes:
            return replace(outcome, ending="out_of_memory")
        return outcome

    async def _run(self, live: Output | None) -> Outcome:
        output = live or Output(self._stdout.write, self._stderr.write, self._limits.max_output)
        run = self._sandbox.run_and_pause if self.plan.interactive else self._sandbox.run
        return await run(self.plan.run, self._request.timeout, output)

    def _result(self, compiled: Outcome | None, ran: Outcome | None) -> Result:
        last, limits = ran or compiled, self._limits
        assert last
        if ran:
            status, summary = verdict("run", ran, limits, self._request.timeout)
        else:
            status, summary = verdict("compile", last, limits, limits.compile_timeout)
        warnings = list(self._warnings)
        if last.memory_killed and status == "ok":
            warnings.append("A child process or thread ran out of memory and was ended.")
        return Result(
            status=status,
            summary=summary,
            exit_code=ran.exit_code if ran else None,
            stdout=self._stdout.text(),
            stderr=self._stderr.text(),
            compile_output=self._compiler.text(),
            truncated=any(each.truncated for each in (self._stdout, self._stderr, self._compiler)),
            compile_ms=_ms(compiled.seconds) if compiled else None,
            run_ms=_ms(ran.seconds) if ran else None,
            cpu_ms=_ms(last.cpu_seconds),
            peak_memory_bytes=last.peak_memory,
            warnings=warnings,
        )


def _ms(seconds: float | None) -> int | None:
    return None if seconds is None else round(seconds * 1000)
