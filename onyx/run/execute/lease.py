"""Gets a plan its turn and a sandbox, and deals with the sandbox afterwards."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from onyx.backends import Backend
from onyx.model import EngineLost, SandboxLost, SessionState
from onyx.packages.cache import PackageCache
from onyx.run.execute.commands import Commands, commands_for
from onyx.run.pool import MOST_SPARES, Pool
from onyx.run.resolve import connect
from onyx.run.resolve.plan import Plan
from onyx.run.resolve.preload import preloaded_for
from onyx.run.scheduler import Scheduler
from onyx.run.sessions import Session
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

    plan: Plan
    workspace: Workspace
    commands: Commands
    warnings: list[str]
    session_state: SessionState | None = None
    news: list[str] = field(default_factory=list)
    """Warnings of what has happened to its session since the last result."""
    summary: str = ""
    """The run's, once it has one. A session quotes it if the run lost it files or variables."""


@dataclass(frozen=True)
class Leases:
    backend: Backend
    packages: PackageCache
    scheduler: Scheduler
    pool: Pool

    @asynccontextmanager
    async def lease(
        self, plan: Plan, session: Session | None, deadline: Deadline
    ) -> AsyncIterator[Lease]:
        """A session's sandbox is left to the session afterwards, and any other is destroyed."""
        async with self._turn(plan, session, deadline):
            project = plan.project
            if project and time.monotonic() - project.taken_at > _FRESH_SECONDS:
                project = await in_thread(project.again)
            if session:
                with session.ending_on_failure():
                    lease = await self._send_to_session(session, plan, project, deadline)
                    lease.session_state, lease.news = session.begin_call(plan, lease.workspace)
                    yield lease
                    await session.finish_call(lease.commands.keep_runtime, lease.summary)
            else:
                lease = await self._send_to_new(plan, project, deadline)
                try:
                    yield lease
                finally:
                    self.pool.retire(lease.workspace.sandbox)

    @asynccontextmanager
    async def _turn(
        self, plan: Plan, session: Session | None, deadline: Deadline
    ) -> AsyncIterator[None]:
        """Holds one of the scheduler's places. The pool can get a sandbox ready meanwhile."""
        capacity = await connect(self.backend, deadline)
        turn = self.scheduler.turn(plan.caller, plan.language.limits, capacity, deadline)
        if session and session.workspace:
            async with turn:
                yield
            return
        with self.pool.expecting(plan.sandbox) as admitted:
            async with turn:
                admitted()
                yield

    async def _send_to_session(
        self, session: Session, plan: Plan, project: Project | None, deadline: Deadline
    ) -> Lease:
        """Sends the call to the session's sandbox, or to a new one if that is gone."""
        limits, number = plan.language.limits, session.calls + 1
        if workspace := session.workspace:
            try:
                if workspace.sandbox.seconds_left < limits.compile_timeout + plan.seconds:
                    raise SandboxLost("it was too near its deadline for another call")
                await workspace.reset(launch=not plan.shell)
                if project:
                    warnings, _ = await follow_host(workspace, project)
                    session.news += warnings
                return await self._send(plan, workspace, deadline, number)
            except EngineLost:
                raise
            except SandboxLost as lost:
                session.end(str(lost))
        return await self._send_to_new(plan, project, deadline, number)

    async def _send_to_new(
        self, plan: Plan, project: Project | None, deadline: Deadline, number: int = 1
    ) -> Lease:
        """Sends the call to a sandbox from the pool, and to another if that died as it waited."""
        spec, preloaded = plan.sandbox, preloaded_for(plan)
        for _ in range(max(plan.settings.pool.size, MOST_SPARES) + 2):
            async with deadline.limit(lambda: "The sandbox is slow to start. Call again."):
                workspace = Workspace(await self.pool.take(spec, preloaded), plan.language, project)
            self.pool.keep_warm(spec)
            for each in {*preloaded[:1], workspace.sandbox.spec} - {spec}:
                self.pool.keep_warm(each, optional=True)
            try:
                with workspace.sandbox.discarded_on_failure():
                    await workspace.add(project.files if project else {})
                    if project and _may_run_git(plan):
                        await make_repository(workspace.sandbox, project)
                    lease = await self._send(plan, workspace, deadline, number)
            except EngineLost:
                raise
            except SandboxLost as lost:
                cause = str(lost)
            else:
                lease.warnings += project.warnings if project else []
                return lease
        raise SandboxLost(cause)

    async def _send(
        self, plan: Plan, workspace: Workspace, deadline: Deadline, number: int
    ) -> Lease:
        sandbox, warnings = workspace.sandbox, list(plan.warnings)
        await workspace.add_given(plan.input.files)
        if plan.package_set:
            warnings += (await self.packages.lend(sandbox, plan.package_set, deadline)).warnings
        commands = commands_for(plan, workspace, number)
        await workspace.source.write(commands.source, plan.code, plan.language.source_mode)
        if workspace.project:
            await workspace.source.ask_to_leave()
        if plan.input.stdin:
            await sandbox.write_stdin(plan.input.stdin)
        deadline.raise_if_stopped()
        return Lease(plan, workspace, commands, warnings)


def _may_run_git(plan: Plan) -> bool:
    return bool(plan.is_script or plan.in_session or plan.needs.folders or "git" in plan.code)
