"""Has the real package manager fetch and build a set, with the gate as its only way out."""

import re
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import suppress

from onyx.backends import STDOUT
from onyx.installer.project import Order
from onyx.model import FOLDER, BadRequest, File, Unavailable
from onyx.packages.failure import TOO_LARGE, failure
from onyx.packages.gate.gate import Gate
from onyx.packages.gate.record import Record
from onyx.packages.gate.registry import Registry
from onyx.packages.package_set import PackageSet
from onyx.packages.steps import SECONDS, step
from onyx.packages.strays import refuse_strays
from onyx.sandbox.connection import Output
from onyx.sandbox.sandbox import Sandbox
from onyx.util.background import in_thread
from onyx.util.capture import Capture
from onyx.util.units import KIB, MIB
from onyx.util.words import printable

_PACK = 'exec 3>&1; said=$(tar -cC /onyx/packages . 2>&1 >&3) && said=whole; printf %s "$said" >&2'


class StepFailed(Exception):
    """Its message is what the step said."""


class Fetcher:
    def __init__(
        self, sandbox: Sandbox, wanted: PackageSet, registry: Registry, tell: Callable[[str], None]
    ) -> None:
        self._sandbox, self._wanted, self._registry, self._tell = sandbox, wanted, registry, tell
        self._installer = wanted.installer
        self._open = Gate(self._installer, registry=registry)
        self.warnings: list[str] = []

    async def make(self) -> None:
        """Fetches and builds the set."""
        files: dict[str, bytes] = {}
        for order in reversed(self._wanted.orders):
            files |= order.placeholders | order.files
        workspace = {f"/workspace/{path}": File(content) for path, content in files.items()}
        helpers = zip(self._installer.scripts[1:], self._installer.files[1:], strict=True)
        own = {f"/onyx/installer/{name}": File(content) for name, content in helpers}
        await self._sandbox.write({"/onyx/packages": FOLDER, **own, **workspace})
        try:
            await self._in_each_folder("fetch", self._open)
            if self._wanted.checks_strays:
                await in_thread(refuse_strays, self._wanted, self._registry)
            if await self._sandbox.has_note("needs-build"):
                await self._in_each_folder("build", Gate(self._installer, self._recorded))
            await self._run(step(self._installer, "finish"))
        except StepFailed as said:
            raise failure(self._wanted.language, str(said), self._open.refused) from None

    async def archive(self, largest: int) -> AsyncGenerator[bytes, None]:
        """The set's files, as an untrusted tar archive in parts."""
        part, said, size = bytearray(), Capture(KIB), 0
        stream = await self._sandbox.attach(["sh", "-c", _PACK])
        try:
            with suppress(ConnectionError):  # That is its end.
                while chunk := await stream.receive(SECONDS):
                    (part.extend if chunk[0] == STDOUT else said.write)(chunk[1])
                    if (size := size + len(chunk[1])) > largest:
                        raise BadRequest(TOO_LARGE)
                    if len(part) > 4 * MIB:
                        yield bytes(part)
                        part.clear()
        finally:
            stream.discard()
        if said.text() != "whole":
            raise Unavailable(f"its files could not be read. {said.text()}")
        yield bytes(part)

    async def _recorded(self) -> Record:
        return self._registry.record

    async def _in_each_folder(self, name: str, gate: Gate) -> None:
        wanted, specs = self._wanted, self._wanted.specs
        shared = {
            **self._installer.site.fetch_variables(self._registry.setup),
            "project": "yes" if wanted.orders else "",
            # The check has to see the files of the image's own packages too.
            "isolated": "yes" if wanted.is_isolated or wanted.may_stray else "",
            "other_versions": " ".join(wanted.other_versions),
        }
        for order in wanted.orders or [Order()]:
            variables = map("=".join, (shared | order.variables).items())
            enter = ["sh", "-c", 'cd "./$0" && exec "$@"', order.folder]
            command = ["env", *variables, *enter, *step(self._installer, name, *specs)]
            async with gate.opened_in(self._sandbox) as through_gate:
                await self._run([*through_gate, *command])
            specs = []

    async def _run(self, argv: Sequence[str]) -> None:
        said = Capture(64 * KIB)

        def listen(data: bytes) -> None:
            said.write(data)
            if seen := re.search(self._wanted.language.symptom("progress").encode(), data):
                self._tell(seen[0].decode(errors="replace")[:200])

        output = Output(listen, listen, 64 * MIB)
        outcome = await self._sandbox.run(
            argv, SECONDS, output, stopped=lambda: bool(self._registry.fault)
        )
        if self._registry.fault:
            raise self._registry.fault
        if outcome.ending == "timeout":
            raise Unavailable(f"it took more than {SECONDS} s.")
        if outcome.ending == "out_of_memory":
            raise BadRequest(TOO_LARGE)
        if outcome.exit_code != 0:
            raise StepFailed(said.text())
        found = re.findall(r"(?m)^Warning for the set: (.+)", said.text())
        self.warnings += [printable(each.strip()[:400]) for each in found[:10]]
