"""An event loop on a thread of its own."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from onyx.model import Unavailable
from onyx.util.background import BackgroundTasks

T = TypeVar("T")


class LoopThread:
    def __init__(self, begin: Callable[[], None], end: Callable[[], Awaitable[None]]) -> None:
        """Starts the thread. `begin` is the first thing that the loop runs, and `end` the last."""
        self._loop, self._pid = asyncio.new_event_loop(), os.getpid()
        self._submitted = BackgroundTasks(awaited=True)
        self._stopping, self._stopped = asyncio.Event(), False
        self._lock = threading.RLock()  # The garbage collector may call `stop` at any point.
        self._thread = threading.Thread(target=self._run, args=[begin, end], daemon=True)
        self._thread.start()

    def submit(self, work: Callable[[], Coroutine[Any, Any, T]]) -> Future[T]:
        """Runs `work` on the loop. Cancelling the future cancels it."""

        async def tracked() -> T:
            try:
                return await self._submitted.start(work())
            except asyncio.CancelledError:
                if self._stopped:
                    raise Unavailable("Onyx has been closed.") from None
                raise
            finally:
                # A caller that has gone never looks at the outcome, and asyncio would say so.
                if task := asyncio.current_task():
                    task.add_done_callback(lambda done: done.cancelled() or done.exception())

        if os.getpid() != self._pid:
            raise Unavailable("This Onyx was made before a fork. Make one in each process.")
        with self._lock:
            if self._stopped:
                raise Unavailable("Onyx has been closed.")
            return asyncio.run_coroutine_threadsafe(tracked(), self._loop)

    def stop(self) -> None:
        """Has the loop run `end`, and waits for the thread."""
        if os.getpid() != self._pid:
            return
        with self._lock:
            if not self._stopped:
                self._stopped = True
                self._loop.call_soon_threadsafe(self._stopping.set)
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def _run(self, begin: Callable[[], None], end: Callable[[], Awaitable[None]]) -> None:
        async def serve() -> None:
            begin()
            await self._stopping.wait()
            await end()
            await self._submitted.finish(5)
            await asyncio.sleep(0.01)  # Their outcomes are still on the way to their futures.

        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(serve())
