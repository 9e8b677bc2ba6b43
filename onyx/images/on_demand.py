"""Fetches a missing image in the background, for calls that cannot wait long."""

import asyncio
import threading
from dataclasses import dataclass, field

from onyx.backends.docker.engine import Engine
from onyx.background import Chores, Progress, in_thread, watch
from onyx.errors import Unavailable
from onyx.images.store import Source, find_image, make_image
from onyx.languages.language import Language
from onyx.log import log
from onyx.units import show_size

# Clients give up after about 60 s, and the program is still to be compiled and run.
PATIENCE = 20


@dataclass
class _Download:
    status: str = "Starting"
    task: asyncio.Task[None] = field(init=False)

    def report(self, stage: str, done: int, total: int) -> None:
        self.status = f"{stage}, {show_size(done)} of {show_size(total)}" if total else stage


class OnDemand:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._present: set[str] = set()
        self._downloads: dict[str, _Download] = {}
        self._locks: dict[str, threading.Lock] = {}
        self._chores = Chores()

    def forget(self, language: Language) -> None:
        self._present.discard(language.name)

    async def provide(self, language: Language, progress: Progress) -> None:
        name = language.name
        if name in self._present:
            return
        download = self._downloads.get(name)
        if not download or download.task.done():
            if await self._engine.call(lambda api: find_image(api, language)):
                self._downloads.pop(name, None)
                self._present.add(name)
                return
            download = self._downloads.get(name) or self._begin(language)
        if not await watch(download.task, lambda: download.status, progress, PATIENCE):
            raise Unavailable(
                f"The {name} image is still downloading ({download.status}). "
                "That goes on in the background: call again in a minute."
            )
        # A failure is kept until a call has heard of it. The next one then tries afresh.
        self._downloads.pop(name, None)
        download.task.result()

    def _begin(self, language: Language) -> _Download:
        download = self._downloads[language.name] = _Download()
        one_build = self._locks.setdefault(language.image, threading.Lock())

        def fetch() -> None:
            with one_build, self._engine.api() as api:
                make_image(api, language, Source.from_environment(), download.report, log.warning)

        download.task = self._chores.start(in_thread(fetch))
        return download
