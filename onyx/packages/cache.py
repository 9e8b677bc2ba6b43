"""Sets of packages in a volume that only the fetching container can write."""

import asyncio
import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from onyx.backends import Backend
from onyx.config.schema import PackageSettings
from onyx.installers.route import route_for
from onyx.languages.language import Language
from onyx.model import (
    DriverRefused,
    File,
    Mount,
    OnyxError,
    Route,
    SandboxError,
    SandboxSpec,
    Unavailable,
)
from onyx.packages.builder import BuildFailed, build
from onyx.sandbox.connection import Output, ignore
from onyx.sandbox.sandbox import Sandbox
from onyx.util.capture import Capture
from onyx.util.deadline import Deadline
from onyx.util.downloads import Download, Downloads
from onyx.util.scripts import read_script
from onyx.util.units import GIB, KIB, MIB

_RESERVE = 10  # A sandbox is still to be started.
_FETCH_SECONDS = 600
_AT_ONCE = 2
_NEEDS_BUILDING, _MOST_BUILDS = 3, 10
_SCRIPTS = {name: File(read_script(__package__, name).encode()) for name in ("fetch.sh", "look.sh")}


class NeedsVersion(Exception):
    """A language cannot have some packages, but another of its versions can."""

    def __init__(self, language: Language, error: OnyxError) -> None:
        self.language, self.error = language, error


class PackageCache:
    def __init__(self, backend: Backend, settings: PackageSettings) -> None:
        self._backend, self._settings = backend, settings
        self._present: set[str] = set()
        self._refused: dict[str, NeedsVersion] = {}
        self._downloads = Downloads(_RESERVE)
        self._slots = asyncio.Semaphore(_AT_ONCE)

    def mounted_in(self, spec: SandboxSpec) -> SandboxSpec:
        """The same sandbox, but able to read the cache."""
        mounts = (*spec.container.mounts, Mount("volume", self._settings.volume, "/packages"))
        return replace(spec, container=replace(spec.container, mounts=mounts))

    async def provide(
        self, language: Language, packages: Mapping[str, str], deadline: Deadline
    ) -> str:
        """Fetches these packages unless they are in the cache, and returns their set's name.

        Raises `NeedsVersion` if only another version of the language can have them.
        """
        specs = _specs(language, packages)
        name = _set_name(language, specs)
        if name in self._refused:
            raise self._refused[name].with_traceback(None)
        if name not in self._present:
            # What images.toml lists must stay, since the registry may be out of reach later.
            pin = language.image.label if specs == _specs(language, language.packages) else ""
            fetch = partial(self._fetch, language, packages, name, pin)
            await self._downloads.wait(name, ", ".join(specs), fetch, deadline)
        return name

    async def link(
        self, sandbox: Sandbox, language: Language, packages: Mapping[str, str], deadline: Deadline
    ) -> None:
        """Makes the packages importable, and fetches them again if they made room for others."""
        for _ in range(2):
            name = await self.provide(language, packages, deadline)
            with suppress(DriverRefused):
                return await sandbox.link_packages(name)
            self._present.discard(name)
        raise DriverRefused("its packages keep vanishing from the cache, which may be too small")

    async def close(self) -> None:
        await self._downloads.close()

    async def _fetch(
        self,
        language: Language,
        packages: Mapping[str, str],
        name: str,
        pin: str,
        download: Download,
    ) -> None:
        installer, specs = language.installer, _specs(language, packages)
        assert installer
        route = route_for(installer, self._settings)
        argv = ["sh", "fetch.sh", name, str(self._settings.cache // KIB), pin, *specs]

        download.status = f"Fetching {download.what}"
        async with self._slots:
            sandbox = await Sandbox.start(self._backend, self._fetcher(language, route))
            try:
                files = {**route.files, **_SCRIPTS}
                await sandbox.write({f"/workspace/{path}": each for path, each in files.items()})
                if said := await self._install(sandbox, language, argv, download):
                    raise await self._explain(sandbox, language, packages, said)
            except SandboxError as error:
                raise Unavailable(f"Fetching packages was cut short: {error}.") from None
            finally:
                sandbox.discard()
        self._present.add(name)

    async def _install(
        self, fetcher: Sandbox, language: Language, argv: list[str], download: Download
    ) -> str | None:
        """Runs fetch.sh, and again after each build that it asks for. Says what failed, if any."""
        assert language.installer
        progress, unbuilt = language.installer.progress, ""

        def listen(data: bytes) -> None:
            said.write(data)
            if progress and (steps := re.findall(progress.encode(), data)):
                download.status = steps[-1].decode()

        for _ in range(_MOST_BUILDS + 1):
            said = Capture(8 * KIB)
            outcome = await fetcher.run(argv, _FETCH_SECONDS, Output(listen, listen, 16 * MIB))
            if outcome.ending != "exit":
                return f"ERROR: {outcome.ending}"
            wanted = re.search(r"^Needs building: (\w[\w.+!-]*)$", said.text(), re.MULTILINE)
            if not (outcome.exit_code == _NEEDS_BUILDING and wanted):
                return f"{unbuilt}{said.text()}\n" if outcome.exit_code else None
            download.status, place = f"Building {wanted[1]}", f"/workspace/built/{wanted[1]}"
            try:
                await fetcher.write({place: await build(self._backend, language, fetcher)})
            except BuildFailed as failure:  # The installer may find a way without it.
                unbuilt += f"ERROR: {wanted[1].partition('-')[0]} {failure}\n"
        return f"ERROR: More than {_MOST_BUILDS} of them would have to be built from source."

    async def _explain(
        self, fetcher: Sandbox, language: Language, packages: Mapping[str, str], said: str
    ) -> Exception:
        """The error for a failed fetch, once it is known whether another version would do."""
        assert language.installer
        own = _specs(language, packages)
        error = language.installer.failure(own, said)
        online = not re.search(language.installer.unreachable, said)
        for other in language.versions.values():
            specs = _specs(other, packages)
            argv = ["sh", "look.sh", _set_name(other, specs), other.variant * online, *specs]
            if (await fetcher.run(argv, _FETCH_SECONDS, Output(ignore, ignore))).exit_code == 0:
                needs = NeedsVersion(other, error)
                if online:
                    self._refused[_set_name(language, own)] = needs
                return needs
        return error

    def _fetcher(self, language: Language, route: Route) -> SandboxSpec:
        room = 2 * self._settings.largest  # An installer holds both the download and its contents.
        spec = language.plain_sandbox(
            cpus=2, disk=room, memory=room + GIB, processes=128, open_files=4096
        )
        container = replace(
            spec.container,
            network=route.network,
            # An empty volume gets the mode of the folder that it covers, and anyone may write this.
            mounts=(Mount("volume", self._settings.volume, "/var/tmp", writable=True),),
        )
        return replace(spec, container=container)


def _specs(language: Language, packages: Mapping[str, str]) -> list[str]:
    return sorted(language.lacking(packages).values())


def _set_name(language: Language, specs: list[str]) -> str:
    """A set leaves out the dependencies that the image has, so it is that image's alone."""
    image = language.image
    identity = repr([language.executor.installer, image.base, specs, *image.extras.wheels])
    return hashlib.sha256(identity.encode()).hexdigest()[:16]
