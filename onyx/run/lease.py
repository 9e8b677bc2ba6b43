"""Gets a call its turn and a sandbox, and deals with the sandbox afterwards."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field

from onyx.languages.catalog import Catalog
from onyx.model import (
    EngineLost,
    SandboxLost,
    SessionState,
)
from onyx.run.plan import Plan, plan_for
from onyx.run.pool import MOST_SPARES, Pool
from onyx.run.preload import preloaded_for
from onyx.run.request import Request
from onyx.run.scheduler import Scheduler
from onyx.run.sessions import Session, Sessions
from onyx.run.supply import Supplier
from onyx.util.background import in_thread
from onyx.util.deadline import Deadline
from onyx.workspace.project import Project
from onyx.workspace.repository import make_repository
from onyx.workspace.sync import follow_host
from onyx.workspace.workspace import Workspace

_FRESH_SECONDS = 0.5  # After a longer wait, the user may have saved a file.


@dataclass
class Lease:
    """A sandbox that holds the call's code, files, input and packages. None of it has run."""

    request: Request
    """As it is run: with what its session adds, and on the version that its project asks for."""
    workspace: Workspace
    plan: Plan
    warnings: list[str] = field(default_factory=list)
    session: Session | None = None
    session_state: SessionState | None = None
    news: list[str] = field(default_factory=list)
    """Warnings of what has happened to its session since the last result."""
    missed: list[str] = field(default_factory=list)
    """What its program has asked the gate for in vain."""
    summary: str = ""
    """The run's, once it has one. A session quotes it if the run lost it files or variables."""


@dataclass(frozen=True)
class Leases:
    catalog: Catalog
    supplier: Supplier
    scheduler: Scheduler
    pool: Pool
    sessions: Sessions

    @asynccontextmanager
    async def lease(self, request: Request, deadline: Deadline) -> AsyncIterator[Lease]:
        form = self._in_session if request.session else self._one_shot
        with self.scheduler.counting(request.caller):
            async with form(request, deadline) as lease:
                yield lease

    @asynccontextmanager
    async def _one_shot(self, request: Request, deadline: Deadline) -> AsyncIterator[Lease]:
        """Uses a new sandbox, and destroys it."""
        async with self._admitted(request, None, deadline) as (request, project):
            lease = await self._send_to_new(request, project, deadline)
            try:
                yield lease
            finally:
                self.pool.retire(lease.workspace.sandbox)

    @asynccontextmanager
    async def _in_session(self, request: Request, deadline: Deadline) -> AsyncIterator[Lease]:
        """Uses the session's sandbox, or a new one if it has none, and leaves it to the session."""
        async with self.sessions.hold(request, deadline) as session:
            request = session.continued_by(request)
            async with self._admitted(request, session.workspace, deadline) as (request, project):
                with session.ending_on_failure():
                    lease = await self._send_to_session(session, request, project, deadline)
                    lease.session = session
                    lease.session_state, lease.news = session.begin_call(request, lease.workspace)
                    yield lease
                    await session.finish_call(lease.plan.keep_runtime, lease.summary)

    @asynccontextmanager
    async def _admitted(
        self, request: Request, workspace: Workspace | None, deadline: Deadline
    ) -> AsyncIterator[tuple[Request, Project | None]]:
        """Provides for the request, and then holds one of the scheduler's places."""
        request = await self.supplier.with_host_files(request)
        project = await _snapshot(request, workspace.project if workspace else None)
        began = time.monotonic()
        async with deadline.limit(lambda: "The engine is still being checked. Call again."):
            capacity = await self.supplier.backend.connect()
        request = await self.supplier.provide_all(request, project, workspace, deadline)
        spec, limits = self.supplier.spec_for(request), request.language.limits
        with nullcontext(bool) if workspace else self.pool.expecting(spec) as admitted:
            async with self.scheduler.turn(request.caller, limits, capacity, deadline):
                admitted()
                waited = time.monotonic() - began > _FRESH_SECONDS
                yield request, await _snapshot(request, project) if waited else project

    async def _send_to_session(
        self, session: Session, request: Request, project: Project | None, deadline: Deadline
    ) -> Lease:
        """Sends the call to the session's sandbox, or to a new one if that is gone."""
        limits, number = request.language.limits, session.calls + 1
        if workspace := session.workspace:
            try:
                if workspace.sandbox.seconds_left < limits.compile_timeout + request.seconds:
                    raise SandboxLost("it was too near its deadline for another call")
                await workspace.reset(launch=not request.shell)
                if project:
                    warnings, _ = await follow_host(workspace, project)
                    session.news += warnings
                return await self._send(request, workspace, deadline, number)
            except EngineLost:
                raise
            except SandboxLost as lost:
                session.end(str(lost))
        return await self._send_to_new(request, project, deadline, number)

    async def _send_to_new(
        self, request: Request, project: Project | None, deadline: Deadline, number: int = 1
    ) -> Lease:
        """Sends the call to a sandbox from the pool, and to another if that died as it waited."""
        spec = self.supplier.spec_for(request)
        preloaded = preloaded_for(request, spec)
        for _ in range(max(self.catalog.settings.pool.size, MOST_SPARES) + 2):
            async with deadline.limit(lambda: "The sandbox is slow to start. Call again."):
                workspace = Workspace(await self.pool.take(spec, preloaded), project)
            self.pool.keep_warm(spec)
            for each in {*preloaded[:1], workspace.sandbox.spec} - {spec}:
                self.pool.keep_warm(each, optional=True)
            try:
                with workspace.sandbox.discarded_on_failure():
                    await workspace.add(project.files if project else {})
                    if project and _may_run_git(request):
                        await make_repository(workspace.sandbox, project)
                    lease = await self._send(request, workspace, deadline, number)
            except EngineLost:
                raise
            except SandboxLost as lost:
                cause = str(lost)
            else:
                lease.warnings += project.warnings if project else []
                return lease
        raise SandboxLost(cause)

    async def _send(
        self, request: Request, workspace: Workspace, deadline: Deadline, number: int
    ) -> Lease:
        language, sandbox = request.language, workspace.sandbox
        await workspace.add_given(request.input.files)
        warnings = [*language.warnings, *request.warnings]
        if request.package_set:
            held = await self.supplier.packages.lend(sandbox, request.package_set, deadline)
            warnings += held.warnings
        plan = plan_for(request, workspace, number)
        await workspace.source.write(plan.source, request.code, language.source_mode)
        if workspace.project:
            await workspace.source.ask_to_leave()
        if request.input.stdin:
            await sandbox.write_stdin(request.input.stdin)
        deadline.raise_if_stopped()
        return Lease(request, workspace, plan, warnings)


def _may_run_git(request: Request) -> bool:
    return bool(request.is_script or request.session or request.folders or "git" in request.code)


async def _snapshot(request: Request, earlier: Project | None) -> Project | None:
    root, limits = request.project, request.language.limits
    return await in_thread(Project, root, limits, earlier) if root else None
