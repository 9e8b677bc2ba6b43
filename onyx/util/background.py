"""Work that goes on beside a call: blocking functions, and tasks that nobody awaits."""

import asyncio
import contextvars
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, ParamSpec, TypeVar

from onyx.model import OnyxError
from onyx.util.log import log

P = ParamSpec("P")
T = TypeVar("T")


async def in_thread(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Like `asyncio.to_thread`, but a call that hangs holds up neither other calls nor exit."""
    future: Future[T] = Future()

    def work() -> None:
        try:
            future.set_result(function(*args, **kwargs))
        except BaseException as error:
            future.set_exception(error)

    future.set_running_or_notify_cancel()
    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(future)


class BackgroundTasks:
    """Keeps background tasks alive, and lets their owner wait for them at exit."""

    def __init__(self, *, awaited: bool = False) -> None:
        """A failure is logged, unless they are `awaited` by someone who will see it."""
        self._awaited = awaited
        self._tasks: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        # A fresh context, since a task can outlive the call that it started in.
        task = asyncio.create_task(work, context=contextvars.Context())
        self._tasks.add(task)
        task.add_done_callback(self._on_done)
        return task

    async def finish(self, seconds: float) -> None:
        """Waits for the tasks, and for any that they start, but no longer than `seconds`."""
        deadline = asyncio.get_running_loop().time() + seconds
        while self._tasks and (left := deadline - asyncio.get_running_loop().time()) > 0:
            await asyncio.wait(self._tasks, timeout=left)

    async def cancel(self) -> None:
        for task in self._tasks:
            task.cancel()
        await self.finish(1)

    def _on_done(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        if error and not (self._awaited or isinstance(error, OnyxError)):
            log.error("background work failed", exc_info=error)
