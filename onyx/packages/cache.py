"""Sets of packages in a volume that only the fetching container can write."""

import asyncio
import hashlib
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from onyx.backends import Backend
from onyx.config.schema import PackageSettings
from onyx.installers.installer import Installer
from onyx.languages.language import Language
from onyx.model import DriverRefused, File, Mount, SandboxError, SandboxSpec, Unavailable
from onyx.packages.route import Route, route_for
from onyx.sandbox.connection import Output
from onyx.sandbox.sandbox import Sandbox
from onyx.util.capture import Capture
from onyx.util.deadline import Deadline
from onyx.util.downloads import Download, Downloads
from onyx.util.scripts import read_script
from onyx.util.units import GIB, KIB, MIB

_RESERVE = 10  # A sandbox is still to be started.
_FETCH_SECONDS = 600
_AT_ONCE = 2
_SCRIPTS = {name: read_script(__package__, name) for name in ("fetch.sh", "relay.pl")}


class PackageCache:
    def __init__(self, backend: Backend, settings: PackageSettings) -> None:
        self._backend, self._settings = backend, settings
        self._present: set[str] = set()
        self._downloads = Downloads(_RESERVE)
        self._slots = asyncio.Semaphore(_AT_ONCE)

    def mounted_in(self, spec: SandboxSpec) -> SandboxSpec:
        """The same sandbox, but able to read the cache."""
        mounts = (*spec.container.mounts, Mount("volume", self._settings.volume, "/packages"))
        return replace(spec, container=replace(spec.container, mounts=mounts))

    async def provide(
        self, language: Language, packages: Mapping[str, str], deadline: Deadline
    ) -> str:
        """Fetches these packages unless they are in the cache, and returns their set's name."""
        assert language.installer
        specs = sorted(packages.values())
        identity = repr([language.installer.name, language.image.base, specs])
        name = hashlib.sha256(identity.encode()).hexdigest()[:16]
        if name not in self._present:
            # What images.toml lists must stay, since the registry may be out of reach later.
            pin = language.name if packages == language.packages else ""
            fetch = partial(self._fetch, language, specs, name, pin)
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
        self, language: Language, specs: list[str], name: str, pin: str, download: Download
    ) -> None:
        installer = language.installer
        assert installer
        route, said = route_for(installer, self._settings), Capture(8 * KIB)
        argv = ["sh", "fetch.sh", name, str(self._settings.cache // KIB), pin, *specs]

        def listen(data: bytes) -> None:
            said.write(data)
            if installer.progress and (steps := re.findall(installer.progress.encode(), data)):
                download.status = steps[-1].decode()

        download.status = f"Fetching {download.what}"
        async with self._slots:
            sandbox = await Sandbox.start(self._backend, self._fetcher(language, route))
            try:
                await sandbox.write(_inputs(installer, route))
                outcome = await sandbox.run(argv, _FETCH_SECONDS, Output(listen, listen, 16 * MIB))
            except SandboxError as error:
                raise Unavailable(f"Fetching packages was cut short: {error}.") from None
            finally:
                sandbox.discard()
        if outcome.exit_code != 0:
            text = said.text() if outcome.ending == "exit" else f"ERROR: {outcome.ending}"
            raise installer.failure(specs, text)
        self._present.add(name)

    def _fetcher(self, language: Language, route: Route) -> SandboxSpec:
        room = 2 * self._settings.largest  # An installer holds both the download and its contents.
        spec = language.plain_sandbox(
            cpus=2, disk=room, memory=room + GIB, processes=128, open_files=4096
        )
        container = replace(
            spec.container,
            network="host" if route.loopback else "enabled",
            # An empty volume gets the mode of the folder that it covers, and anyone may write this.
            mounts=(Mount("volume", self._settings.volume, "/var/tmp", writable=True),),
        )
        return replace(spec, container=container)


def _inputs(installer: Installer, route: Route) -> dict[str, File]:
    variables = route.variables | {"ONYX_LOOPBACK": " ".join(route.loopback)}
    exports = "".join(f"export {key}={shlex.quote(each)}\n" for key, each in variables.items())
    texts = {**_SCRIPTS, **installer.files, "install.sh": installer.script, "route.sh": exports}
    files = {f"/workspace/{name}": File(text.encode()) for name, text in texts.items()}
    return files | {"/workspace/certificates.pem": File(route.certificates)}
