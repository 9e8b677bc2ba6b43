"""Work that goes on beside a call: blocking functions, and tasks that nobody awaits."""

import asyncio
import contextvars
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from onyx.errors import OnyxError
from onyx.log import log

T = TypeVar("T")

Progress = Callable[[str], Awaitable[None]]
"""Tells a waiting caller what is going on."""


async def silently(message: str) -> None:
    """The `Progress` of a caller who does not listen."""


async def in_thread(function: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but a call that hangs holds up neither other calls nor exit."""
    future: Future[T] = Future()

    def work() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    future.set_running_or_notify_cancel()
    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(future)


async def watch(
    work: asyncio.Future[Any], status: Callable[[], str], progress: Progress, patience: float | None
) -> bool:
    """Reports on `work` every second. False if patience ran out first; the work then goes on."""
    try:
        async with asyncio.timeout(patience):
            while not work.done():
                await progress(status())
                await asyncio.wait([work], timeout=1)
    except TimeoutError:
        return False
    return True


class Chores:
    """Keeps background tasks alive, and lets their owner wait for them at exit."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        # A fresh context, since a chore can outlive the call that it started in.
        task = asyncio.create_task(work, context=contextvars.Context())
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return task

    async def finish(self, seconds: float) -> None:
        """Waits for the chores, and for any that they start, but no longer than `seconds`."""
        deadline = asyncio.get_running_loop().time() + seconds
        while self._tasks and (left := deadline - asyncio.get_running_loop().time()) > 0:
            await asyncio.wait(self._tasks, timeout=left)

    async def cancel(self) -> None:
        for task in self._tasks:
            task.cancel()
        await self.finish(1)

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, OnyxError):
            log.error("background work failed", exc_info=error)
