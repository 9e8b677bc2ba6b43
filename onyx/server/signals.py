"""Waiting for the end of a server's life."""

import asyncio
import signal
import sys


async def until_signalled(serving: asyncio.Task[None]) -> None:
    """Returns at SIGINT or SIGTERM, or when `serving` ends by itself."""
    loop = asyncio.get_running_loop()
    over = asyncio.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        if sys.platform == "win32":
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(over.set))
        else:  # This also wakes an idle loop when another thread has taken the signal.
            loop.add_signal_handler(number, over.set)
    serving.add_done_callback(lambda _: over.set())
    await over.wait()
