"""Owns every run: its turn, its sandbox and the clean-up after it."""

import uuid
from collections.abc import Iterable

from structlog.contextvars import bound_contextvars

from onyx.backends import Backend
from onyx.background import Chores, Progress, silently
from onyx.config.schema import Settings
from onyx.errors import OnyxError, OutcomeUnknown, Unavailable
from onyx.languages.language import Language
from onyx.log import log
from onyx.run.execution import Execution
from onyx.run.gate import Gate
from onyx.run.pool import Pool
from onyx.run.request import Request
from onyx.run.result import Result
from onyx.sandbox.link import Lost, Output


class Runner:
    def __init__(self, backend: Backend, settings: Settings) -> None:
        self._backend = backend
        self._gate = Gate(settings.engine)
        self._pool = Pool(backend, settings.pool, self._gate.quiet)
        self._attempts = settings.pool.size + 1
        self._chores = Chores()

    def warm_up(self, languages: Iterable[Language]) -> None:
        """Connects, sweeps and starts these languages, all in the background."""
        self._chores.start(self._backend.connect())
        for language in languages:
            self._pool.keep_warm(language)

    async def run(
        self, request: Request, progress: Progress = silently, live: Output | None = None
    ) -> Result:
        with bound_contextvars(run=uuid.uuid4().hex[:12], language=request.language.name):
            try:
                result = await self._run(request, progress, live)
            except OnyxError as error:
                log.info("run", status="error", error=type(error).__name__)
                raise
            log.info("run", **result.model_dump(include=_LOGGED))
            return result

    async def close(self) -> None:
        await self._chores.cancel()
        await self._pool.close()
        await self._backend.close()

    async def _run(self, request: Request, progress: Progress, live: Output | None) -> Result:
        language = request.language
        capacity = await self._backend.connect()
        await self._backend.provide(language, progress)
        async with self._gate.turn(language.limits, capacity, progress):
            execution = await self._send(request)
            try:
                return await execution.run(live)
            except Lost as lost:
                raise OutcomeUnknown(f"The sandbox was lost during the run: {lost}.") from None
            finally:
                self._pool.retire(execution.sandbox)

    async def _send(self, request: Request) -> Execution:
        """A spare may have died unnoticed. Since no code has run yet, the next one is tried."""
        for _ in range(self._attempts):
            sandbox = await self._pool.take(request.language)
            try:
                execution = Execution(request, sandbox)
                await execution.send()
                return execution
            except Lost as lost:
                sandbox.discard()
                cause = str(lost)
            except BaseException:
                sandbox.discard()
                raise
        raise Unavailable(f"The call could not be sent to its sandbox: {cause}.")


_LOGGED = {"status", "exit_code", "compile_ms", "run_ms", "cpu_ms", "peak_memory_bytes"}
