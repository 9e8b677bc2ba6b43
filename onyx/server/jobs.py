"""Runs that outlive their call, under names by which a later call can wait for them."""

import asyncio
import json
import secrets
from collections import Counter
from collections.abc import Awaitable, Callable
from contextvars import Context
from dataclasses import replace

from fastmcp.tools import ToolResult

from onyx.config.schema import Settings
from onyx.model import Unavailable
from onyx.run.run import Progress, Run
from onyx.server.render import as_tool_result
from onyx.server.reply import reply_for
from onyx.util.awake import finishes_within

KEPT_SECONDS = 15 * 60
_OVERHEAD = 4096  # Roughly what keeping even an empty answer takes.


class Job:
    """A run and its answer. Once it has that it holds nothing else, not even its call's context."""

    def __init__(self, run: Run, answer: Callable[[Run], Awaitable[ToolResult]]) -> None:
        self.name = f"job-{secrets.token_hex(12)}"
        self.caller = run.caller
        self.size = 0
        """Of its answer."""
        self._run: Run | None = run
        self.answer = asyncio.create_task(self._finish(run, answer), context=Context())

    def stop(self) -> None:
        if self._run:
            self._run.stop("a call asked for that")

    async def wait(self, seconds: float, progress: Progress) -> bool:
        """Whether its answer is there within that time."""
        reporting = self._run and asyncio.create_task(self._run.follow(progress))
        try:
            return await finishes_within(self.answer, seconds)
        finally:
            if reporting:
                reporting.cancel()

    def reply(self) -> ToolResult:
        """Its answer, or else its output so far and the call that waits for more."""
        if not self._run:
            return self.answer.result()
        call = {"language": self._run.language.name, "code": "", "job": self.name}
        hint = f'To wait for it, call again with {json.dumps(call)}. To end it, add "stop": true.'
        so_far = replace(self._run.so_far(), hint=hint)
        return as_tool_result(reply_for(so_far, saving=False).model_copy(update={"job": self.name}))

    async def _finish(self, run: Run, answer: Callable[[Run], Awaitable[ToolResult]]) -> ToolResult:
        try:
            return await answer(run)
        finally:
            self._run = None


class Jobs:
    def __init__(self, settings: Settings) -> None:
        self._budget = settings.jobs.results
        self._most_unfinished = settings.engine.queue + settings.jobs.total
        self._jobs: dict[str, Job] = {}
        self._expiries: dict[Job, asyncio.TimerHandle] = {}
        """For each finished job, in the order that they finished."""
        self._held = Counter[str | None]()
        """Bytes of answers, by caller."""

    def check_room(self) -> None:
        """Caps the jobs that wait. The scheduler caps those that run."""
        if len(self._jobs) - len(self._expiries) >= self._most_unfinished:
            raise Unavailable(
                f"Onyx is busy with {self._most_unfinished} jobs. Call again when some have ended."
            )

    def keep(self, job: Job) -> None:
        self._jobs[job.name] = job
        job.answer.add_done_callback(lambda _: self._keep_answer(job), context=Context())

    def find(self, name: str, caller: str | None) -> Job | None:
        job = self._jobs.get(name)
        return job if job and job.caller == caller else None

    def _keep_answer(self, job: Job) -> None:
        if not job.answer.cancelled() and not job.answer.exception():
            job.size = len(job.answer.result().model_dump_json())
        job.size += _OVERHEAD
        self._held[job.caller] += job.size
        self._expiries[job] = asyncio.get_running_loop().call_later(KEPT_SECONDS, self._drop, job)
        while self._held.total() > self._budget and len(self._expiries) > 1:
            [(heaviest, _)] = self._held.most_common(1)
            self._drop(next(each for each in self._expiries if each.caller == heaviest))

    def _drop(self, job: Job) -> None:
        del self._jobs[job.name]
        self._expiries.pop(job).cancel()
        self._held -= Counter({job.caller: job.size})
