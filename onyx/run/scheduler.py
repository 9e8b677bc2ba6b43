"""Lets as many calls run as the engine can bear, and keeps the rest in line."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field

from onyx.backends import Capacity
from onyx.config.schema import Limits, Settings
from onyx.model import Unavailable
from onyx.util.deadline import Deadline

_MEMORY_SHARE = 0.8  # The rest is for the engine, the host and idle sandboxes.


@dataclass(eq=False)
class _Ticket:
    caller: str | None
    limits: Limits
    capacity: Capacity
    admitted: asyncio.Future[None] = field(default_factory=asyncio.Future)


class Scheduler:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._per_caller = settings.engine, settings.http
        self._calls = Counter[str | None]()
        self._served: dict[str | None, float] = {}
        self.waiting: list[_Ticket] = []
        self.running: list[_Ticket] = []
        self.quiet = asyncio.Event()
        """Set while no call is running."""
        self.quiet.set()

    @contextmanager
    def counting(self, caller: str | None) -> Iterator[None]:
        """Caps a remote caller's calls in flight, whatever each of them is waiting for."""
        most = self._per_caller.running + self._per_caller.waiting
        if caller and self._calls[caller] >= most:
            raise Unavailable(
                f"Onyx is busy with {most} calls of yours. Call again when some have ended."
            )
        self._calls[caller] += 1
        try:
            yield
        finally:
            self._calls -= Counter([caller])
            if caller not in self._calls:
                self._served.pop(caller, None)

    @asynccontextmanager
    async def turn(
        self, caller: str | None, limits: Limits, capacity: Capacity, deadline: Deadline
    ) -> AsyncIterator[None]:
        ticket = _Ticket(caller, limits, capacity)
        self.waiting.append(ticket)
        try:
            self._admit()
            if len(self.waiting) > self._settings.queue:
                raise Unavailable(
                    f"Onyx is busy: {self._settings.queue} calls are waiting. Call again shortly."
                )
            await deadline.wait_in_line(ticket.admitted, lambda: self._place(ticket))
            yield
        finally:
            (self.running if ticket.admitted.done() else self.waiting).remove(ticket)
            self._admit()

    def _place(self, ticket: _Ticket) -> str:
        if ticket.admitted.done():
            return ""
        return f"Waiting for a free sandbox, number {self.waiting.index(ticket) + 1} in line"

    def _admit(self) -> None:
        while (ticket := self._next()) and self._fits(ticket):
            self.waiting.remove(ticket)
            self.running.append(ticket)
            self._served[ticket.caller] = time.monotonic()
            ticket.admitted.set_result(None)
        if self.running:
            self.quiet.clear()
        else:
            self.quiet.set()

    def _next(self) -> _Ticket | None:
        """The first call of whoever has fewest running, and then was served longest ago."""
        running = Counter(ticket.caller for ticket in self.running)
        most = self._per_caller.running
        allowed = [each for each in self.waiting if not each.caller or running[each.caller] < most]
        allowed.sort(key=lambda each: (running[each.caller], self._served.get(each.caller, 0)))
        return allowed[0] if allowed else None

    def _fits(self, ticket: _Ticket) -> bool:
        together = [each.limits for each in (*self.running, ticket)]
        if self._settings.concurrency:
            return len(together) <= self._settings.concurrency
        return len(together) == 1 or (
            sum(limits.cpus for limits in together) <= ticket.capacity.cpus
            and sum(limits.memory for limits in together) <= ticket.capacity.memory * _MEMORY_SHARE
        )
