"""The one tool."""

import asyncio
import itertools
import math
import time
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any, cast

from fastmcp import FastMCP
from fastmcp.server.dependencies import get_context, get_http_request
from fastmcp.tools import Tool, ToolResult
from mcp.types import ToolAnnotations

from onyx.api.service import Service
from onyx.model import OnyxError, explain
from onyx.run.request.parse import parse_request
from onyx.run.run import Progress, Run
from onyx.server.arguments import normalize, split_job
from onyx.server.describe import annotations, description, input_schema
from onyx.server.jobs import KEPT_SECONDS, Job, Jobs
from onyx.server.render import render
from onyx.server.reply import Reply
from onyx.util.background import in_thread
from onyx.util.log import refusing_on_failure
from onyx.workspace.hosted import HostedFiles

_PATIENCE = 50  # Clients give up after about 60 s.
_SENDING = 0.25  # Of `wait`, this much is left for the reply to be made and sent.
_NO_SUCH_JOB = (
    f"There is no such job. A job's result is kept for {KEPT_SECONDS // 60} minutes, or until "
    "newer ones need the room, and no job outlives the server."
)


@dataclass
class Call:
    """Who is calling, and since when."""

    caller: str | None = None
    files: HostedFiles | None = None
    arrived: float = field(default_factory=time.monotonic)
    ended: asyncio.Future[None] = field(default_factory=asyncio.Future)
    """Over HTTP: done once it has been answered, or its client has gone."""
    input_released: asyncio.Future[None] | None = None
    """Done once the run that it started no longer holds its input."""


def make_server(service: Service, text_only: bool, *, uploads: bool = False) -> FastMCP:
    """`text_only` is for clients that would show the structured content in place of all else.

    With `uploads`, callers have files on this server.
    """
    handler = _Handler(service)

    class RunCode(Tool):
        """Hands the arguments over as they came, since clients stray from the schema."""

        async def run(self, arguments: dict[str, Any]) -> ToolResult:
            result = await handler.handle(arguments)
            return ToolResult(result.content, is_error=result.is_error) if text_only else result

        def to_mcp_tool(self, **overrides: Any) -> Any:
            """Only a request tells by which address its caller reaches the page for files."""
            if files := _current_call().files:
                overrides["description"] = description(catalog, files.page)
            return super().to_mcp_tool(**overrides)

    catalog = service.catalog
    tool = RunCode(
        name="run_code",
        title="Run code",
        description=description(catalog),
        parameters=input_schema(catalog, uploads=uploads),
        meta={"anthropic/maxResultSizeChars": 500_000},  # Claude Code would put a long one aside.
        output_schema=None if text_only else Reply.model_json_schema(mode="serialization"),
        annotations=ToolAnnotations.model_validate(annotations(catalog, uploads=uploads)),
    )
    return FastMCP("onyx", version=version("onyx-mcp"), tools=[tool])


class _Handler:
    def __init__(self, service: Service) -> None:
        self._service, self._settings = service, service.catalog.settings
        self._jobs, self._wait = Jobs(self._settings), self._settings.limits.wait

    async def handle(self, given: dict[str, Any]) -> ToolResult:
        context, ticks, call = get_context(), itertools.count(1), _current_call()

        async def progress(message: str) -> None:
            await context.report_progress(next(ticks), message=message)

        try:
            with refusing_on_failure():
                back, arguments = split_job(normalize(given), offered=bool(self._wait))
            if name := (back.job or "").strip():
                return await self._return_to(name, bool(back.stop), call, progress)
            return await self._start(arguments, call, progress)
        except OnyxError as error:
            return ToolResult(explain(error), is_error=True)

    async def _start(
        self, arguments: dict[str, object], call: Call, progress: Progress
    ) -> ToolResult:
        with refusing_on_failure():
            self._jobs.check_room()
            patience = math.inf if self._wait else _PATIENCE
            run = self._service.start(
                parse_request(arguments, self._settings, uploads=bool(call.files)),
                call.caller,
                patience=patience,
                hosted=call.files,
            )
        job, call.input_released = Job(run, self._answer), run.input_released

        def cancel(_: object) -> None:
            run.cancel()

        # On the older protocol, nothing else tells that the client has gone.
        call.ended.add_done_callback(cancel)
        try:
            answered = await job.wait(self._time_left(call), progress)
        except BaseException:
            run.cancel()  # Nobody has been told the job's name.
            raise
        finally:
            call.ended.remove_done_callback(cancel)
        if not answered:
            self._jobs.keep(job)
            self._service.scheduler.make_job(run.deadline)
        return job.reply()

    async def _return_to(self, name: str, stop: bool, call: Call, progress: Progress) -> ToolResult:
        if not (job := self._jobs.find(name, call.caller)):
            return ToolResult(_NO_SUCH_JOB, is_error=True)
        if stop:
            job.stop()
        await job.wait(self._time_left(call), progress)
        return job.reply()

    async def _answer(self, run: Run) -> ToolResult:
        try:
            result = await run.result()
        except OnyxError as error:
            return ToolResult(explain(error), is_error=True)

        is_slow = result.pictures or result.diff or result.cases or len(result.files) > 100
        return (
            await in_thread(render, result, run.folder) if is_slow else render(result, run.folder)
        )

    def _time_left(self, call: Call) -> float:
        wait = self._wait or math.inf
        return call.arrived + wait - min(_SENDING, wait / 4) - time.monotonic()


def _current_call() -> Call:
    try:
        return cast(Call, get_http_request().scope["onyx"])
    except RuntimeError:
        return Call()
