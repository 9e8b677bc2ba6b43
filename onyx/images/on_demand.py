"""Fetches a missing image in the background, for calls that cannot wait long."""

import threading
from functools import partial

from onyx.backends.docker.engine import Engine
from onyx.background import Progress, in_thread
from onyx.downloads import Download, Downloads
from onyx.images.store import Source, find_image, make_image
from onyx.languages.language import Language
from onyx.log import log
from onyx.units import show_size

# Clients give up after about 60 s, and the program is still to be compiled and run.
PATIENCE = 20


class OnDemand:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._present: set[str] = set()
        self._downloads = Downloads()
        self._locks: dict[str, threading.Lock] = {}

    def forget(self, language: Language) -> None:
        self._present.discard(language.name)

    async def provide(self, language: Language, progress: Progress) -> None:
        name = language.name
        if name in self._present:
            return
        find = partial(find_image, language=language)
        if self._downloads.under_way(name) or not await self._engine.call(find):
            fetch = partial(self._fetch, language)
            await self._downloads.wait(name, f"the {name} image", fetch, progress, PATIENCE)
        self._present.add(name)

    async def _fetch(self, language: Language, download: Download) -> None:
        one_build = self._locks.setdefault(language.image, threading.Lock())

        def report(stage: str, done: int, total: int) -> None:
            download.status = (
                f"{stage}, {show_size(done)} of {show_size(total)}" if total else stage
            )

        def fetch() -> None:
            with one_build, self._engine.api() as api:
                make_image(api, language, Source.from_environment(), report, log.warning)

        await in_thread(fetch)
