"""Builds a source package in a sandbox that has no network, no credentials and no cache."""

import re
from collections.abc import Sequence

from onyx.backends import Backend
from onyx.languages.language import Language
from onyx.model import File
from onyx.sandbox.connection import Output
from onyx.sandbox.sandbox import Sandbox
from onyx.util.capture import Capture
from onyx.util.units import GIB, KIB, MIB

_SECONDS = 120
_LARGEST = 128 * MIB  # It passes through the server's memory.
_CAUSE = re.compile(r"^\s+(\w+Error|error|Error|Exception): (?!subprocess-exited)|^[\w. ]+Error: ")


class BuildFailed(Exception):
    """Its message follows the package's name."""


async def build(backend: Backend, language: Language, fetcher: Sandbox) -> File:
    """Builds what the fetcher has laid out in its draft. The product is untrusted."""
    assert language.installer
    spec = language.plain_sandbox(disk=GIB, memory=2 * GIB, processes=128, open_files=4096)
    builder = await Sandbox.start(backend, spec)
    try:
        await builder.write_stdin(await _stdout(fetcher, ["tar", "-cC", "/tmp/draft", "."]))
        return File(await _stdout(builder, ["sh", "-ec", f"tar -x\n{language.installer.build}"]))
    finally:
        builder.discard()


async def _stdout(sandbox: Sandbox, argv: Sequence[str]) -> bytes:
    content, said = bytearray(), Capture(8 * KIB)
    outcome = await sandbox.run(argv, _SECONDS, Output(content.extend, said.write, _LARGEST))
    if outcome.ending != "exit":
        raise BuildFailed(f"has no wheel, and building it ended in {outcome.ending}.")
    if outcome.exit_code:
        causes = [line.strip() for line in said.text().splitlines() if _CAUSE.search(line)]
        cause = causes[-1] if causes else f"exit code {outcome.exit_code}"
        raise BuildFailed(f"has no wheel, and cannot be built with no compiler or network: {cause}")
    return bytes(content)
