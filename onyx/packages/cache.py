"""Gets each set of packages once, and lends it to the calls that ask for it."""

import asyncio
import hashlib
import time
from collections.abc import Mapping
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from onyx.backends import Backend
from onyx.config.schema import PackageSettings
from onyx.languages.language import Language
from onyx.model import DriverRefused, File, Mount, OnyxError, SandboxSpec
from onyx.packages.gate.record import Record
from onyx.packages.keeper import Held, Keeper, keeper
from onyx.packages.package_set import PackageSet
from onyx.packages.steps import SECONDS, sandbox_for, step
from onyx.sandbox import protocol
from onyx.sandbox.connection import Output
from onyx.sandbox.sandbox import Sandbox
from onyx.util.background import BackgroundTasks
from onyx.util.capture import Capture
from onyx.util.deadline import Deadline
from onyx.util.downloads import Download, Downloads
from onyx.util.log import log
from onyx.util.units import KIB

_RESERVE = 10  # A sandbox is still to be started.
_AT_ONCE, _RECORDS_AT_HAND = 2, 4
_FRESH_SECONDS, _RETRY_SECONDS = 24 * 3600, 300


def sandbox_with(settings: PackageSettings, spec: SandboxSpec) -> SandboxSpec:
    """The same sandbox, but able to read the sets that are lent to it."""
    mounts = (*spec.container.mounts, Mount("volume", settings.volume, "/packages"))
    return replace(spec, container=replace(spec.container, mounts=mounts))


class PackageCache:
    def __init__(self, backend: Backend, settings: PackageSettings) -> None:
        self._backend, self._settings = backend, settings
        self._held: dict[str, Held] = {}
        self._records: dict[str, asyncio.Future[Record]] = {}
        """Those of the sets last used, in nameless files."""
        self._downloads = Downloads(_RESERVE)
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._tasks = BackgroundTasks()

    def has(self, wanted: PackageSet) -> bool:
        return self._is_fresh(wanted, self._held.get(wanted.key))

    async def provide(self, wanted: PackageSet, deadline: Deadline) -> Held:
        """Fetches the set unless the cache has it, and has it new enough."""
        while not self.has(wanted):
            get = partial(self._get, wanted)
            await self._downloads.wait(wanted.key, str(wanted), get, deadline)
        return self._held[wanted.key]

    async def lend(self, sandbox: Sandbox, wanted: PackageSet, deadline: Deadline) -> Held:
        """Gives the sandbox the set, and fetches that again if it has made room for others."""
        for _ in range(2):
            held = await self.provide(wanted, deadline)
            try:  # Even if it has the set: under gVisor the keeper sees no lock, and may remove it.
                await sandbox.link_packages(held.name)
            except DriverRefused:
                self._held.pop(wanted.key, None)
                continue
            if sandbox.packages != held.name and wanted.installer.has_step("lend"):
                await sandbox.tell(
                    protocol.helper(*step(wanted.installer, "lend")), seconds=SECONDS
                )
            sandbox.packages = held.name
            return held
        raise DriverRefused("its packages keep vanishing from the cache, which may be too small")

    async def record(self, language: Language, name: str) -> Record:
        """The record of a set that a sandbox holds."""
        loading = self._records.pop(name, None)
        if not loading or (loading.done() and loading.exception()):
            loading = self._tasks.start(self._load_record(language, name))
        self._keep_at_hand(name, loading)
        return await asyncio.shield(loading)

    async def survey(
        self, tools: PackageSet, files: Mapping[str, File], folder: str, deadline: Deadline
    ) -> tuple[bool, str]:
        """Runs the `survey` step on a whole project. Gives its success, and its answer or error."""
        spec = sandbox_with(self._settings, sandbox_for(tools.language, self._settings.largest))
        answer, said = Capture(256 * KIB), Capture(KIB)
        if tools:
            await self.provide(tools, deadline)
        async with self._slots:
            sandbox = await Sandbox.start(self._backend, spec)
            try:
                if tools:
                    await self.lend(sandbox, tools, deadline)
                await sandbox.write({f"/workspace/{path}": file for path, file in files.items()})
                argv = step(tools.installer, "survey", f"./{folder}")
                output = Output(answer.write, said.write, 4096 * KIB)
                outcome = await sandbox.run(argv, 30, output, stopped=deadline.is_stopped)
            finally:
                sandbox.discard()
        last_line = said.text().strip().rpartition("\n")[2] or outcome.ending
        return (True, answer.text()) if outcome.exit_code == 0 else (False, last_line[:300])

    async def close(self) -> None:
        await self._downloads.close()
        await self._tasks.cancel()

    async def _get(self, wanted: PackageSet, download: Download) -> None:
        download.status = f"Fetching {download.what}"
        # What images.toml lists must stay, since the registry may be out of reach later.
        pin = wanted.language.image.label if wanted.is_listed else ""
        async with self._slots, keeper(self._backend, self._settings, wanted.language) as cache:
            key = wanted.key
            if wanted.installer.has_step("toolchain"):
                release = await cache.output_of(step(wanted.installer, "toolchain"))
                key += hashlib.sha256(release).hexdigest()[:8]
            held = await cache.find(key, pin)
            try:
                if not (held and self._is_fresh(wanted, held)):
                    held = await self._fetch(wanted, key, cache, download)
            except OnyxError as error:
                if not held:
                    raise type(error)(f"Could not fetch {wanted}: {error}") from None
                log.info("keeping an older set", cause=str(error))
                held = held._replace(made_at=time.time() - _FRESH_SECONDS + _RETRY_SECONDS)
        self._held[wanted.key] = held

    async def _fetch(self, wanted: PackageSet, key: str, cache: Keeper, download: Download) -> Held:
        from onyx.packages.fetcher import Fetcher  # Slow to import, and most calls fetch nothing.
        from onyx.packages.gate.registry import Registry

        largest = self._settings.largest
        async with Registry(wanted.installer.site, self._settings) as registry:
            sandbox = await Sandbox.start(self._backend, sandbox_for(wanted.language, largest))
            fetcher = Fetcher(sandbox, wanted, registry, partial(setattr, download, "status"))
            try:
                await fetcher.make()
                async with aclosing(fetcher.archive(largest)) as archive:
                    held = await cache.store(key, archive, registry.record, fetcher.warnings)
            finally:
                sandbox.discard()
        self._keep_at_hand(held.name, at_hand := asyncio.Future[Record]())
        at_hand.set_result(registry.record)
        return held

    async def _load_record(self, language: Language, name: str) -> Record:
        async with keeper(self._backend, self._settings, language) as cache:
            return await cache.record(name)

    def _keep_at_hand(self, name: str, record: asyncio.Future[Record]) -> None:
        self._records[name] = record
        for old in list(self._records)[:-_RECORDS_AT_HAND]:
            del self._records[old]

    def _is_fresh(self, wanted: PackageSet, held: Held | None) -> bool:
        may_age = self._settings.enabled and wanted.follows_releases
        return bool(held and not (may_age and time.time() - held.made_at > _FRESH_SECONDS))
