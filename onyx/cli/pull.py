"""onyx pull and onyx prune"""

import asyncio
from collections import defaultdict
from functools import partial
from typing import Annotated

import typer
from rich.console import Console
from rich.markup import escape
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from onyx.backends.docker.engine import Engine, EngineDown
from onyx.backends.docker.restricted import firewall_for
from onyx.background import in_thread, silently
from onyx.cli.common import chosen, load_registry, one_off_runner
from onyx.errors import OnyxError
from onyx.images import store
from onyx.images.debian import BuilderMissing
from onyx.images.store import Source
from onyx.languages.language import Language
from onyx.languages.registry import Registry

BUILDER_MISSING = 3
"""The exit code on which the Makefile installs mmdebstrap and tries again."""

_AT_ONCE = 3


def pull(
    languages: Annotated[list[str] | None, typer.Argument(help="All, if none is named.")] = None,
    source: Annotated[
        Source,
        typer.Option(envvar="ONYX_IMAGE_SOURCE", help="auto tries the registry, then Debian."),
    ] = Source.AUTO,
) -> None:
    """Get and prepare the languages' images."""
    registry = load_registry()
    wanted = _with_helpers(chosen(registry, languages))
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn()
    with Progress(
        *columns, TimeElapsedColumn(), console=Console(stderr=True), transient=True
    ) as bars:
        try:
            succeeded = asyncio.run(_pull_all(registry, wanted, source, bars))
        except BuilderMissing as error:
            _print(bars, str(error))
            raise typer.Exit(BUILDER_MISSING) from None
    raise typer.Exit(0 if succeeded else 1)


def prune() -> None:
    """Remove the prepared images that no language uses any more."""
    with Engine().api() as api:
        removed = [
            f"Removed {name}" for name in store.prune(api, _with_helpers(list(load_registry())))
        ]
    print("\n".join(removed) or "Nothing is stale.")


def _with_helpers(languages: list[Language]) -> list[Language]:
    restricted = [each for each in languages if each.settings.network == "restricted"]
    return [*languages, *map(firewall_for, restricted[:1])]


async def _pull_all(
    registry: Registry, languages: list[Language], source: Source, bars: Progress
) -> bool:
    engine, slots = Engine(), asyncio.Semaphore(_AT_ONCE)
    same_image = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def provide(language: Language) -> bool:
        try:
            async with same_image[language.image], slots:
                await in_thread(partial(_make_image, engine, language, source, bars))
            if language.packages:
                _print(bars, f"{language.name}: Fetching {', '.join(language.packages)}")
                async with one_off_runner(registry) as runner:
                    await runner.fetch_listed_packages(language, silently)
        except (EngineDown, BuilderMissing):
            raise
        except OnyxError as error:
            _print(bars, f"{language.name}: {error}")
            return False
        _print(bars, f"{language.name}: ready")
        return True

    return all(await asyncio.gather(*map(provide, languages)))


def _make_image(engine: Engine, language: Language, source: Source, bars: Progress) -> None:
    bar, stages = bars.add_task(language.name, total=None), set[str]()

    def report(stage: str, done: int, total: int) -> None:
        if stage not in stages and not bars.console.is_terminal:
            _print(bars, f"{language.name}: {stage}")
        stages.add(stage)
        description = escape(f"{language.name}: {stage}")
        bars.update(bar, description=description, completed=done)
        next(task for task in bars.tasks if task.id == bar).total = total or None

    try:
        with engine.api() as api:
            store.make_image(api, language, source, report, partial(_print, bars))
    finally:
        bars.remove_task(bar)


def _print(bars: Progress, message: str) -> None:
    bars.console.print(message, markup=False, highlight=False, soft_wrap=True)
