"""One call, from its request to its result."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractContextManager, asynccontextmanager
from dataclasses import dataclass
from functools import partial

from onyx.languages.language import Language
from onyx.model import OnyxError, OutcomeUnknown, Result, SandboxError, Stopped, Unavailable
from onyx.run.execute import execute
from onyx.run.execute.drawings import draw
from onyx.run.execute.lease import Lease, Leases
from onyx.run.execute.program import Program
from onyx.run.execute.streams import Streams
from onyx.run.request import Request
from onyx.run.resolve import Resolver
from onyx.run.resolve.earlier import Earlier
from onyx.run.resolve.input import check_limits
from onyx.run.result import result_of
from onyx.run.sessions import Sessions
from onyx.run.sessions.session import Session
from onyx.sandbox.connection import Output
from onyx.util.deadline import Deadline
from onyx.util.words import described
from onyx.workspace.hosted import HostedFiles
from onyx.workspace.output_dir import OutputFolder
from onyx.workspace.outputs import Outputs
from onyx.workspace.spool import Spool
from onyx.workspace.user_files import folder_for

Progress = Callable[[str], Awaitable[None]]
"""Tells a waiting caller what is going on."""


@dataclass(frozen=True)
class Shared:
    """The parts that all runs use."""

    sessions: Sessions
    resolver: Resolver
    leases: Leases
    spool: Spool | None
    """Where files go that are too large for memory, if there is no output directory."""


class Run(AbstractContextManager["Run"]):
    """A call in progress: its output so far, a result to await, and a way to stop it.

    It starts as it is made, and is cancelled if a `with` block fails.
    """

    def __init__(
        self,
        request: Request,
        language: Language,
        caller: str | None,
        shared: Shared,
        deadline: Deadline,
        live: Output | None = None,
        handle: Session | None = None,
        hosted: HostedFiles | None = None,
    ) -> None:
        """`handle` is a session that has no name."""
        check_limits(request, language, shared.resolver.catalog)
        self.language, self.caller, self.deadline = language, caller, deadline
        self._shared, self._streams = shared, Streams(language.limits, live)
        self._handle, self._in_session = handle, bool(handle or request.session)
        self._cases = len(request.cases or ())
        self._was_sent = self._was_aborted = False
        self._tell_next: Callable[[], None] | None = None
        """Leaves what the result says to the session's next call."""
        self.input_released = asyncio.Future[None]()
        self.task = asyncio.create_task(self._go(request, hosted))
        self.task.add_done_callback(self._release_input)

    async def _go(self, request: Request, hosted: HostedFiles | None) -> Result:
        """The whole way of a call."""
        shared, caller, deadline = self._shared, self.caller, self.deadline
        catalog = shared.resolver.catalog
        in_line = self._hold(request.session)
        with shared.leases.scheduler.counting(caller):
            async with in_line as session:
                earlier = await session.earlier(self.language) if session else Earlier()
                plan = await shared.resolver.resolve(
                    request, self.language, caller, earlier, deadline, hosted
                )
                del request  # It can be large, and a run can be long.
                async with shared.leases.lease(plan, session, deadline) as lease:
                    program = self._program_in(lease, session)
                    try:
                        verdict = await execute(program)
                    except BaseException:
                        self._hand_over()
                        raise
                    if session:
                        with program.outputs.sparing_the_verdict("Its files may not be kept"):
                            lease.warnings += await session.finish_call(verdict.summary)
            with program.outputs.sparing_the_verdict("No SVG is shown"):
                await draw(program.outputs, caller, catalog, shared.leases, deadline)
            return await result_of(program, verdict, catalog)

    def __exit__(self, failure: object, *_: object) -> None:
        if failure:
            self.cancel()

    @property
    def folder(self) -> OutputFolder | None:
        """Where its files are saved, once it has a sandbox."""
        return self._streams.overflow.folder

    async def follow(self, progress: Progress | None = None) -> None:
        """Waits for the end. A caller that is cancelled leaves the run going."""
        told_at = 0.0
        while not self.task.done():
            await asyncio.wait([self.task], timeout=0.1 if progress else None)
            message = self.deadline.waiting_for()
            if progress and message and time.monotonic() - told_at >= 1:
                told_at = time.monotonic()
                await progress(message)

    async def result(self, progress: Progress | None = None) -> Result:
        await self.follow(progress)
        if self.task.cancelled():
            raise (OutcomeUnknown if self._was_sent else Unavailable)("The call was stopped.")
        try:
            return self.task.result()
        except Stopped:
            summary = f"Stopped before it ran: {self.deadline.stop_reason}."
            return Result(status="stopped", summary=summary, **self._streams.texts())
        except OnyxError:
            raise
        except SandboxError as error:
            if self._was_sent:
                raise OutcomeUnknown(f"The sandbox was lost during the run: {error}.") from None
            raise Unavailable(f"The call could not be sent to its sandbox: {error}.") from None
        except Exception as error:
            kind = OutcomeUnknown if self._was_sent else Unavailable
            raise kind(f"{described(error)}.") from error

    def so_far(self) -> Result:
        """What there is to tell of a run that is not over."""
        if reason := self.deadline.stop_reason:
            summary = f"Being stopped: {reason}."
        elif self._was_sent:
            summary = "Still running."
            if self._cases:
                summary += f" {len(self._streams.cases)} of {self._cases} cases are done."
        else:
            summary = f"Not started yet. {self.deadline.waiting_for() or 'Getting a sandbox'}."
        return Result(status="running", summary=summary, **self._streams.texts())

    def stop(self, reason: str) -> None:
        """Interrupts the run as its timeout would. It still gets a result, and a session stays."""
        self.deadline.stop(reason)

    def cancel(self) -> None:
        """Ends a run whose result nobody wants, at no cost to its session."""
        if self._in_session:
            self.stop("its call was cancelled")
            self.task.add_done_callback(self._hand_over)
        else:
            self.abort()

    def abort(self) -> None:
        """Ends the run and its sandbox, unless it is over already."""
        if not self._was_aborted:  # A second cancellation would cut its clean-up short.
            self._was_aborted = True
            self.task.cancel()

    @asynccontextmanager
    async def _hold(self, name: str | None) -> AsyncIterator[Session | None]:
        """Gives the call its session, if it has one, once that is free."""
        shared, deadline = self._shared, self.deadline
        if handle := self._handle:
            async with (
                handle.hold(deadline),
                shared.leases.promise(handle, self.language, deadline),
            ):
                yield handle
        else:
            async with shared.sessions.hold(self.caller, name, deadline) as session:
                yield session

    def _program_in(self, lease: Lease, session: Session | None) -> Program:
        """Notes that the call has reached its sandbox, and says where what it makes is to go."""
        self._was_sent = True
        lease.plan.input.release()
        self._release_input()
        output_dir = lease.plan.settings.files.output_dir
        folder = OutputFolder(output_dir) if output_dir else None
        if session:
            folder = session.folder = session.folder or folder
        folder = folder_for(folder, lease.plan.hosted)
        self._streams.overflow.folder = folder
        outputs = Outputs(self.language.limits.disk, folder, self._shared.spool)
        if session:
            while session.unreported:
                outputs.take_over(session.unreported.pop(0))
            self._tell_next = partial(session.tell_next, lease.session_state, lease.news, outputs)
        return Program(lease, self._shared.leases.packages, self.deadline, self._streams, outputs)

    def _hand_over(self, _: object = None) -> None:
        tell_next, self._tell_next = self._tell_next, None
        if tell_next:
            tell_next()

    def _release_input(self, _: object = None) -> None:
        if not self.input_released.done():
            self.input_released.set_result(None)
