"""The one tool."""

import asyncio
import itertools
from importlib.metadata import version
from typing import Any, NamedTuple, cast

from fastmcp import FastMCP
from fastmcp.server.dependencies import get_context, get_http_request
from fastmcp.tools import Tool, ToolResult
from mcp.types import ToolAnnotations

from onyx.api.service import Service
from onyx.model import OnyxError, explain
from onyx.run.request import parse_request
from onyx.server.arguments import normalize
from onyx.server.describe import annotations, description, input_schema
from onyx.server.render import as_tool_result
from onyx.server.reply import Reply, reply_for
from onyx.util.background import in_thread

_PATIENCE = 50  # Clients give up after about 60 s.


class HttpCall(NamedTuple):
    caller: str
    ended: asyncio.Future[None]
    """Done once it has been answered, or its client has gone."""


def make_server(service: Service) -> FastMCP:
    class RunCode(Tool):
        """Hands the arguments over as they came, since clients stray from the schema."""

        async def run(self, arguments: dict[str, Any]) -> ToolResult:
            return await _run_code(service, arguments)

    catalog = service.catalog
    tool = RunCode(
        name="run_code",
        title="Run code",
        description=description(catalog),
        parameters=input_schema(catalog),
        output_schema=Reply.model_json_schema(mode="serialization"),
        annotations=ToolAnnotations.model_validate(annotations(catalog)),
    )
    return FastMCP("onyx", version=version("onyx-mcp"), tools=[tool])


async def _run_code(service: Service, arguments: dict[str, Any]) -> ToolResult:
    context, ticks, http = get_context(), itertools.count(1), _http_call()

    async def progress(message: str) -> None:
        await context.report_progress(next(ticks), message=message)

    try:
        request = parse_request(normalize(arguments), service.catalog, http and http.caller)
        with service.start(request, _PATIENCE) as run:
            if http:  # On the older protocol, nothing else tells that the client has gone.
                http.ended.add_done_callback(lambda _: run.stop())
            result = await run.result(progress)
    except OnyxError as error:
        return ToolResult(explain(error), is_error=True)

    def render() -> ToolResult:
        return as_tool_result(reply_for(result, bool(service.catalog.settings.files.output_dir)))

    return await in_thread(render) if result.pictures else render()


def _http_call() -> HttpCall | None:
    try:
        return cast(HttpCall, get_http_request().scope["onyx"])
    except RuntimeError:
        return None
