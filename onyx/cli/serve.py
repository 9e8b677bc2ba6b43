"""onyx serve"""

import asyncio
import logging
from importlib.metadata import version
from typing import Annotated

import typer

from onyx.backends.docker.backend import DockerBackend
from onyx.languages.registry import Registry
from onyx.log import configure_logs, log
from onyx.run.runner import Runner


def default(
    context: typer.Context,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Runs model-written code in throw-away containers. With no command, it serves."""
    if show_version:
        print(version("onyx-mcp"))
        raise typer.Exit
    if not context.invoked_subcommand:
        serve()


def serve() -> None:
    """Serve the run_code tool over MCP, on stdin and stdout."""
    configure_logs(logging.INFO)
    registry = Registry()
    for problem in registry.problems:
        log.warning("language skipped", problem=problem)
    asyncio.run(_serve(registry))


async def _serve(registry: Registry) -> None:
    from onyx.server.stdio import serve_stdio
    from onyx.server.tool import make_server

    runner = Runner(DockerBackend(registry.settings.engine), registry.settings)
    runner.warm_up(registry.warm)
    await serve_stdio(make_server(registry, runner), runner)
