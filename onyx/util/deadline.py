"""One limit for all that a call waits for before its code can run, and a way to end it early."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from onyx.model import Stopped, Unavailable


class Late(Unavailable):
    """The call gave up waiting for something that goes on."""


class Deadline:
    """Limits a call's waits together, since separate limits would outlast a client's patience."""

    def __init__(self, seconds: float = math.inf) -> None:
        self._at = time.monotonic() + seconds
        self._timers: set[asyncio.Timeout] = set()
        self.waiting_for: Callable[[], str] = str
        """Says what the call is waiting for just now, or nothing."""
        self.stop_reason = ""
        """Why the call is to end early, if it is."""
        self.is_job = False
        """Whether the call has been answered, and its run goes on."""

    def stop(self, reason: str) -> None:
        """Ends any wait with `Stopped`. Unlike a cancellation, it cuts no other work short."""
        if not self.stop_reason:
            self.stop_reason = reason
            for timer in self._timers:
                if not timer.expired():
                    timer.reschedule(0)

    def renew(self, seconds: float) -> None:
        """Allows this much time from now on, for work that follows a run of any length."""
        self._at = time.monotonic() + seconds

    def is_stopped(self) -> bool:
        return bool(self.stop_reason)

    def raise_if_stopped(self) -> None:
        if self.stop_reason:
            raise Stopped

    @asynccontextmanager
    async def limit(self, late: Callable[[], str], reserve: float = 0) -> AsyncIterator[None]:
        """Cancels the block `reserve` seconds before the deadline, and raises what `late` says."""
        try:
            async with self._stoppable(self._at - reserve - time.monotonic()):
                yield
        except TimeoutError:
            raise Late(late()) from None

    async def wait(self, work: asyncio.Future[None], describe: Callable[[], str]) -> None:
        """Waits for `work`, which goes on if the caller gives up."""
        self.waiting_for = describe
        try:
            if not work.done():
                await asyncio.wait([work])
        finally:
            self.waiting_for = str

    async def wait_in_line(self, turn: asyncio.Future[None], describe: Callable[[], str]) -> None:
        """Waits behind other calls. That does not count, since calling again would not help."""
        began = time.monotonic()
        async with self._stoppable(math.inf):
            await self.wait(turn, describe)
        self._at += time.monotonic() - began

    @asynccontextmanager
    async def _stoppable(self, seconds: float) -> AsyncIterator[None]:
        self.raise_if_stopped()
        timer = asyncio.timeout(seconds if math.isfinite(seconds) else None)
        try:
            async with timer:
                self._timers.add(timer)
                yield
        except TimeoutError:
            self.raise_if_stopped()
            raise
        finally:
            self._timers.discard(timer)
