"""onyx serve"""

import asyncio
import logging
from pathlib import Path
from typing import Annotated

import typer

from onyx.api.service import Service
from onyx.cli.common import OutputDir, file_flags, load_catalog
from onyx.config.schema import BackendName
from onyx.model import ConfigError, needs_extra
from onyx.server.allocator import importing, limit_freed_memory
from onyx.util.log import log, log_to_stderr


def serve(
    project_root: Annotated[
        list[Path] | None, typer.Option(help="Let calls copy in files and folders under this one.")
    ] = None,
    folder: Annotated[
        list[Path] | None, typer.Option(help="A root to add to those that images.toml has.")
    ] = None,
    output_dir: OutputDir = None,
    http: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Serve HTTP at /mcp.")
    ] = None,
    no_auth: Annotated[bool, typer.Option("--no-auth", help="Serve HTTP to anyone.")] = False,
    wait: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS", min=0.1, help="Answer within this time. A longer run becomes a job."
        ),
    ] = None,
    text_only: Annotated[
        bool,
        typer.Option("--text-only", help="Send no structured content, only text and pictures."),
    ] = False,
    backend: Annotated[BackendName | None, typer.Option(help="What starts the sandboxes.")] = None,
) -> None:
    """Serve the run_code tool over MCP, by default on stdin and stdout."""
    log_to_stderr(logging.INFO)
    limit_freed_memory()
    flags = file_flags(project_root, output_dir)
    if backend:
        flags["engine"] = {"backend": backend}
    if wait:
        flags["limits"] = {"wait": wait}
    with importing():
        catalog = load_catalog(flags, lambda fault: log.warning("language skipped", problem=fault))
    if folder:
        catalog.settings = catalog.settings.with_roots(e.expanduser().absolute() for e in folder)
    if http:
        catalog.settings = catalog.settings.over_http()
        if (flags["files"] or folder) and not catalog.settings.http.host_files:
            log.warning(
                "the host's files stay off over HTTP without host_files = true under [http]"
            )
    elif no_auth:
        raise ConfigError("--no-auth goes with --http.")
    for root in catalog.settings.files.project_roots:
        if not root.is_dir():
            log.warning("project root is not a directory", root=str(root))
    if http:
        with needs_extra("http"), importing():
            from onyx.server.http.serve import serve_http
        asyncio.run(serve_http(Service(catalog), http, no_auth, text_only))
    else:
        with importing():
            from onyx.server.stdio import serve_stdio
        asyncio.run(serve_stdio(Service(catalog), text_only))
