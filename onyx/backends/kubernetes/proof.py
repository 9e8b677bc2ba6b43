"""Tests what a pod's spec cannot promise: no network, and a cap on processes."""

import asyncio

from onyx.errors import Unavailable
from onyx.sandbox.link import Output
from onyx.sandbox.sandbox import Sandbox
from onyx.scripts import read_script

MOST_PROCESSES = 20_000

_PROBE = read_script(__package__, "probe.py")


async def prove_no_network(sandbox: Sandbox, listener: Sandbox, address: str) -> None:
    heard = asyncio.Queue[bytes]()
    argv = ["python3", "-c", _PROBE, "listen", address]
    listening = asyncio.create_task(
        listener.execute(argv, 30, Output(heard.put_nowait, heard.put_nowait))
    )
    try:
        said = await asyncio.wait_for(heard.get(), 15)
        if not said.startswith(b"True"):
            raise TimeoutError
        reached = await _probe(sandbox, "reach", address)
        if listening.done():
            raise TimeoutError
    except TimeoutError:
        raise Unavailable("Onyx's own listener did not work, so isolation is unproven.") from None
    finally:
        listening.cancel()
        await asyncio.gather(listening, return_exceptions=True)
    if reached not in ("True", "False"):
        raise Unavailable(f"The network probe failed, so isolation is unproven: {reached[-200:]}")
    if reached == "True":
        raise Unavailable(
            "A sandbox pod could reach another pod, so this cluster does not isolate them. "
            "Apply the deny-all NetworkPolicy, and use a network plugin that enforces it."
        )


async def process_cap(sandbox: Sandbox, most: int = MOST_PROCESSES) -> int | None:
    """About where the cap is, or None if there is none below `most`."""
    count = await _probe(sandbox, "threads", str(most))
    if not count.isdigit():
        raise Unavailable(f"The process probe failed, so its cap is unproven: {count[-200:]}")
    return int(count) or None


async def _probe(sandbox: Sandbox, *args: str) -> str:
    said = bytearray()
    await sandbox.execute(["python3", "-c", _PROBE, *args], 30, Output(said.extend, said.extend))
    return said.decode(errors="replace").strip()
