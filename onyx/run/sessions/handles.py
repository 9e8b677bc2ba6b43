"""Sessions that have no name: a library's caller holds each, and none ends until it is closed.

So their memory is shared out ahead of time. A call waits until it could reach its cap.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from onyx.model import Unavailable
from onyx.run.sessions.session import Session
from onyx.util.deadline import Deadline
from onyx.util.log import log

_PATIENCE = 30


class Handles:
    def __init__(self, idle: float) -> None:
        self._idle = idle
        self._promised: dict[Session, int] = {}
        """For each one that is open, the cap of its running call, or else 0."""
        self._favoured: Session | None = None
        """It has the memory that is kept back, so that one can always go on and then close."""
        self._waiting: list[asyncio.Future[None]] = []

    @property
    def memory(self) -> int:
        """What those with no running call hold."""
        return sum(each.computer.memory for each, cap in self._promised.items() if not cap)

    def open(self) -> Session:
        session = Session(self._idle, None, expires=False)
        self._promised[session] = 0
        return session

    def check(self, session: Session) -> None:
        if session not in self._promised:
            raise Unavailable("This session has been closed.")

    def close(self, session: Session) -> None:
        self._promised.pop(session, None)
        if self._favoured is session:
            self._favoured = None
        session.end("it was closed")
        self._announce()

    @asynccontextmanager
    async def promise(
        self, session: Session, cap: int, room: float, deadline: Deadline
    ) -> AsyncIterator[None]:
        """Waits until `room` can spare the session `cap`, and keeps that during the block."""
        cap = min(cap, int(room / 2))  # Or else a small engine could hold only one.
        while not self._may_go_on(session, cap, room):
            await self._wait(deadline)
        self._promised[session] = cap
        try:
            yield
        finally:
            if session in self._promised:
                self._promised[session] = 0
                self._announce()
            else:  # It was closed while it was getting a sandbox.
                session.end("it was closed")

    def _may_go_on(self, session: Session, cap: int, room: float) -> bool:
        self.check(session)
        others = {each: n for each, n in self._promised.items() if each is not session}
        taken = sum(max(promised, each.computer.memory) for each, promised in others.items())
        if session is self._favoured or taken + cap + min(cap, room / 4) <= room:
            return True
        if not (self._favoured or any(others.values())):  # No call's end will make room.
            self._favoured = session
        return session is self._favoured

    async def _wait(self, deadline: Deadline) -> None:
        said = "Waiting for the engine's memory, which other open sessions hold"
        self._waiting.append(change := asyncio.Future[None]())
        warning = asyncio.get_running_loop().call_later(_PATIENCE, log.warning, said)
        try:
            await deadline.wait_in_line(change, lambda: said)
        finally:
            warning.cancel()

    def _announce(self) -> None:
        while self._waiting:
            self._waiting.pop(0).set_result(None)
