"""Tests what a pod's spec cannot promise: no network, and a cap on processes."""

import asyncio
from contextlib import suppress

from onyx.backends import STDOUT, Container
from onyx.model import Unavailable
from onyx.util.scripts import read_script

MOST_PROCESSES = 20_000
COMMAND = ("python3", "-c", read_script(__package__, "probe.py"))
"""What the containers that are passed here must be running."""


async def prove_no_network(sandbox: Container, listener: Container, address: str) -> None:
    """Raises unless the sandbox fails to reach a listener that works both before and after."""
    await _ask(listener, f"listen {address}")
    before, reached, after = [
        await _ask(each, f"reach {address}") for each in (listener, sandbox, listener)
    ]
    if (before, after) != ("True", "True"):
        raise Unavailable("Onyx's own listener did not work, so isolation is unproven.")
    if reached not in ("True", "False"):
        raise Unavailable(f"The network probe failed, so isolation is unproven: {reached}")
    if reached == "True":
        raise Unavailable(
            "A sandbox pod could reach another pod, so this cluster does not isolate them. "
            "Apply the deny-all NetworkPolicy, and use a network plugin that enforces it."
        )


async def process_cap(sandbox: Container, most: int = MOST_PROCESSES) -> int | None:
    """About where the cap is, or None if there is none below `most`."""
    count = await _ask(sandbox, f"threads {most}")
    if not count.isdigit():
        raise Unavailable(f"The process probe failed, so its cap is unproven: {count}")
    return int(count) or None


async def _ask(probe: Container, question: str) -> str:
    """The probe's one-line answer, or the end of whatever it said instead."""
    said = b""
    with suppress(ConnectionError, TimeoutError):
        async with asyncio.timeout(30):
            await probe.send(f"{question}\n".encode())
            while True:
                stream, data = await probe.receive(30) or (None, b"")
                said += data
                if stream == STDOUT and data.endswith(b"\n"):
                    break
    return said.decode(errors="replace").strip()[-200:]
