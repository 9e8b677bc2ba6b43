"""Threads that stay a moment for more work, since starting one takes longer than a short job."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

_IDLE_SECONDS = 1


class Workers:
    """Unlike an executor's, a thread that hangs holds up neither other work nor exit."""

    def __init__(self) -> None:
        self._jobs = SimpleQueue[tuple[Callable[[], Any], asyncio.Future[Any]]]()
        self._idle = threading.Semaphore(0)

    async def run(self, work: Callable[[], T]) -> T:
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._jobs.put((work, future))
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._serve, daemon=True).start()
        return await future

    def _serve(self) -> None:
        while True:
            try:
                self._do(*self._jobs.get(timeout=_IDLE_SECONDS))
            except Empty:
                if self._idle.acquire(blocking=False):  # Or else a job is counting on this one.
                    return

    def _do(self, work: Callable[[], T], future: asyncio.Future[T]) -> None:
        outcome: Any
        try:
            settle, outcome = future.set_result, work()
        except Exception as error:
            settle, outcome = future.set_exception, error  # type: ignore[assignment]
        self._idle.release()
        with suppress(RuntimeError):  # The loop has closed.
            future.get_loop().call_soon_threadsafe(lambda: future.done() or settle(outcome))
