"""Lets as many calls run as the engine can bear, and keeps the rest in line.

A job moves out of the calls' places into one of its own, so that long runs hold up no short ones.
"""

import asyncio
import math
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import Context
from dataclasses import dataclass, field

from onyx.backends import Capacity
from onyx.config.schema import Limits, Settings
from onyx.model import Unavailable
from onyx.util.deadline import Deadline

_MEMORY_SHARE = 0.8  # The rest is for the engine, the host and idle sandboxes.
_IDLE_SHARE = 0.1  # Idle sessions have this much even when calls have all of theirs.


@dataclass(eq=False)
class _Ticket:
    caller: str | None
    limits: Limits
    capacity: Capacity
    deadline: Deadline
    admitted: asyncio.Future[None] = field(default_factory=asyncio.Future)
    keeps_place_until: float = math.inf
    """When it will have had a whole `wait` in a call's place."""
    move: asyncio.TimerHandle | None = None


class Scheduler:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._per_caller = settings.engine, settings.http
        self._job_caps, self._wait = settings.jobs, settings.limits.wait or 0
        self._calls = Counter[str | None]()
        self._served: dict[str | None, float] = {}
        self.waiting: list[_Ticket] = []
        self.running: list[_Ticket] = []
        self.jobs: list[_Ticket] = []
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
        ticket = _Ticket(caller, limits, capacity, deadline)
        self.waiting.append(ticket)
        try:
            self._admit()
            if len(self.waiting) > self._settings.queue:
                raise Unavailable(
                    f"Onyx is busy: {self._settings.queue} calls are waiting. Call again shortly."
                )
            await deadline.wait_in_line(ticket.admitted, lambda: self._place(ticket))
            if deadline.is_job:  # It became one while it waited, and may yet be short.
                self._move_later(ticket)
            yield
        finally:
            if ticket.move:
                ticket.move.cancel()
            for tickets in self.waiting, self.running, self.jobs:
                if ticket in tickets:
                    tickets.remove(ticket)
            self._admit()

    def memory_to_spare(self, capacity: Capacity) -> float:
        """What idle sessions may hold, so that every call that is running could reach its cap."""
        promised = sum(each.limits.memory for each in [*self.running, *self.jobs])
        return capacity.memory * _IDLE_SHARE + max(0, room_in(capacity) - promised)

    def make_job(self, deadline: Deadline) -> None:
        """Moves a run that has outlasted its call to a job's place.

        If none is free, even after the run has had a whole `wait` in a call's place, it is stopped.
        """
        deadline.is_job = True
        for ticket in [each for each in self.running if each.deadline is deadline]:
            if not (reason := self._no_room_for_job(ticket)):
                self.running.remove(ticket)
                self.jobs.append(ticket)
                self._admit()
            elif time.monotonic() < ticket.keeps_place_until:
                self._move_later(ticket)
            else:
                deadline.stop(f"it could not go on as a job, since {reason}")

    def _move_later(self, ticket: _Ticket) -> None:
        loop, seconds = asyncio.get_running_loop(), ticket.keeps_place_until - time.monotonic()
        ticket.move = loop.call_later(seconds, self.make_job, ticket.deadline, context=Context())

    def _no_room_for_job(self, ticket: _Ticket) -> str | None:
        most, total = self._job_caps.most, self._job_caps.total
        if sum(each.caller == ticket.caller for each in self.jobs) >= most:
            return f"you have as many running as are allowed ({most})"
        if len(self.jobs) >= total:
            return f"the server has as many running as it allows ({total})"
        # The memory for one more call like it has to stay free.
        if self.jobs and not _in_memory([*self.jobs, ticket, ticket]):
            return "the jobs that are running leave no memory for it"
        return None

    def _place(self, ticket: _Ticket) -> str:
        if ticket.admitted.done():
            return ""
        return f"Waiting for a free sandbox, number {self.waiting.index(ticket) + 1} in line"

    def _admit(self) -> None:
        while (ticket := self._next()) and self._fits(ticket):
            self.waiting.remove(ticket)
            self.running.append(ticket)
            self._served[ticket.caller] = time.monotonic()
            ticket.keeps_place_until = time.monotonic() + self._wait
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
        together = [*self.running, ticket]
        if self._settings.concurrency:
            return len(together) <= self._settings.concurrency
        return len(together) == 1 or (
            sum(each.limits.cpus for each in together) <= ticket.capacity.cpus
            and _in_memory([*self.jobs, *together])
        )


def room_in(capacity: Capacity) -> float:
    """How much of the engine's memory may be promised."""
    return capacity.memory * _MEMORY_SHARE


def _in_memory(tickets: list[_Ticket]) -> bool:
    return sum(each.limits.memory for each in tickets) <= room_in(tickets[-1].capacity)
