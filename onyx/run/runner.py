"""Owns every run: its turn, its sandbox and the clean-up after it."""

import hashlib
import time
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from structlog.contextvars import bound_contextvars

from onyx.archive import link_to
from onyx.backends import Backend
from onyx.background import Chores, Progress, in_thread, silently
from onyx.config.schema import Settings
from onyx.errors import OnyxError, OutcomeUnknown, Unavailable
from onyx.files.project import Project
from onyx.files.workspace import Workspace
from onyx.languages.language import Language
from onyx.log import log
from onyx.packages.cache import PackageCache
from onyx.run.execution import Execution
from onyx.run.gate import Gate
from onyx.run.hints import hint_for
from onyx.run.pool import Pool
from onyx.run.request import Request
from onyx.run.result import Result
from onyx.run.sessions import Session, Sessions
from onyx.sandbox.link import Lost, Output, Refused

_LOGGED = {"status", "exit_code", "compile_ms", "run_ms", "cpu_ms", "peak_memory_bytes"}


class Runner:
    def __init__(self, backend: Backend, settings: Settings) -> None:
        self._backend, self._settings = backend, settings
        self.gate = Gate(settings)
        self._pool = Pool(backend, settings.pool, self.gate.quiet)
        self._sessions = Sessions(settings.sessions, settings.engine.queue)
        self._packages = PackageCache(backend, settings.packages)
        self._chores = Chores()
        self.observers: list[Callable[[str, str, float], None]] = []
        """Each is told every run's language, status and seconds."""

    def warm_up(self, languages: Iterable[Language]) -> None:
        """Connects, sweeps and starts these languages, all in the background."""
        self._chores.start(self._backend.connect())
        for language in languages:
            self._pool.keep_warm(self._flavour(language, bool(language.packages)))

    async def fetch_listed_packages(self, language: Language, progress: Progress) -> None:
        await self._packages.provide(language, language.packages, progress, patience=None)

    async def run(
        self, request: Request, progress: Progress = silently, live: Output | None = None
    ) -> Result:
        began, language = time.monotonic(), request.language.name
        facts: dict[str, Any] = {"status": "cancelled"}
        with bound_contextvars(run=uuid.uuid4().hex[:12], language=language):
            try:
                with self.gate.counting(request.caller):
                    async with self._sessions.turn(request, progress) as session:
                        result = await self._run(request, session, progress, live)
                facts = result.model_dump(include=_LOGGED)
                return result
            except Exception as error:
                facts = {"status": "error", "error": type(error).__name__}
                raise
            finally:
                code = hashlib.sha256(request.code.encode()).hexdigest()
                log.info("run", caller=request.caller or "local", code_sha256=code, **facts)
                for observe in self.observers:
                    observe(language, facts["status"], time.monotonic() - began)

    async def check(self) -> None:
        """Raises if no sandbox could be started now."""
        await self._backend.check()

    async def close(self) -> None:
        await self._chores.cancel()
        await self._packages.close()
        await self._pool.close()
        await self._backend.close()

    async def _run(
        self, request: Request, session: Session, progress: Progress, live: Output | None
    ) -> Result:
        language = request.language
        session.adopt_project(request.project)
        capacity = await self._backend.connect()
        await self._backend.provide(language, progress)
        packages = language.packages | session.packages | dict(request.packages)
        if packages:
            await self._packages.provide(language, packages, progress)
        request = session.adopt_packages(packages, request)

        async with self.gate.turn(request.caller, language.limits, capacity, progress):
            try:
                execution = await self._send(request, session, progress)
                result = await execution.run(live, self._settings.files.output_dir)
            except Lost as lost:
                session.end(str(lost))
                raise OutcomeUnknown(f"The sandbox was lost during the run: {lost}.") from None
            except OnyxError:
                if not (request.session and session.calls):
                    session.end("its first call failed")
                    session.project = None
                raise
            except BaseException:
                session.end("a call in it was cancelled")
                raise
            if (project := execution.workspace.project) and (not session.calls or session.loss):
                result.warnings += project.warnings
            if request.session:
                await self._rest(session, execution, result)
            else:
                self._pool.retire(execution.workspace.sandbox)
            result.hint = hint_for(request, result)
            return result

    async def _send(self, request: Request, session: Session, progress: Progress) -> Execution:
        """A waiting sandbox may have died unnoticed. No code has run yet, so another is tried."""
        for _ in range(self._settings.pool.size + 2):
            try:
                workspace = session.workspace or await self._open(request, session)
                await workspace.wake()
                await self._lend_packages(request.language, session, workspace, progress)
                execution = Execution(request, workspace, session.calls + 1)
                await execution.send()
                return execution
            except Refused as refusal:
                cause = str(refusal)
                break
            except Lost as lost:
                session.end(cause := str(lost))
        raise Unavailable(f"The call could not be sent to its sandbox: {cause}.")

    async def _open(self, request: Request, session: Session) -> Workspace:
        project = None
        if session.project:
            project = await in_thread(partial(Project, session.project, request.language.limits))
        may_add_packages = bool(request.session) and self._settings.offers_packages
        flavour = self._flavour(request.language, bool(session.packages) or may_add_packages)
        workspace = session.workspace = Workspace(await self._pool.take(flavour))
        if request.session:
            self._pool.keep_warm(flavour)
        if project:
            workspace.project = project
            await workspace.add(project.files)
        return workspace

    async def _lend_packages(
        self, language: Language, session: Session, workspace: Workspace, progress: Progress
    ) -> None:
        if not session.packages:
            return
        for _ in range(2):
            name = await self._packages.provide(language, session.packages, progress)
            if await workspace.sandbox.borrow(name):
                break
            self._packages.forget(name)  # It made room for others since it was last used.
        else:
            raise Refused("its packages keep vanishing from the cache, which may be too small")
        if language.executor.installer == "npm" and "node_modules" not in workspace.links:
            with suppress(Refused):  # The workspace has its own, and the image has a link too.
                await workspace.add({"node_modules": link_to("/onyx/packages/node_modules")})

    async def _rest(self, session: Session, execution: Execution, result: Result) -> None:
        session.stamp(result)
        sandbox, why = execution.workspace.sandbox, f"the last call ended so: {result.summary[:-1]}"
        with suppress(Lost):
            await sandbox.idle(self._settings.sessions.idle)
        if not sandbox.alive:
            session.end(why)
        elif execution.plan.interactive and not sandbox.paused:
            session.loss = (
                f"The session's variables were lost, though not its files: its runtime ended. "
                f"The last call's verdict was: {result.summary}"
            )

    def _flavour(self, language: Language, with_cache: bool) -> Language:
        """Only a sandbox that may need the package cache gets to see it."""
        if with_cache and language.executor.installer:
            return language.with_cache(self._settings.packages.volume)
        return language
