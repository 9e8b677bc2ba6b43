"""The one tool."""

import itertools
from collections.abc import Awaitable, Callable
from functools import partial
from importlib.metadata import version
from typing import Any

from fastmcp import FastMCP
from fastmcp.server.dependencies import get_context
from fastmcp.tools import Tool, ToolResult
from mcp.types import ToolAnnotations
from pydantic import Field

from onyx.background import in_thread
from onyx.errors import OnyxError, explain
from onyx.languages.registry import Registry
from onyx.run.request import parse_request
from onyx.run.result import Result
from onyx.run.runner import Runner
from onyx.server.describe import annotations, description, input_schema
from onyx.server.render import as_error, as_reply


class _RawTool(Tool):
    """Hands the arguments over as they came, since clients stray from the schema."""

    handler: Callable[[dict[str, Any]], Awaitable[ToolResult]] = Field(exclude=True)

    async def run(self, arguments: dict[str, Any]) -> ToolResult:
        return await self.handler(arguments)


def make_server(registry: Registry, runner: Runner) -> FastMCP:
    async def run_code(arguments: dict[str, Any]) -> ToolResult:
        context, ticks = get_context(), itertools.count(1)

        async def progress(message: str) -> None:
            await context.report_progress(next(ticks), message=message)

        try:
            result = await runner.run(parse_request(arguments, registry), progress)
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
