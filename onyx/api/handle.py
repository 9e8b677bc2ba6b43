"""A private session as the service's own loop sees it."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from onyx.api.service import Service
from onyx.languages.language import Language
from onyx.model import BadRequest, SandboxError, Unavailable
from onyx.run.request import Request
from onyx.run.resolve.earlier import Earlier
from onyx.run.resolve.plan import Plan
from onyx.run.run import Run
from onyx.sandbox.sandbox import Sandbox
from onyx.util.background import BackgroundTasks
from onyx.util.deadline import Deadline

T = TypeVar("T")


class Handle:
    def __init__(self, service: Service, language: Language) -> None:
        """Files that come before any call go into a sandbox of this language."""
        self._language = language
        self._service, self._handles = service, service.shared.sessions.handles
        self._session = self._handles.open()
        self._runs: set[Run] = set()
        self._copies = BackgroundTasks(awaited=True)

    def start(self, request: Request) -> Run:
        self._handles.check(self._session)
        if request.session:
            raise BadRequest("This is a session already, so `session` cannot name another.")
        if request.cases:
            raise BadRequest("`cases` cannot run in a session, since each case starts afresh.")
        self._runs.add(run := self._service.start(request, handle=self._session))
        run.task.add_done_callback(lambda _: self._runs.discard(run))
        return run

    async def on_files(self, work: Callable[[Sandbox], Awaitable[T]], *, writing: bool) -> T:
        """Does it between two calls. A copy that was cut short would leave the driver confused."""
        self._handles.check(self._session)
        deadline = Deadline()
        copy = self._copies.start(self._copy(work, writing, deadline))
        try:
            return await asyncio.shield(copy)
        except asyncio.CancelledError:
            deadline.stop("it was cancelled")  # That ends only a wait.
            if copy.cancelled():
                raise Unavailable("This session has been closed.") from None
            raise

    async def close(self) -> None:
        for run in self._runs:
            run.abort()
        self._handles.close(self._session)
        await self._copies.cancel()

    async def _copy(
        self, work: Callable[[Sandbox], Awaitable[T]], writing: bool, deadline: Deadline
    ) -> T:
        try:
            async with self._session.hold(deadline):
                if not self._session.computer.current:
                    await self._start_sandbox(deadline)
                async with self._session.between_calls(writing=writing) as sandbox:
                    return await work(sandbox)
        except SandboxError as error:
            raise Unavailable(f"The session's sandbox failed: {error}.") from None

    async def _start_sandbox(self, deadline: Deadline) -> None:
        shared, catalog = self._service.shared, self._service.catalog
        async with shared.leases.promise(self._session, self._language, deadline):
            language = await shared.resolver.at_hand(self._language, "", Earlier())
            plan = Plan(settings=catalog.settings, language=language, in_session=True)
            await shared.leases.start_in(self._session, plan, deadline)
