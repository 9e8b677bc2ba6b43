"""onyx doctor"""

import asyncio

import typer

from onyx.api.service import Service
from onyx.cli.common import ONE_CALL, Languages, chosen, load_catalog
from onyx.doctor.checks import examine
from onyx.languages.catalog import Catalog

_COLOURS = {"ok": "green", "note": "yellow", "FAILED": "red"}


def doctor(languages: Languages = None) -> None:
    """Check the engine, each language and each protection."""
    catalog = load_catalog(ONE_CALL, report=lambda _: None)  # Problems are findings here.
    if not asyncio.run(_print_findings(catalog, languages)):
        raise typer.Exit(1)


async def _print_findings(catalog: Catalog, names: list[str] | None) -> bool:
    healthy = True
    async with Service(catalog) as service:
        async for finding in examine(service, chosen(catalog, names)):
            state = typer.style(f"{finding.state:8}", fg=_COLOURS[finding.state])
            typer.echo(f"{finding.subject:19} {state}{finding.detail}")
            healthy &= finding.state != "FAILED"
    return healthy
