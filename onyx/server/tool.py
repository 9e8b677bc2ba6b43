"""The one tool."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any, cast

from fastmcp import FastMCP
from fastmcp.server.dependencies import get_context, get_http_request
from fastmcp.tools import Tool, ToolResult
from mcp.types import ToolAnnotations
from pydantic import Field

from onyx.background import in_thread
from onyx.errors import OnyxError, OutcomeUnknown, explain
from onyx.languages.registry import Registry
from onyx.run.request import parse_request
from onyx.run.result import Result
from onyx.run.runner import Runner
from onyx.server.describe import annotations, description, input_schema
from onyx.server.render import as_error, as_reply


@dataclass(frozen=True)
class Visit:
    """An HTTP request's caller, and the end of that request."""

    caller: str
    over: asyncio.Future[None]


class _RawTool(Tool):
    """Hands the arguments over as they came, since clients stray from the schema."""

    handler: Callable[[dict[str, Any]], Awaitable[ToolResult]] = Field(exclude=True)

    async def run(self, arguments: dict[str, Any]) -> ToolResult:
        return await self.handler(arguments)


def make_server(registry: Registry, runner: Runner) -> FastMCP:
    async def run_code(arguments: dict[str, Any]) -> ToolResult:
        context, ticks, visit = get_context(), itertools.count(1), _visit()

        async def progress(message: str) -> None:
            await context.report_progress(next(ticks), message=message)

        try:
            request = parse_request(arguments, registry, visit.caller if visit else None)
            run = runner.run(request, progress)
            result = await (_while_awaited(run, visit) if visit else run)
        except OnyxError as error:
            return as_error(explain(error))
        return await in_thread(partial(as_reply, result)) if result.pictures else as_reply(result)

    tool = _RawTool(
        name="run_code",
        title="Run code",
        description=description(registry),
        parameters=input_schema(registry),
        output_schema=Result.model_json_schema(mode="serialization"),
        annotations=ToolAnnotations.model_validate(annotations(registry)),
        handler=run_code,
    )
    return FastMCP("onyx", version=version("onyx-mcp"), tools=[tool])


def _visit() -> Visit | None:
    try:
        scope = get_http_request().scope
    except RuntimeError:
        return None
    return cast(Visit, scope["onyx"])


async def _while_awaited(run: Coroutine[Any, Any, Result], visit: Visit) -> Result:
    """On the older protocol, nothing else would stop the run of a client that has gone."""
    task = asyncio.create_task(run)
    try:
        ends: list[asyncio.Future[Any]] = [task, visit.over]
        await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            raise OutcomeUnknown("The client went away.")
        return task.result()
    finally:
        task.cancel()
