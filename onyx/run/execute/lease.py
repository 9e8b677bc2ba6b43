"""Gets a plan its turn and a sandbox, and deals with the sandbox afterwards."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial

from onyx.backends import Backend
from onyx.languages.language import Language
from onyx.model import EngineLost, SandboxLost, SessionState
from onyx.packages.cache import PackageCache
from onyx.run.execute.commands import Commands, commands_for
from onyx.run.pool import MOST_SPARES, Pool
from onyx.run.resolve import connect
from onyx.run.resolve.plan import Plan
from onyx.run.resolve.preload import preloaded_for
from onyx.run.scheduler import Scheduler, room_in
from onyx.run.sessions import Sessions
from onyx.run.sessions.session import Session
from onyx.sandbox.sandbox import Sandbox
from onyx.sandbox.session import SessionRunner
from onyx.util.background import in_thread
from onyx.util.deadline import Deadline
from onyx.workspace.project import Project
from onyx.workspace.repository import make_repository
from onyx.workspace.workspace import Workspace

_FRESH_SECONDS = 0.5  # After a longer wait, the user may have saved a file.


@dataclass
class Lease:
    """A sandbox that holds the call's code, files, input and packages. None of it has run."""

    plan: Plan
    workspace: Workspace
    runner: Sandbox | SessionRunner
    commands: Commands
    warnings: list[str]
    session_state: SessionState | None = None
    news: list[str] = field(default_factory=list)
    """Warnings of what has happened to its session since the last result."""


@dataclass(frozen=True)
class Leases:
    backend: Backend
    packages: PackageCache
    scheduler: Scheduler
    pool: Pool
    sessions: Sessions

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
                async with session.in_call():
                    send = partial(self._send_to_session, session, plan, project, deadline)
                    yield await _until_one_lives(send, plan)
            else:
                send = partial(self._send_to_new, plan, project, deadline)
                lease = await _until_one_lives(send, plan)
                try:
                    yield lease
                finally:
                    self.pool.retire(lease.workspace.sandbox)

    @asynccontextmanager
    async def promise(
        self, handle: Session, language: Language, deadline: Deadline
    ) -> AsyncIterator[None]:
        """Waits until a session that has no name can be sure of its language's memory."""
        room = room_in(await connect(self.backend, deadline))
        async with self.sessions.handles.promise(handle, language.limits.memory, room, deadline):
            yield

    async def start_in(self, session: Session, plan: Plan, deadline: Deadline) -> None:
        """Gives a session a sandbox before its first call, for files to go into."""
        await self.backend.provide(plan.sandbox.container, deadline)
        async with self._turn(plan, session, deadline):
            computer = session.computer
            computer.current = await computer.add(await self._take(plan, deadline), plan)

    @asynccontextmanager
    async def _turn(
        self, plan: Plan, session: Session | None, deadline: Deadline
    ) -> AsyncIterator[None]:
        """Holds one of the scheduler's places. The pool can get a sandbox ready meanwhile."""
        capacity = await connect(self.backend, deadline)
        has_sandbox = session and session.computer.place_for(plan)
        with nullcontext(None) if has_sandbox else self.pool.expecting(plan.sandbox) as admitted:
            async with self.scheduler.turn(plan.caller, plan.language.limits, capacity, deadline):
                if admitted:
                    admitted()
                self.sessions.keep_within(self.scheduler.memory_to_spare(capacity))
                yield

    async def _send_to_new(self, plan: Plan, project: Project | None, deadline: Deadline) -> Lease:
        sandbox = await self._take(plan, deadline)
        with sandbox.discarded_on_failure():
            workspace = Workspace(sandbox, plan.language, project)
            await _copy_project(workspace, plan)
            if plan.shell and sandbox.spec.launcher:
                await sandbox.end_processes()
            lease = await self._send(plan, workspace, sandbox, deadline)
        lease.warnings += project.warnings if project else []
        return lease

    async def _send_to_session(
        self, session: Session, plan: Plan, project: Project | None, deadline: Deadline
    ) -> Lease:
        """Sends the call to the session's sandbox for its image, which may have to be started."""
        snapshot, computer = await session.recover(), session.computer
        place = computer.place_for(plan) or await computer.add(
            await self._take(plan, deadline), plan
        )
        workspace, warnings = place.workspace, list[str]()
        with place.noting_its_loss():
            if snapshot:
                session.news += await computer.move_to(place, plan, snapshot, project)
            else:
                workspace.project, warnings = project, project.warnings if project else []
                await _copy_project(workspace, plan)
            if computer.retire_interim(plan.language):
                await session.recover()
            number = await computer.begin_call(place, plan)
            lease = await self._send(plan, workspace, place.runner, deadline, number)
        lease.warnings += warnings
        lease.session_state, lease.news = session.begin_call(plan)
        return lease

    async def _take(self, plan: Plan, deadline: Deadline) -> Sandbox:
        spec, preloaded = plan.sandbox, preloaded_for(plan)
        async with deadline.limit(lambda: "The sandbox is slow to start. Call again."):
            sandbox = await self.pool.take(spec, preloaded)
        self.pool.keep_warm(spec)
        for each in {*preloaded[:1], sandbox.spec} - {spec}:
            self.pool.keep_warm(each, optional=True)
        return sandbox

    async def _send(
        self,
        plan: Plan,
        workspace: Workspace,
        runner: Sandbox | SessionRunner,
        deadline: Deadline,
        number: int = 1,
    ) -> Lease:
        sandbox, warnings = workspace.sandbox, list(plan.warnings)
        await workspace.begin_call(plan.language, plan.input.files)
        if plan.package_set:
            warnings += (await self.packages.lend(sandbox, plan.package_set, deadline)).warnings
        commands = commands_for(plan, workspace, number)
        await workspace.source.write(commands.source, plan.code, plan.language.source_mode)
        if workspace.project:
            await workspace.source.ask_to_leave()
        if plan.input.stdin:
            await sandbox.write_stdin(plan.input.stdin)
        deadline.raise_if_stopped()
        return Lease(plan, workspace, runner, commands, warnings)


async def _until_one_lives(send: Callable[[], Awaitable[Lease]], plan: Plan) -> Lease:
    """Sends the call again if its sandbox has died while it waited."""
    for _ in range(max(plan.settings.pool.size, MOST_SPARES) + 2):
        try:
            return await send()
        except EngineLost:
            raise
        except SandboxLost as lost:
            cause = str(lost)
    raise SandboxLost(cause)


async def _copy_project(workspace: Workspace, plan: Plan) -> None:
    if project := workspace.project:
        await workspace.add(project.files)
        if _may_run_git(plan):
            await make_repository(workspace.sandbox, project)


def _may_run_git(plan: Plan) -> bool:
    return bool(plan.is_script or plan.in_session or plan.needs.folders or "git" in plan.code)
