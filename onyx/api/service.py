"""The one place that assembles Onyx's parts."""

import asyncio
import hashlib
import math
import time
import uuid
from collections.abc import Callable
from contextvars import Context
from functools import partial
from pathlib import Path
from typing import Any, Self

from structlog.contextvars import bind_contextvars

from onyx.backends import Backend
from onyx.backends.docker.backend import DockerBackend
from onyx.config.schema import BackendName
from onyx.languages.catalog import Catalog
from onyx.languages.language import Language
from onyx.model import OnyxError, Result, SandboxError, Stopped, Unavailable, needs_extra
from onyx.packages.cache import PackageCache
from onyx.run.execute.lease import Leases
from onyx.run.pool import Pool
from onyx.run.request import Request
from onyx.run.resolve import Resolver
from onyx.run.resolve.needs import Needs
from onyx.run.resolve.plan import Plan
from onyx.run.resolve.preload import usual_preloaded
from onyx.run.resolve.supply import Supplier, implied_by
from onyx.run.run import Run, Shared
from onyx.run.scheduler import Scheduler
from onyx.run.sessions import Sessions
from onyx.run.sessions.session import Session
from onyx.run.sessions.store import Store
from onyx.sandbox.connection import Output
from onyx.util.background import BackgroundTasks, in_thread
from onyx.util.deadline import Deadline
from onyx.util.log import log
from onyx.util.units import GIB
from onyx.workspace.hosted import HostedFiles
from onyx.workspace.libgit_process import dismiss_worker
from onyx.workspace.spool import Spool

_LOGGED = ("status", "exit_code", "compile_ms", "run_ms", "cpu_ms", "peak_memory_bytes")


def backend_for(catalog: Catalog, make_room: Callable[[], bool] = lambda: False) -> Backend:
    match catalog.settings.engine.backend:
        case BackendName.DOCKER:
            return DockerBackend(catalog.settings.engine, catalog.route_for_extras)
        case BackendName.KUBERNETES:
            with needs_extra("kubernetes"):
                from onyx.backends.kubernetes.backend import KubernetesBackend
            probe = catalog.find(catalog.usual).plain_sandbox(memory=2 * GIB)
            return KubernetesBackend(catalog.settings, probe.container, make_room)


class Service:
    """Runs requests on the event loop that calls it, and removes every sandbox when it closes."""

    def __init__(self, catalog: Catalog, *, is_library: bool = False) -> None:
        """A library's sessions end with it, and it gets large files with no output directory."""
        self.catalog, settings = catalog, catalog.settings
        self.scheduler = Scheduler(settings)
        self.observers: list[Callable[[str, str, float], None]] = []
        """Each is told every run's language, status and seconds."""
        self._store = Store(settings.sessions, is_private=is_library)
        sessions = Sessions(settings.sessions, settings.engine.queue, self._store)
        self._backend: Backend = backend_for(
            catalog, make_room=lambda: self._pool.drop_spares() or sessions.end_longest_idle()
        )
        self._packages = PackageCache(self._backend, settings.packages)
        self._pool: Pool = Pool(self._backend, settings.pool, self.scheduler.quiet)
        self._supplier = Supplier(self._backend, self._packages, self._pool)
        self.shared = Shared(
            sessions,
            Resolver(catalog, self._supplier),
            Leases(self._backend, self._packages, self.scheduler, self._pool, sessions),
            Spool() if is_library else None,
        )
        self._tasks = BackgroundTasks()
        self._runs: set[Run] = set()
        self._closed = self._is_lasting = False
        self._completed: set[Language] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def expect_a_model(self) -> None:
        """Gets ready for a model's first calls, which are mostly in the usual language."""
        self._is_lasting = True
        for usual in (each for each in self.catalog if each.name == self.catalog.usual):
            self._tasks.start(self._get_ready(usual))

    def warm_up(self) -> None:
        """Connects, sweeps and starts the languages in `pool.warm`, all in the background."""
        for language in self.catalog.warm:
            self._pool.keep_warm(self._plain(language).sandbox)
        self._tasks.start(self._backend.connect())
        self._tasks.start(in_thread(self._store.tidy))

    def start(
        self,
        request: Request,
        caller: str | None = None,
        *,
        patience: float = math.inf,
        live: Output | None = None,
        on: Language | None = None,
        handle: Session | None = None,
        hosted: HostedFiles | None = None,
    ) -> Run:
        """Starts a run that may wait `patience` seconds, in all, for what it needs.

        `on` is a language that is not in the catalog, such as the doctor makes for its probes.
        """
        if self._closed:
            raise Unavailable("Onyx has been closed.")
        language = on or self.catalog.find(request.language).at((request.version or "").strip())

        def begin() -> Run:
            bind_contextvars(run=uuid.uuid4().hex[:12], language=language.name)
            deadline = Deadline(patience)
            run = Run(request, language, caller, self.shared, deadline, live, handle, hosted)
            code = hashlib.sha256(request.code.encode()).hexdigest()
            run.task.add_done_callback(partial(self._record, run, code, time.monotonic()))
            self._runs.add(run)
            return run

        # Every timer, even a cancelled one, keeps its context alive until it is due, and the
        # caller's may hold a whole request.
        return Context().run(begin)

    async def probe(self, language: Language, code: str, *args: str) -> Result:
        """Runs code of Onyx's own to its end."""
        with self.start(Request(language.name, code, args=args, timeout=20), on=language) as run:
            return await run.result()

    async def fetch_listed_packages(self, language: Language) -> None:
        await self._supplier.provide(self._plain(language), Needs(), Deadline())

    async def check(self) -> None:
        """Raises if no sandbox could be started now."""
        await self._backend.check()

    async def check_sharing(self, folder: Path) -> None:
        """Raises if this server has a replica that does not see the same folder."""
        await self._backend.check_sharing(folder)

    async def close(self) -> None:
        self._closed = True
        for run in self._runs:
            run.abort()
        await self._tasks.cancel()
        await self._packages.close()
        await self._pool.close()
        await self._backend.close()
        await in_thread(self._store.close)
        dismiss_worker()

    async def _get_ready(self, language: Language) -> None:
        interim = None if await self._backend.has(language.image) else language.interim
        if burst := self.catalog.settings.pool.burst:
            self._pool.keep_warm((plain := self._plain(interim or language)).sandbox, burst)
            if preloaded := usual_preloaded(plain.language):
                self._pool.keep_warm(preloaded, optional=True)
            await implied_by(plain, Needs(), ())  # It loads what a first call would.
        await self._complete(language)

    async def _complete(self, language: Language) -> None:
        """Downloads what the language's interim image lacks. It is tried once."""
        if not (interim := language.interim):
            return
        if await self._backend.has(language.image):
            self._completed.add(language)
        elif await self._backend.has(interim.image):
            self._completed.add(language)
            try:
                await self._backend.provide(language.sandbox.container, Deadline())
            except OnyxError as error:
                log.warning(str(error))

    def _plain(self, language: Language) -> Plan:
        return Plan(settings=self.catalog.settings, language=language)

    def _record(self, run: Run, code: str, began: float, task: asyncio.Task[Result]) -> None:
        """Logs a run that has ended, and tells the observers."""
        self._runs.discard(run)
        if self._is_lasting and run.language.interim and run.language not in self._completed:
            self._tasks.start(self._complete(run.language))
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
        log.info("run", caller=run.caller or "local", code_sha256=code, **facts)
        for observe in self.observers:
            observe(run.language.name, facts["status"], time.monotonic() - began)
