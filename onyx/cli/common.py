"""What several commands share."""

import sys
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated

import typer

from onyx.backends.choose import backend_for
from onyx.config.load import Tables
from onyx.languages.language import Language
from onyx.languages.registry import Registry
from onyx.run.runner import Runner

OutputDir = Annotated[Path | None, typer.Option(help="Save each run's files in a folder here.")]


async def say_progress(message: str) -> None:
    say(message)


def say(message: str) -> None:
    print(f"onyx: {message}", file=sys.stderr)


def file_flags(roots: Iterable[Path] | None, output_dir: Path | None) -> Tables:
    """--project-root and --output-dir, as the settings that they stand for."""
    flags = {
        "project_roots": [root.expanduser().absolute() for root in roots or ()],
        "output_dir": output_dir and output_dir.expanduser().absolute(),
    }
    return {"files": {key: value for key, value in flags.items() if value}}


def load_registry(flags: Tables | None = None) -> Registry:
    registry = Registry(flags=flags)
    for problem in registry.problems:
        say(f"skipped {problem}")
    return registry


def chosen(registry: Registry, names: Iterable[str] | None) -> list[Language]:
    """The languages named, or else all."""
    return [registry.find(name) for name in names] if names else list(registry)


@asynccontextmanager
async def one_off_runner(registry: Registry) -> AsyncIterator[Runner]:
    """A runner with no pool, since no further call is coming."""
    settings = registry.settings
    no_pool = settings.model_copy(update={"pool": settings.pool.model_copy(update={"size": 0})})
    runner = Runner(backend_for(registry), no_pool)
    try:
        yield runner
    finally:
        await runner.close()
