"""Sets of packages in a volume that only the fetching container can write."""

import asyncio
import hashlib
import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

from onyx.archive import File
from onyx.backends import Backend
from onyx.background import Progress
from onyx.config.schema import PackageSettings
from onyx.downloads import Download, Downloads
from onyx.errors import BadRequest, Unavailable
from onyx.languages.language import Language
from onyx.packages.index import Route, route_for
from onyx.sandbox.capture import Capture
from onyx.sandbox.link import Lost, Output
from onyx.sandbox.sandbox import Sandbox
from onyx.scripts import read_script
from onyx.units import GIB, KIB, MIB

PATIENCE = 40  # Clients give up after about 60 s.

_FETCH_SECONDS = 600
_AT_ONCE = 2
_SCRIPTS = {
    name: File(read_script(__package__, name).encode())
    for name in ("fetch.sh", "relay.pl", "wheels_only.py")
}
_UNREACHABLE = re.compile(r"Retrying \(|SSLError|ECONN|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|CERT")
_UNKNOWN = re.compile(r"No matching distribution|E404|ETARGET")


class PackageCache:
    def __init__(self, backend: Backend, settings: PackageSettings) -> None:
        self._backend, self._settings = backend, settings
        self._present: set[str] = set()
        self._downloads = Downloads()
        self._slots = asyncio.Semaphore(_AT_ONCE)

    async def provide(
        self,
        language: Language,
        packages: Mapping[str, str],
        progress: Progress,
        patience: float | None = PATIENCE,
    ) -> str:
        """The name of the set that holds these packages, once it is in the cache."""
        specs = sorted(packages.values())
        identity = repr([language.executor.installer, language.image, specs])
        name = hashlib.sha256(identity.encode()).hexdigest()[:16]
        if name not in self._present:
            # What images.toml lists must stay, since the registry may be out of reach later.
            pin = language.name if packages == language.packages else ""
            fetch = partial(self._fetch, language, specs, name, pin)
            await self._downloads.wait(name, ", ".join(specs), fetch, progress, patience)
        return name

    def forget(self, name: str) -> None:
        self._present.discard(name)

    async def close(self) -> None:
        await self._downloads.close()

    async def _fetch(
        self, language: Language, specs: list[str], name: str, pin: str, download: Download
    ) -> None:
        installer, said = language.executor.installer, Capture(8 * KIB)
        route = route_for(installer, self._settings)
        variables = route.variables | {"ONYX_LOOPBACK": " ".join(route.loopback)}
        exports = "".join(f"export {key}={shlex.quote(each)}\n" for key, each in variables.items())
        inputs = {"route.sh": File(exports.encode()), "certificates.pem": File(route.certificates)}

        def listen(data: bytes) -> None:
            said.write(data)
            if step := re.findall(rb"(?:Collecting|Installing collected) [\w.-]+", data):
                download.status = step[-1].decode()

        download.status = f"Fetching {', '.join(specs)}"
        async with self._slots:
            sandbox = await Sandbox.start(self._backend, self._fetcher(language, route))
            try:
                await sandbox.write(
                    {f"/workspace/{path}": file for path, file in (_SCRIPTS | inputs).items()}
                )
                argv = [
                    "sh",
                    "fetch.sh",
                    installer,
                    name,
                    str(self._settings.cache // KIB),
                    pin,
                    *specs,
                ]
                outcome = await sandbox.execute(
                    argv, _FETCH_SECONDS, Output(listen, listen, 16 * MIB)
                )
            except Lost as lost:
                raise Unavailable(f"Fetching packages was cut short: {lost}.") from None
            finally:
                sandbox.discard()
        if outcome.exit_code != 0:
            raise _failure(
                specs, said.text() if outcome.ending == "exit" else f"ERROR: {outcome.ending}"
            )
        self._present.add(name)

    def _fetcher(self, language: Language, route: Route) -> Language:
        room = 2 * self._settings.largest  # An installer holds both the download and its contents.
        shell = language.as_shell(
            cpus=2, disk=room, memory=room + GIB, processes=128, open_files=4096
        )
        # The language's own variables, mounts and grants are not the fetcher's business.
        network = "host" if route.loopback else "enabled"
        bare = {"env": (), "mounts": (), "grant": (), "network": network}
        return replace(
            shell,
            settings=shell.settings.model_copy(update=bare),
            workspace="/workspace",
            cache=(self._settings.volume, "rw"),
        )


def _failure(specs: Iterable[str], said: str) -> Exception:
    said = re.sub(r"(?<=//)[^/@\s]+@", "", said)  # An index's URL may hold a password.
    lines = [line for line in said.splitlines() if line.strip() and "log of this run" not in line]
    errors = [line for line in lines if re.match("ERROR|npm (ERR!|error)", line)] or lines[-4:]
    what, details = (
        f"Could not fetch {', '.join(specs)}",
        "\n".join(line[:300] for line in errors[:4]),
    )
    if cause := next(filter(_UNREACHABLE.search, lines), None):
        return Unavailable(
            f"{what}: the registry cannot be reached.\n{cause[:500]}\n"
            "Check the index, proxy and certificates under [packages] in images.toml."
        )
    if _UNKNOWN.search(said):
        return BadRequest(f"{what}: no such package or version, or no prebuilt one.\n{details}\n")
    return Unavailable(f"{what}.\n{details}\n")
