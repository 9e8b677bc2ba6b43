"""Downloads that outlast the call that asked for them, and are shared by calls that ask again."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

from onyx.model import Unavailable
from onyx.util.background import BackgroundTasks
from onyx.util.deadline import Deadline

_MOST = 32


@dataclass
class Download:
    what: str
    status: str = "Starting"
    task: asyncio.Task[None] = field(init=False)

    def still_going(self) -> str:
        return (
            f"Onyx is still downloading {self.what} ({self.status}). "
            "That goes on in the background: call again in a minute."
        )


Fetch = Callable[[Download], Coroutine[Any, Any, None]]


class Downloads:
    def __init__(self, reserve: float) -> None:
        """`reserve` is how much of a call's time is kept for what follows the download."""
        self._reserve = reserve
        self._downloads: dict[str, Download] = {}
        self._tasks = BackgroundTasks()

    def under_way(self, key: str) -> bool:
        return key in self._downloads and not self._downloads[key].task.done()

    async def wait(self, key: str, what: str, fetch: Fetch, deadline: Deadline) -> None:
        download = self._downloads.get(key) or self._begin(key, what, fetch)
        async with deadline.limit(download.still_going, self._reserve):
            await deadline.wait(download.task, lambda: download.status)
        self._drop(key, download)
        download.task.result()

    async def close(self) -> None:
        await self._tasks.cancel()

    def _begin(self, key: str, what: str, fetch: Fetch) -> Download:
        if sum(map(self.under_way, self._downloads)) >= _MOST:
            raise Unavailable(f"Onyx is busy with {_MOST} downloads. Call again shortly.")
        download = self._downloads[key] = Download(what)
        download.task = self._tasks.start(fetch(download))

        def expire(task: asyncio.Task[None]) -> None:
            # A failure is kept a while for the call that comes back. The next tries afresh.
            keep = 300 if not task.cancelled() and task.exception() else 0
            task.get_loop().call_later(keep, self._drop, key, download)

        download.task.add_done_callback(expire)
        return download

    def _drop(self, key: str, download: Download) -> None:
        if self._downloads.get(key) is download:
            del self._downloads[key]
