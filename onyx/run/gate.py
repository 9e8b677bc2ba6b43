"""Lets as many calls run as the engine can bear, and keeps the rest in line."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from onyx.backends import Capacity
from onyx.background import Progress, watch
from onyx.config.schema import EngineSettings, Limits
from onyx.errors import Unavailable

_MEMORY_SHARE = 0.8  # The rest is for the engine, the host and idle sandboxes.


@dataclass(eq=False)
class _Ticket:
    limits: Limits
    capacity: Capacity
    admitted: asyncio.Future[None] = field(default_factory=asyncio.Future)


class Gate:
    def __init__(self, settings: EngineSettings) -> None:
        self._settings = settings
        self._waiting: list[_Ticket] = []
        self._running: list[_Ticket] = []
        self.quiet = asyncio.Event()
        """Set while no call is running."""
        self.quiet.set()

    @asynccontextmanager
    async def turn(
        self, limits: Limits, capacity: Capacity, progress: Progress
    ) -> AsyncIterator[None]:
        ticket = _Ticket(limits, capacity)
        self._waiting.append(ticket)
        try:
            self._admit()
            if len(self._waiting) > self._settings.queue:
                raise Unavailable(
                    f"Onyx is busy: {self._settings.queue} calls are waiting. Call again shortly."
                )
            await watch(ticket.admitted, lambda: self._place(ticket), progress, None)
            yield
        finally:
            (self._running if ticket.admitted.done() else self._waiting).remove(ticket)
            self._admit()

    def _place(self, ticket: _Ticket) -> str:
        return f"Waiting for a free sandbox, number {self._waiting.index(ticket) + 1} in line"

    def _admit(self) -> None:
        while self._waiting and self._fits(self._waiting[0]):
            self._running.append(self._waiting.pop(0))
            self._running[-1].admitted.set_result(None)
        if self._running:
            self.quiet.clear()
        else:
            self.quiet.set()

    def _fits(self, ticket: _Ticket) -> bool:
        together = [each.limits for each in (*self._running, ticket)]
        if self._settings.concurrency:
            return len(together) <= self._settings.concurrency
        return len(together) == 1 or (
            sum(limits.cpus for limits in together) <= ticket.capacity.cpus
            and sum(limits.memory for limits in together) <= ticket.capacity.memory * _MEMORY_SHARE
        )
