"""Fetches a missing image in the background, for calls that cannot wait long."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from docker import APIClient

from onyx.backends.docker.engine import Engine
from onyx.backends.docker.images.store import ImageMaker, Source, find_image, is_downloaded
from onyx.backends.recipe import prepared_name
from onyx.model import ImageSpec, Route
from onyx.util.background import in_thread
from onyx.util.deadline import Deadline
from onyx.util.downloads import Download, Downloads
from onyx.util.log import log
from onyx.util.units import show_size

_FRESH_SECONDS = 1
_RESERVE = 30  # Packages and a sandbox are still to come.


class OnDemand:
    def __init__(self, engine: Engine, route: Callable[[], Route]) -> None:
        self._engine, self._route = engine, route
        self._present: set[str] = set()
        self._found: dict[str, tuple[float, dict[str, Any] | None]] = {}
        self._downloads = Downloads(_RESERVE)

    def find(
        self, api: APIClient, image: ImageSpec, *, afresh: bool = False
    ) -> dict[str, Any] | None:
        """What the engine says of the image. In a burst of calls it is asked only once."""
        asked_at, found = self._found.get(name := prepared_name(image), (0.0, None))
        if afresh or not found or time.monotonic() - asked_at > _FRESH_SECONDS:
            self._found[name] = time.monotonic(), (found := find_image(api, image))
        (self._present.add if found else self._present.discard)(name)
        return found

    async def has(self, image: ImageSpec) -> bool:
        if (name := prepared_name(image)) in self._present:
            return True
        is_there = partial(is_downloaded, image=image)
        return not self._downloads.under_way(name) and await self._engine.call(is_there)

    async def provide(self, image: ImageSpec, deadline: Deadline) -> None:
        name = prepared_name(image)
        if name in self._present:
            return
        find = partial(find_image, image=image)
        if self._downloads.under_way(name) or not await self._engine.call(find):
            fetch = partial(self._fetch, image)
            await self._downloads.wait(name, f"the {image.label} image", fetch, deadline)
        self._present.add(name)

    async def _fetch(self, image: ImageSpec, download: Download) -> None:
        def report(stage: str, done: int, total: int) -> None:
            amount = f", {show_size(done)} of {show_size(total)}" if total else ""
            download.status = stage + amount

        def fetch() -> None:
            with self._engine.api() as api:
                maker = ImageMaker(Source.from_environment(), self._route, log.warning)
                maker.make(api, image, report)

        await in_thread(fetch)
