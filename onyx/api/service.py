"""The one place that assembles Onyx's parts."""

import asyncio
import hashlib
import math
import time
import uuid
from collections.abc import Callable
from contextvars import Context
from functools import partial
from typing import Any, Self

from structlog.contextvars import bind_contextvars

from onyx.backends import Backend
from onyx.backends.docker.backend import DockerBackend
from onyx.config.schema import BackendName
from onyx.installers.extras import route_for_extras
from onyx.languages.catalog import Catalog
from onyx.languages.language import Language
from onyx.model import OnyxError, Result, SandboxError, Stopped, Unavailable, needs_extra
from onyx.packages.cache import PackageCache
from onyx.run.lease import Leases
from onyx.run.pool import Pool
from onyx.run.preload import usual_preloaded
from onyx.run.request import Request
from onyx.run.run import Progress, Run, Storage
from onyx.run.scheduler import Scheduler
from onyx.run.sessions import Sessions
from onyx.run.supply import Supplier
from onyx.sandbox.connection import Output
from onyx.util.background import BackgroundTasks
from onyx.util.deadline import Deadline
from onyx.util.log import log
from onyx.util.units import GIB
from onyx.workspace.libgit_process import dismiss_worker
from onyx.workspace.spool import Spool

_LOGGED = ("status", "exit_code", "compile_ms", "run_ms", "cpu_ms", "peak_memory_bytes")


def backend_for(catalog: Catalog) -> Backend:
    match catalog.settings.engine.backend:
        case BackendName.DOCKER:
            route = partial(route_for_extras, catalog.settings.packages)
            return DockerBackend(catalog.settings.engine, route)
        case BackendName.KUBERNETES:
            with needs_extra("kubernetes"):
                from onyx.backends.kubernetes.backend import KubernetesBackend
            probe = catalog.find("python").plain_sandbox(memory=2 * GIB)
            return KubernetesBackend(catalog.settings, probe.container)


class Service:
    """Runs requests on the event loop that calls it, and removes every sandbox when it closes."""

    def __init__(self, catalog: Catalog, *, keep_files: bool = False) -> None:
        """With `keep_files`, a large file comes back even if there is no output directory."""
        self.catalog, settings = catalog, catalog.settings
        self.scheduler = Scheduler(settings)
        self.observers: list[Callable[[str, str, float], None]] = []
        """Each is told every run's language, status and seconds."""
        self._backend = backend_for(catalog)
        self._packages = PackageCache(self._backend, settings.packages)
        self._pool = Pool(self._backend, settings.pool, self.scheduler.quiet)
        sessions = Sessions(settings.sessions, settings.engine.queue)
        self._supplier = Supplier(settings, self._backend, self._packages, self._pool)
        self._leases = Leases(catalog, self._supplier, self.scheduler, self._pool, sessions)
        self._storage = Storage(settings.files.output_dir, Spool() if keep_files else None)
        self._tasks = BackgroundTasks()
        self._runs: set[Run] = set()
        self._closed = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def expect_a_model(self) -> None:
        """Gets ready for a model's first calls, which are mostly in Python."""
        burst = self.catalog.settings.pool.burst
        for python in (each for each in self.catalog if burst and each.name == "python"):
            plain = self._supplier.spec_for(Request(python, "", 0))
            self._pool.keep_warm(plain, burst)
            if not python.packages and (preloaded := usual_preloaded(python)):
                self._pool.keep_warm(preloaded, optional=True)
            self._tasks.start(self._supplier.rehearse(python))

    def warm_up(self) -> None:
        """Connects, sweeps and starts the languages in `pool.warm`, all in the background."""
        for language in self.catalog.warm:
            self._pool.keep_warm(self._supplier.spec_for(Request(language, "", 0)))
        self._tasks.start(self._backend.connect())

    def start(
        self, request: Request, patience: float = math.inf, live: Output | None = None
    ) -> Run:
        """Starts a run that may wait `patience` seconds, in all, for what it needs."""
        if self._closed:
            raise Unavailable("Onyx has been closed.")

        def begin() -> Run:
            bind_contextvars(run=uuid.uuid4().hex[:12], language=request.language.name)
            run = Run(request, self._leases, Deadline(patience), self._storage, live)
            run.task.add_done_callback(partial(self._record, run, time.monotonic()))
            self._runs.add(run)
            return run

        # Every timer, even a cancelled one, keeps its context alive until it is due, and the
        # caller's may hold a whole request.
        return Context().run(begin)

    async def run(
        self, request: Request, progress: Progress | None = None, live: Output | None = None
    ) -> Result:
        """Runs a request to its end. Cancelling this stops the run."""
        with self.start(request, live=live) as run:
            return await run.result(progress)

    async def fetch_listed_packages(self, language: Language) -> None:
        await self._supplier.provide(Request(language, "", 0), Deadline())

    async def check(self) -> None:
        """Raises if no sandbox could be started now."""
        await self._backend.check()

    async def close(self) -> None:
        self._closed = True
        for run in self._runs:
            run.abort()
        await self._tasks.cancel()
        await self._packages.close()
        await self._pool.close()
        await self._backend.close()
        dismiss_worker()

    def _record(self, run: Run, began: float, task: asyncio.Task[Result]) -> None:
        """Logs a run that has ended, and tells the observers."""
        self._runs.discard(run)
        facts: dict[str, Any]
        if task.cancelled():
            facts = {"status": "cancelled"}
        elif isinstance(task.exception(), Stopped):
            facts = {"status": "stopped"}
        elif error := task.exception():
            facts = {"status": "error", "error": type(error).__name__}
            if not isinstance(error, OnyxError | SandboxError):
                log.error("unexpected failure", exc_info=error)
        else:
            facts = {name: getattr(task.result(), name) for name in _LOGGED}
        code = hashlib.sha256(run.request.code.encode()).hexdigest()
        log.info("run", caller=run.request.caller or "local", code_sha256=code, **facts)
        for observe in self.observers:
            observe(run.request.language.name, facts["status"], time.monotonic() - began)
