"""Sessions by name, and which of them give up their sandboxes."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from onyx.config.schema import SessionSettings
from onyx.model import Unavailable
from onyx.run.sessions.handles import Handles
from onyx.run.sessions.kept import Kept
from onyx.run.sessions.session import Session
from onyx.run.sessions.store import Store
from onyx.util.deadline import Deadline

_REMEMBERED = 256


class Sessions:
    def __init__(self, settings: SessionSettings, queue: int, store: Store) -> None:
        self._settings, self._queue, self._store = settings, queue, store
        self._sessions: dict[tuple[str | None, str], Session] = {}
        """Longest unused first. Ended ones stay a while, to say why they ended."""
        self.handles = Handles(settings.idle)

    @asynccontextmanager
    async def hold(
        self, caller: str | None, name: str | None, deadline: Deadline
    ) -> AsyncIterator[Session | None]:
        """Gives the call its session, if it names one, once that is free."""
        if not name:
            yield None
            return
        if sum(len(each.line[1:]) for each in self._sessions.values()) > self._queue:
            raise Unavailable(f"Onyx is busy: {self._queue} calls are waiting. Call again shortly.")
        if not (session := self._sessions.get((caller, name))):
            kept = Kept(self._store, caller, name) if self._settings.keep else None
            session = self._sessions[caller, name] = Session(self._settings.idle, kept)
        try:
            async with session.hold(deadline):
                yield session
        finally:
            self._sessions[caller, name] = self._sessions.pop((caller, name))
            self._trim(caller)

    def keep_within(self, memory: float) -> None:
        """Ends idle sessions, from the longest idle, until the rest hold no more than this."""
        idle = [each for each in self._sessions.values() if not each.line]
        held = sum(each.computer.memory for each in idle) + self.handles.memory
        for session in idle:
            if held > memory and session.computer.places:
                held -= session.computer.memory
                session.end(
                    "the engine's memory was needed for a call, and it was the longest idle"
                )

    def end_longest_idle(self) -> bool:
        """Makes room in a cluster that is full. Says whether there was a session to end."""
        for session in self._sessions.values():
            if session.computer.places and not session.line:
                session.end("the cluster was full, and it was the longest idle")
                return True
        return False

    def _trim(self, caller: str | None) -> None:
        own = [each for key, each in self._sessions.items() if key[0] == caller]
        _end_oldest(own, self._settings.most)
        _end_oldest(self._sessions.values(), self._settings.total)
        ended = [k for k, each in self._sessions.items() if not (each.computer.places or each.line)]
        for key in ended[:-_REMEMBERED]:
            del self._sessions[key]


def _end_oldest(sessions: Iterable[Session], most: int) -> None:
    """Ends idle sessions, from the first, until no more than `most` have a sandbox."""
    live = [each for each in sessions if each.computer.places]
    idle = [each for each in live if not each.line]
    for session in idle[: max(0, len(live) - most)]:
        session.end(f"at most {most} sessions have a sandbox, and it was the oldest")
