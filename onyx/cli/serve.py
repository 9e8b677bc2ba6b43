"""onyx serve"""

import asyncio
import logging
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from onyx.backends.choose import backend_for
from onyx.cli.common import OutputDir, file_flags
from onyx.errors import ConfigError, needs_extra
from onyx.languages.registry import Registry
from onyx.log import configure_logs, log
from onyx.run.runner import Runner


class BackendName(StrEnum):
    DOCKER = "docker"
    KUBERNETES = "kubernetes"


def serve(
    project_root: Annotated[
        list[Path] | None, typer.Option(help="Let calls work on copies of folders under this one.")
    ] = None,
    output_dir: OutputDir = None,
    http: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Serve HTTP at /mcp.")
    ] = None,
    no_auth: Annotated[bool, typer.Option("--no-auth", help="Serve HTTP to anyone.")] = False,
    backend: Annotated[BackendName | None, typer.Option(help="What starts the sandboxes.")] = None,
) -> None:
    """Serve the run_code tool over MCP, by default on stdin and stdout."""
    configure_logs(logging.INFO)
    flags = file_flags(project_root, output_dir)
    registry = Registry(flags=flags | ({"engine": {"backend": backend.value}} if backend else {}))
    if http:
        registry.settings = registry.settings.over_http()
        if flags["files"] and not registry.settings.http.host_files:
            log.warning(
                "the host's files stay off over HTTP without host_files = true under [http]"
            )
    elif no_auth:
        raise ConfigError("--no-auth goes with --http.")
    for problem in registry.problems:
        log.warning("language skipped", problem=problem)
    for root in registry.settings.files.project_roots:
        if not root.is_dir():
            log.warning("project root is not a directory", root=str(root))
    asyncio.run(_on_http(registry, http, no_auth) if http else _on_stdio(registry))


async def _on_stdio(registry: Registry) -> None:
    from onyx.server.stdio import serve_stdio
    from onyx.server.tool import make_server

    runner = _runner(registry)
    await serve_stdio(make_server(registry, runner), runner)


async def _on_http(registry: Registry, address: str, no_auth: bool) -> None:
    with needs_extra("http"):
        from onyx.server.http.auth import Authenticator
        from onyx.server.http.serve import listen, serve_http
    from onyx.server.tool import make_server

    auth = None if no_auth else Authenticator(registry.settings.http)
    listener, runner = listen(address), _runner(registry)
    await serve_http(make_server(registry, runner), registry, runner, listener, auth)


def _runner(registry: Registry) -> Runner:
    runner = Runner(backend_for(registry), registry.settings)
    runner.warm_up(registry.warm)
    return runner
