"""Named sandboxes that serve one call after another."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager

from onyx.config.schema import SessionSettings
from onyx.model import DriverRefused, OnyxError, SandboxLost, SessionState, Stopped, Unavailable
from onyx.run.resolve import Earlier
from onyx.run.resolve.needs import Needs
from onyx.run.resolve.plan import Plan
from onyx.sandbox.sandbox import State
from onyx.util.deadline import Deadline
from onyx.workspace.output_dir import OutputFolder
from onyx.workspace.outputs import Outputs
from onyx.workspace.workspace import Workspace

_REMEMBERED = 256


class Session:
    """What carries over between calls. It changes only once a call has reached its sandbox."""

    def __init__(self, idle: float) -> None:
        self.workspace: Workspace | None = None
        self.folder: OutputFolder | None = None
        self.calls = 0
        self.news: list[str] = []
        """What the next call is to be told."""
        self._has_lost_state = False
        self._latest_news: list[str] = []
        self.unreported: list[Outputs] = []
        """What cancelled calls brought back, for the next result."""
        self.line: list[asyncio.Future[None]] = []
        """The call that is running, then those that wait."""
        self._settled = Earlier()
        self._idle = idle
        self._expiry: asyncio.TimerHandle | None = None

    @asynccontextmanager
    async def hold(self, deadline: Deadline) -> AsyncIterator[None]:
        """Waits for the earlier calls. The idle time starts when the last one leaves."""
        if self._expiry:
            self._expiry.cancel()
        self.line.append(place := asyncio.Future[None]())
        try:
            self._call_next()
            await deadline.wait_in_line(place, lambda: "Waiting for the session's earlier calls")
            yield
        finally:
            self.line.remove(place)
            self._call_next()
            if not self.line:
                why = f"it was idle for {self._idle:g} s"
                self._expiry = asyncio.get_running_loop().call_later(self._idle, self.end, why)

    @property
    def earlier(self) -> Earlier:
        return self._settled._replace(workspace=self.workspace)

    def begin_call(self, plan: Plan, workspace: Workspace) -> tuple[SessionState, list[str]]:
        """Gives the state that the call finds, and the news that is now the call's to tell."""
        state: SessionState = "resumed" if self.calls and not self._has_lost_state else "new"
        news, self.news, self._has_lost_state = self.news, [], False
        self.workspace, self._latest_news = workspace, news
        root = plan.project.root if plan.project else None
        self._settled = Earlier(plan.language, root, plan.needs or Needs())
        return state, news

    def tell_next(self, state: SessionState | None, news: list[str], outputs: Outputs) -> None:
        """Takes back what a call would have told, had its result reached its caller."""
        if news is self._latest_news:  # No call has begun since, which would have new variables.
            self._has_lost_state |= state == "new" and bool(news)
        self.news = list(dict.fromkeys(news + self.news))
        self.unreported.append(outputs)

    async def finish_call(self, had_runtime: bool, summary: str) -> None:
        """Keeps the sandbox for the next call, and notes what this one has cost."""
        assert self.workspace
        self.calls, sandbox = self.calls + 1, self.workspace.sandbox
        await sandbox.keep_alive(self._idle)
        if sandbox.state is State.GONE:
            self.end(f"its sandbox ended, and the last verdict was: {summary.removesuffix('.')}")
        elif had_runtime and sandbox.state is not State.PAUSED:
            self._lose(
                "The session's variables were lost, though not its files: its runtime ended. "
                f"The last call's verdict was: {summary}"
            )

    @contextmanager
    def ending_on_failure(self) -> Iterator[None]:
        """Ends the session if a call leaves its sandbox in an unknown state."""
        try:
            yield
        except BaseException as error:
            if not (self.calls and isinstance(error, OnyxError | DriverRefused | Stopped)):
                lost = isinstance(error, SandboxLost)
                self.end(str(error) if lost else "a call in it was cut short")
            raise

    def end(self, why: str) -> None:
        for outputs in self.unreported:
            outputs.drop_contents()
        if self.workspace:
            self.workspace.sandbox.discard()
            self.workspace = None
            if self.calls:
                self._lose(f"The session's files and variables were lost: {why}.")
            else:
                self._settled = Earlier()

    def _lose(self, warning: str) -> None:
        self._has_lost_state = True
        self.news.append(warning)

    def _call_next(self) -> None:
        if self.line and not self.line[0].done():
            self.line[0].set_result(None)


class Sessions:
    def __init__(self, settings: SessionSettings, queue: int) -> None:
        self._settings, self._queue = settings, queue
        self._sessions: dict[tuple[str | None, str, str], Session] = {}
        """Longest unused first. Ended ones stay a while, to say why they ended."""

    @asynccontextmanager
    async def hold(
        self, caller: str | None, name: str | None, language: str, deadline: Deadline
    ) -> AsyncIterator[Session | None]:
        """Gives the call its session, if it names one, once that is free."""
        if not name:
            yield None
            return
        if sum(len(each.line[1:]) for each in self._sessions.values()) > self._queue:
            raise Unavailable(f"Onyx is busy: {self._queue} calls are waiting. Call again shortly.")
        key = caller, name, language
        session = self._sessions[key] = self._sessions.pop(key, Session(self._settings.idle))
        try:
            async with session.hold(deadline):
                yield session
        finally:
            self._trim(caller)

    def _trim(self, caller: str | None) -> None:
        own = [each for key, each in self._sessions.items() if key[0] == caller]
        _end_oldest(own, self._settings.most)
        _end_oldest(self._sessions.values(), self._settings.total)
        ended = [key for key, each in self._sessions.items() if not (each.workspace or each.line)]
        for key in ended[:-_REMEMBERED]:
            del self._sessions[key]


def _end_oldest(sessions: Iterable[Session], most: int) -> None:
    """Ends resting sessions, from the first, until no more than `most` have a sandbox."""
    live = [each for each in sessions if each.workspace]
    resting = [each for each in live if not each.line]
    for session in resting[: max(0, len(live) - most)]:
        session.end(f"at most {most} sessions are kept, and it was the oldest")
