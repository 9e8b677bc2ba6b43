"""onyx doctor"""

import asyncio
from typing import Annotated

import typer

from onyx.cli.common import chosen, one_off_runner
from onyx.doctor.checks import examine
from onyx.languages.registry import Registry

_COLOURS = {"ok": "green", "note": "yellow", "FAILED": "red"}


def doctor(
    languages: Annotated[list[str] | None, typer.Argument(help="All, if none is named.")] = None,
) -> None:
    """Check the engine, each language and each protection."""
    if not asyncio.run(_print_findings(Registry(), languages)):
        raise typer.Exit(1)


async def _print_findings(registry: Registry, names: list[str] | None) -> bool:
    healthy = True
    async with one_off_runner(registry) as runner:
        async for finding in examine(registry, chosen(registry, names), runner):
            state = typer.style(f"{finding.state:8}", fg=_COLOURS[finding.state])
            typer.echo(f"{finding.subject:19} {state}{finding.detail}")
            healthy &= finding.state != "FAILED"
    return healthy
