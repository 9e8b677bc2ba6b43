"""Downloads that outlast the call that asked for them, and are shared by calls that ask again."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

from onyx.background import Chores, Progress, watch
from onyx.errors import Unavailable

_MOST = 32


@dataclass
class Download:
    status: str = "Starting"
    task: asyncio.Task[None] = field(init=False)


class Downloads:
    def __init__(self) -> None:
        self._downloads: dict[str, Download] = {}
        self._chores = Chores()

    def under_way(self, key: str) -> bool:
        return key in self._downloads and not self._downloads[key].task.done()

    async def wait(
        self,
        key: str,
        what: str,
        fetch: Callable[[Download], Coroutine[Any, Any, None]],
        progress: Progress,
        patience: float | None,
    ) -> None:
        download = self._downloads.get(key) or self._begin(key, fetch)
        if not await watch(download.task, lambda: download.status, progress, patience):
            raise Unavailable(
                f"Onyx is still downloading {what} ({download.status}). "
                "That goes on in the background: call again in a minute."
            )
        self._forget(key, download)
        download.task.result()

    async def close(self) -> None:
        await self._chores.cancel()

    def _begin(self, key: str, fetch: Callable[[Download], Coroutine[Any, Any, None]]) -> Download:
        if sum(map(self.under_way, self._downloads)) >= _MOST:
            raise Unavailable(f"Onyx is busy with {_MOST} downloads. Call again shortly.")
        download = self._downloads[key] = Download()
        download.task = self._chores.start(fetch(download))

        def expire(task: asyncio.Task[None]) -> None:
            # A failure is kept a while for the call that comes back. The next tries afresh.
            keep = 300 if not task.cancelled() and task.exception() else 0
            task.get_loop().call_later(keep, self._forget, key, download)

        download.task.add_done_callback(expire)
        return download

    def _forget(self, key: str, download: Download) -> None:
        if self._downloads.get(key) is download:
            del self._downloads[key]
