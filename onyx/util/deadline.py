"""One limit for all that a call waits for before its code can run."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from onyx.model import Unavailable


class Deadline:
    """Limits a call's waits together, since separate limits would outlast a client's patience."""

    def __init__(self, seconds: float = math.inf) -> None:
        self._at = time.monotonic() + seconds
        self.waiting_for: Callable[[], str] = str
        """Says what the call is waiting for just now, or nothing."""

    @asynccontextmanager
    async def limit(self, late: Callable[[], str], reserve: float = 0) -> AsyncIterator[None]:
        """Cancels the block `reserve` seconds before the deadline, and raises what `late` says."""
        left = self._at - reserve - time.monotonic()
        try:
            async with asyncio.timeout(left if math.isfinite(left) else None):
                yield
        except TimeoutError:
            raise Unavailable(late()) from None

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
        await self.wait(turn, describe)
        self._at += time.monotonic() - began
