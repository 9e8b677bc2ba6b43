"""Waiting for the end of a server's life."""

import asyncio
import signal


async def until_signalled(serving: asyncio.Task[None]) -> None:
    """Returns at SIGINT or SIGTERM, or when `serving` ends by itself."""
    loop = asyncio.get_running_loop()
    over = asyncio.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(over.set))
    serving.add_done_callback(lambda _: over.set())
    await over.wait()
