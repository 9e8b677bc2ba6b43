"""Named sandboxes that serve one call after another."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from onyx.background import Progress, watch
from onyx.config.schema import SessionSettings
from onyx.errors import BadRequest, Unavailable
from onyx.files.workspace import Workspace
from onyx.run.request import Request
from onyx.run.result import Result
from onyx.words import some

_REMEMBERED = 256


@dataclass(eq=False)
class Session:
    """What carries over between calls. A call without a name has one that it alone uses."""

    workspace: Workspace | None = None
    packages: dict[str, str] = field(default_factory=dict)
    project: Path | None = None
    calls: int = 0
    loss: str | None = None
    """What the next call is to be told."""
    line: list[asyncio.Future[None]] = field(default_factory=list)
    """The call that is running, then those that wait."""
    expiry: asyncio.TimerHandle | None = None

    def end(self, why: str) -> None:
        if self.workspace:
            self.workspace.sandbox.discard()
            self.workspace = None
            if self.calls:
                self.loss = f"The session's files and variables were lost: {why}."

    def adopt_project(self, project: Path | None) -> None:
        if project and self.workspace and project != self.project:
            start = f"with {self.project}" if self.project else "without a project"
            raise BadRequest(f"This session began {start}. Use another name for this project.")
        self.project = project or self.project

    def adopt_packages(self, packages: dict[str, str], request: Request) -> Request:
        """The request, with a warning if it asks for another version of what may be loaded."""
        changed = [name for name, spec in self.packages.items() if packages[name] != spec]
        self.packages = packages
        if not (changed and self.workspace and self.workspace.sandbox.paused):
            return request
        warning = f"If already imported, {some(changed)} keeps its old version until a new session."
        return replace(request, warnings=(*request.warnings, warning))

    def stamp(self, result: Result) -> None:
        result.session = "resumed" if self.calls and not self.loss else "new"
        result.warnings[:0] = filter(None, [self.loss])
        self.calls, self.loss = self.calls + 1, None


class Sessions:
    def __init__(self, settings: SessionSettings, queue: int) -> None:
        self._settings, self._queue = settings, queue
        self._sessions: dict[tuple[str | None, str | None, str], Session] = {}
        """Longest unused first. Ended ones stay a while, to say why they ended."""

    @asynccontextmanager
    async def turn(self, request: Request, progress: Progress) -> AsyncIterator[Session]:
        if not request.session:
            yield Session()
            return
        if sum(len(each.line[1:]) for each in self._sessions.values()) > self._queue:
            raise Unavailable(f"Onyx is busy: {self._queue} calls are waiting. Call again shortly.")
        key = request.caller, request.session, request.language.name
        session = self._sessions[key] = self._sessions.pop(key, Session())
        if session.expiry:
            session.expiry.cancel()
        session.line.append(place := asyncio.Future[None]())
        try:
            _call_next(session)
            await watch(place, lambda: "Waiting for the session's earlier calls", progress, None)
            yield session
        finally:
            session.line.remove(place)
            _call_next(session)
            if not session.line:
                idle = self._settings.idle
                why = f"it was idle for {idle:g} s"
                session.expiry = asyncio.get_running_loop().call_later(idle, session.end, why)
            self._trim(request.caller)

    def _trim(self, caller: str | None) -> None:
        own = [each for key, each in self._sessions.items() if key[0] == caller]
        for group, most in (
            (own, self._settings.most),
            (self._sessions.values(), self._settings.total),
        ):
            live = [each for each in group if each.workspace]
            resting = [each for each in live if not each.line]
            for session in resting[: max(0, len(live) - most)]:
                session.end(f"at most {most} sessions are kept, and it was the oldest")
        ended = [key for key, each in self._sessions.items() if not (each.workspace or each.line)]
        for key in ended[:-_REMEMBERED]:
            del self._sessions[key]


def _call_next(session: Session) -> None:
    if session.line and not session.line[0].done():
        session.line[0].set_result(None)
