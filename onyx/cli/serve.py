"""onyx serve"""

import asyncio
import logging
from importlib.metadata import version
from typing import Annotated

import typer

from onyx.backends.docker.backend import DockerBackend
from onyx.cli.common import OutputDir, ProjectRoots, file_flags
from onyx.languages.registry import Registry
from onyx.log import configure_logs, log
from onyx.run.runner import Runner


def default(
    context: typer.Context,
    project_root: ProjectRoots = None,
    output_dir: OutputDir = None,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Runs model-written code in throw-away containers. With no command, it serves."""
    if show_version:
        print(version("onyx-mcp"))
        raise typer.Exit
    if not context.invoked_subcommand:
        serve(project_root, output_dir)
    elif project_root or output_dir:
        raise typer.BadParameter(f"options go after `{context.invoked_subcommand}`")


def serve(project_root: ProjectRoots = None, output_dir: OutputDir = None) -> None:
    """Serve the run_code tool over MCP, on stdin and stdout."""
    configure_logs(logging.INFO)
    registry = Registry(flags=file_flags(project_root, output_dir))
    for problem in registry.problems:
        log.warning("language skipped", problem=problem)
    for root in registry.settings.files.project_roots:
        if not root.is_dir():
            log.warning("project root is not a directory", root=str(root))
    asyncio.run(_serve(registry))


async def _serve(registry: Registry) -> None:
    from onyx.server.stdio import serve_stdio
    from onyx.server.tool import make_server

    runner = Runner(DockerBackend(registry.settings.engine), registry.settings)
    runner.warm_up(registry.warm)
    await serve_stdio(make_server(registry, runner), runner)
