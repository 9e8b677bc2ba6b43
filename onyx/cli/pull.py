"""onyx pull"""

import asyncio
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Annotated

import typer
from rich.console import Console
from rich.markup import escape
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from onyx.api.service import Service
from onyx.backends.docker.engine import Engine, EngineDown
from onyx.backends.docker.images.debian import BuilderMissing
from onyx.backends.docker.images.registry import RegistryUnreachable
from onyx.backends.docker.images.store import ImageMaker, Source, is_downloaded
from onyx.backends.docker.restricted import FIREWALL
from onyx.cli.common import Languages, chosen, load_catalog, say
from onyx.languages.catalog import Catalog
from onyx.languages.language import Language
from onyx.model import ImageSpec, OnyxError
from onyx.util.background import in_thread

BUILDER_MISSING = 3
"""The exit code on which the Makefile installs mmdebstrap and tries again."""

_AT_ONCE = 3


def pull(
    languages: Languages = None,
    source: Annotated[
        Source,
        typer.Option(envvar="ONYX_IMAGE_SOURCE", help="auto tries the registry, then Debian."),
    ] = Source.AUTO,
) -> None:
    """Get and prepare the languages' images."""
    catalog = load_catalog()
    try:
        succeeded = _pull(catalog, chosen(catalog, languages), source)
    except BuilderMissing as error:
        print(error, file=sys.stderr)
        raise typer.Exit(BUILDER_MISSING) from None
    raise typer.Exit(0 if succeeded else 1)


def get_first_image() -> None:
    """Gets the usual language's image if that can be done now, or says what is in the way."""
    catalog = load_catalog()
    try:
        if catalog.settings.engine.backend == "docker":
            with Engine().api() as api:
                api.ping()
                usual = catalog.find(catalog.usual)
                if usual.interim and not is_downloaded(api, usual.image):
                    usual = usual.interim  # The server gets the rest while it serves.
            if not _pull(catalog, [usual], Source.from_environment()):
                say("The first call will try again.")
    except OnyxError as error:
        say(str(error).replace("call again", "Onyx will get its images on first use"))


def _pull(catalog: Catalog, languages: Iterable[Language], source: Source) -> bool:
    name = TextColumn("{task.description}")
    columns = name, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bars:
        return asyncio.run(_pull_all(catalog, images_of(languages), source, bars))


def images_of(languages: Iterable[Language]) -> dict[ImageSpec, Language | None]:
    """The images that these languages need, each with its language if it has one."""
    own = {language.image: language for language in languages}
    restricted = any(language.settings.network == "restricted" for language in own.values())
    return {**own, FIREWALL: None} if restricted else {**own}


async def _pull_all(
    catalog: Catalog, images: Mapping[ImageSpec, Language | None], source: Source, bars: Progress
) -> bool:
    engine, slots = Engine(), asyncio.Semaphore(_AT_ONCE)
    same_image = defaultdict[str, asyncio.Lock](asyncio.Lock)
    maker, silent = ImageMaker(source, catalog.route_for_extras, partial(_print, bars)), set[str]()

    async def provide(image: ImageSpec, language: Language | None) -> bool:
        try:
            async with same_image[image.base], slots:
                await in_thread(_make_image, engine, image, maker, bars)
            # A cluster has its own cache, and does not have the image yet.
            if language and language.packages and catalog.settings.engine.backend == "docker":
                _print(bars, f"{image.label}: Fetching {', '.join(language.packages)}")
                async with Service(catalog) as service:
                    await service.fetch_listed_packages(language)
        except (EngineDown, BuilderMissing):
            raise
        except RegistryUnreachable as error:
            _print(bars, f"{image.label}: {'not pulled' if error.host in silent else error}")
            silent.add(error.host)
            return False
        except OnyxError as error:
            _print(bars, f"{image.label}: {error}")
            return False
        _print(bars, f"{image.label}: ready")
        return True

    return all(await asyncio.gather(*map(provide, images, images.values())))


def _make_image(engine: Engine, image: ImageSpec, maker: ImageMaker, bars: Progress) -> None:
    bar, stages = bars.add_task(image.label, total=None), set[str]()

    def report(stage: str, done: int, total: int) -> None:
        label = f"{image.label}: {stage}"
        if stage not in stages and not bars.console.is_terminal:
            _print(bars, label)
        stages.add(stage)
        bars.update(bar, description=escape(label), completed=done)
        next(task for task in bars.tasks if task.id == bar).total = total or None

    try:
        with engine.api() as api:
            maker.make(api, image, report)
    finally:
        bars.remove_task(bar)


def _print(bars: Progress, message: str) -> None:
    bars.console.print(message, markup=False, highlight=False, soft_wrap=True)
