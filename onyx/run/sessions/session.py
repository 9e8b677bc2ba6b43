"""One session: its calls in order, what outlasts its sandboxes, and what each call is told."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from onyx.languages.language import Language
from onyx.model import (
    DriverRefused,
    OnyxError,
    SandboxError,
    SandboxLost,
    SessionState,
    Stopped,
    Unavailable,
)
from onyx.run.resolve.earlier import Earlier, Settled
from onyx.run.resolve.plan import Plan
from onyx.run.sessions.computer import Computer
from onyx.run.sessions.kept import Kept
from onyx.sandbox.sandbox import Sandbox
from onyx.util.background import BackgroundTasks, in_thread
from onyx.util.deadline import Deadline
from onyx.util.words import short_list
from onyx.workspace.output_dir import OutputFolder
from onyx.workspace.outputs import Outputs
from onyx.workspace.snapshot import Snapshot, take_snapshot

_TAKEN = "Another running Onyx server has a session of this name, so this is a separate one."
_SQUEEZED = "Files count as memory, and a process was ended to make room for one that was written."


class Session:
    def __init__(self, idle: float, kept: Kept | None, *, expires: bool = True) -> None:
        self.computer = Computer()
        self.folder: OutputFolder | None = None
        self.news: list[str] = []
        """What the next call is to be told."""
        self.unreported: list[Outputs] = []
        """What cancelled calls brought back, for the next result."""
        self.line: list[asyncio.Future[None]] = []
        """The call that is running, then those that wait."""
        self._idle, self._kept, self._expires = idle, kept, expires
        self._tasks = BackgroundTasks()
        self._settled = Settled()
        self._snapshot: Snapshot | None = None
        self._is_snapshot_stale = self._was_written = False
        self._is_new = True
        """Whether the next call finds nothing of the earlier ones' variables."""
        self._has_run = False
        """Whether the present sandboxes have served a call."""
        self._why_ended = self._what_is_back = ""
        self._had_files = False
        self._losses: dict[str, str] = {}
        """For the next call in each language, what has become of its variables."""
        self._latest_news: list[str] = []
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
                self._idle_from_now()

    async def earlier(self, language: Language) -> Earlier:
        snapshot, computer = await self.recover(may_load=True), self.computer
        used, has_variables = computer.toolchain_of(language), computer.has_variables(language)
        return Earlier(
            True, self._settled, snapshot, bool(used), has_variables, bool(used and used.is_interim)
        )

    async def recover(self, *, may_load: bool = False) -> Snapshot | None:
        """Takes in the loss of any sandbox. Returns the latest files, which may be from disk."""
        computer = self.computer
        if computer.current and self._is_snapshot_stale:
            with suppress(SandboxLost), computer.current.noting_its_loss():
                if self._was_written:
                    await computer.current.workspace.changes()
                await self._take_snapshot()
        if computer.current and not computer.current.sandbox.alive:
            self.end(computer.current.why_lost)
            may_load = True
        for place in computer.remove_lost():
            names = short_list(list(place.languages))
            loss = f"The variables, processes and /tmp of {names} were lost: {place.why_lost}."
            self._losses |= dict.fromkeys(place.languages, loss)
        if self._kept and may_load and not (computer.current or self._snapshot):
            found = await in_thread(self._kept.load)
            self._snapshot, self._what_is_back = found.snapshot, found.account
            if found.is_taken and _TAKEN not in self.news:
                self.news.append(_TAKEN)
            if not self._settled.versions:
                self._settled = found.settled
        return self._snapshot

    @asynccontextmanager
    async def in_call(self) -> AsyncIterator[None]:
        """Ends the sandboxes if the call leaves them in an unknown state, and else keeps them."""
        try:
            yield
        except BaseException as error:
            is_orderly = isinstance(error, OnyxError | DriverRefused | Stopped)
            self._is_snapshot_stale = True
            if not (is_orderly and self._has_run):
                self.end(str(error) if isinstance(error, SandboxLost) else "a call was cut short")
            raise
        finally:
            await self._keep_alive()

    @asynccontextmanager
    async def between_calls(self, *, writing: bool) -> AsyncIterator[Sandbox]:
        """Gives the sandbox that has the latest files, without the last call's source."""
        place = self.computer.current
        assert place
        try:
            with place.noting_its_loss():
                if place.workspace.source.name:
                    await place.workspace.reset()
                if writing:
                    self._is_snapshot_stale = self._was_written = self._has_run = True
                kills = place.sandbox.driver.latest.memory_kills
                try:
                    yield place.sandbox
                finally:
                    if place.sandbox.driver.latest.memory_kills != kills:
                        self.news.append(_SQUEEZED)
                        lost = await place.runner.look_again()
                        self._losses |= {
                            name: f"The session's {name} variables were lost." for name in lost
                        }
        except SandboxLost as lost:
            self.end(str(lost))
            raise Unavailable(f"The session's files and variables were lost: {lost}.") from None
        finally:
            await self._keep_alive()

    def begin_call(self, plan: Plan) -> tuple[SessionState, list[str]]:
        """Gives the state that the call finds, and the news that is now the call's to tell."""
        loss = self._losses.pop(plan.language.name, "")
        state: SessionState = "new" if self._is_new or loss else "resumed"
        news = self._latest_news = list(filter(None, [self._account(), loss, *self.news]))
        self.news, self._why_ended, self._what_is_back = [], "", ""
        self._is_new, self._has_run = False, True
        self._settled.note(plan)
        return state, news

    def tell_next(self, state: SessionState | None, news: list[str], outputs: Outputs) -> None:
        """Takes back what a call would have told, had its result reached its caller."""
        if news is self._latest_news:  # No call has begun since, which would have new variables.
            self._is_new |= state == "new" and bool(news)
        self.news = list(dict.fromkeys(news + self.news))
        self.unreported.append(outputs)

    async def finish_call(self, summary: str) -> list[str]:
        """Saves what has changed. Returns warnings of what is not kept, and of what still runs."""
        place, self._is_snapshot_stale = self.computer.current, True
        assert place
        try:
            for language in await place.runner.end_call():
                self._losses[language] = (
                    f"The session's {language} variables were lost, though not its files: "
                    f"their runtime ended. That call's verdict was: {summary}"
                )
            snapshot = await self._take_snapshot()
        except SandboxError:
            place.sandbox.discard()
        if not place.sandbox.alive:
            self.end(f"its sandbox ended, and the last verdict was: {summary.removesuffix('.')}")
            return ["The session's sandbox has ended, so this call's changes to files are lost."]
        unsaved = await in_thread(self._kept.save, snapshot, self._settled) if self._kept else []
        return [*unsaved, *self.computer.still_running()]

    def end(self, why: str) -> None:
        """Ends its sandboxes. What is on disk stays."""
        for outputs in self.unreported:
            outputs.drop_contents()
        if self._has_run:
            self._had_files = bool(self._snapshot and (self._snapshot.own or self._snapshot.base))
            self._why_ended, self._is_new = why, True
        self._snapshot, self._has_run, self._losses = None, False, {}
        self.computer.discard()

    async def _take_snapshot(self) -> Snapshot:
        assert self.computer.current
        self._snapshot = await take_snapshot(self.computer.current.workspace, self._snapshot)
        self._is_snapshot_stale = self._was_written = False
        return self._snapshot

    def _account(self) -> str:
        """What the end of its earlier sandboxes has cost, and what is back."""
        why, back = self._why_ended, self._what_is_back
        if not (why or back):
            return ""
        if self._had_files and not back:
            return f"The session's files and variables were lost: {why}."
        gone = "The session's variables and processes are gone, and its /tmp is lost"
        return f"{gone}: {why or 'its sandbox has ended'}. {back}".strip()

    def _idle_from_now(self) -> None:
        if self.computer.places or self._expires:
            self._expiry = asyncio.get_running_loop().call_later(self._idle, self._on_idle)

    def _on_idle(self) -> None:
        if self._expires:
            self.end(f"it was idle for {self._idle:g} s")
        else:
            self._tasks.start(self._keep_alive())
            self._idle_from_now()

    async def _keep_alive(self) -> None:
        for place in list(self.computer.places.values()):
            await place.sandbox.keep_alive(self._idle)

    def _call_next(self) -> None:
        if self.line and not self.line[0].done():
            self.line[0].set_result(None)
