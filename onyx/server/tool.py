"""The one tool."""

import itertools
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any

from fastmcp import FastMCP
from fastmcp.server.dependencies import get_context
from fastmcp.tools import Tool, ToolResult
from mcp.types import ToolAnnotations
from pydantic import Field

from onyx.errors import OnyxError, explain
from onyx.languages.registry import Registry
from onyx.run.request import parse_request
from onyx.run.result import Result
from onyx.run.runner import Runner
from onyx.server.describe import description, input_schema
from onyx.server.render import as_error, as_reply


class _RawTool(Tool):
    """Hands the arguments over as they came, since clients stray from the schema."""

    handler: Callable[[dict[str, Any]], Awaitable[ToolResult]] = Field(exclude=True)

    async def run(self, arguments: dict[str, Any]) -> ToolResult:
        return await self.handler(arguments)


def make_server(registry: Registry, runner: Runner) -> FastMCP:
    schema = input_schema(registry)

    async def run_code(arguments: dict[str, Any]) -> ToolResult:
        context, ticks = get_context(), itertools.count(1)

        async def progress(message: str) -> None:
            await context.report_progress(next(ticks), message=message)

        try:
            request = parse_request(arguments, registry, list(schema["properties"]))
            return as_reply(await runner.run(request, progress))
        except OnyxError as error:
            return as_error(explain(error))

    tool = _RawTool(
        name="run_code",
        title="Run code",
        description=description(registry),
        parameters=schema,
        output_schema=Result.model_json_schema(mode="serialization"),
        annotations=ToolAnnotations(
            read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=False
        ),
        handler=run_code,
    )
    return FastMCP("onyx", version=version("onyx-mcp"), tools=[tool])
