"""The host's side of keeper.sh: looks sets up in the cache, puts them there, and reads records."""

import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import NamedTuple

from onyx.backends import Backend
from onyx.config.schema import PackageSettings
from onyx.languages.language import Language
from onyx.model import File, Mount, OnyxError, SandboxError, Unavailable
from onyx.packages.gate.record import Record
from onyx.sandbox.connection import Output, Sink, ignore
from onyx.sandbox.sandbox import Sandbox
from onyx.util.capture import Capture
from onyx.util.scripts import read_script
from onyx.util.units import GIB, KIB

_SCRIPT = read_script(__package__, "keeper.sh")
_SECONDS, _LONGEST_FETCH = 600, 3600


class Held(NamedTuple):
    """A set in the cache."""

    name: str
    """Whoever knows it can read the set."""
    made_at: float
    warnings: list[str]


@asynccontextmanager
async def keeper(
    backend: Backend, settings: PackageSettings, language: Language
) -> AsyncIterator["Keeper"]:
    spec = language.plain_sandbox(cpus=2, memory=GIB, processes=32, open_files=1024)
    # An empty volume gets the mode of the folder that it covers, and anyone may write these.
    mounts = (
        Mount("volume", settings.volume, "/var/tmp", writable=True),
        Mount("volume", f"{settings.volume}-index", "/tmp", writable=True),
    )
    container = replace(spec.container, mounts=mounts)
    sandbox = await Sandbox.start(backend, replace(spec, container=container, support=()))
    try:
        yield Keeper(sandbox, settings.cache)
    except SandboxError as error:
        raise Unavailable(f"Fetching packages was cut short: {error}.") from None
    finally:
        sandbox.discard()


class Keeper:
    def __init__(self, sandbox: Sandbox, room: int) -> None:
        self._sandbox, self._room = sandbox, room

    async def find(self, key: str, pin: str) -> Held | None:
        """With a `pin`, the set stays until another gets that pin."""
        found = bytearray()
        await self._run(found.extend, "find", key, pin)
        await self._sandbox.keep_alive(_LONGEST_FETCH)
        if not found:
            return None
        first, *warnings = found.decode(errors="replace").splitlines()
        name, age = first.split()
        return Held(name, time.time() - int(age), warnings)

    async def store(
        self, key: str, archive: AsyncIterator[bytes], record: Record, warnings: list[str]
    ) -> Held:
        held = Held(f"{key}-{int(time.time())}-{secrets.token_hex(16)}", time.time(), warnings)
        notes = {"record": record.export(), "warnings": File("\n".join(warnings).encode())}
        try:
            await self._unpack(held.name, archive)
        except OnyxError:
            await self._run(ignore, "drop", held.name)
            raise
        await self._sandbox.write({f"/var/tmp/held/{held.name}/{n}": notes[n] for n in notes})
        await self._run(ignore, "commit", held.name, str(self._room // KIB))
        return held

    async def record(self, name: str) -> Record:
        record = Record()
        await self._run(record.file.write, "record", name)
        return record.index()

    async def output_of(self, argv: list[str]) -> bytes:
        said = bytearray()
        await self._sandbox.run(argv, _SECONDS, Output(said.extend, said.extend, 64 * KIB))
        return bytes(said)

    async def _unpack(self, name: str, archive: AsyncIterator[bytes]) -> None:
        """Has the archive unpacked while it is still being made."""
        stream = await self._sandbox.attach(["sh", "-c", _SCRIPT, "keeper.sh", "unpack", name])
        try:
            try:
                async for part in archive:
                    await stream.send(b"%d\n%b" % (len(part), part))
            finally:  # Its folder cannot be removed while it still writes there.
                await stream.send(b"end\n")
                _, said = await stream.receive(_SECONDS) or (0, b"it took too long")
        except ConnectionError as error:
            said = str(error).encode()
        finally:
            stream.discard()
        if said != b"whole":
            raise Unavailable(f"The packages could not be kept: {said.decode(errors='replace')}.")

    async def _run(self, sink: Sink, *words: str) -> None:
        said = Capture(KIB)
        argv = ["sh", "-c", _SCRIPT, "keeper.sh", *words]
        outcome = await self._sandbox.run(argv, _SECONDS, Output(sink, said.write))
        if outcome.exit_code != 0:
            cause = said.text().strip() or outcome.ending
            raise Unavailable(f"The packages could not be kept: {cause}.")
