"""Serves one client on stdin and stdout, until it leaves or a signal comes."""

import asyncio
import os
import signal
import sys

from fastmcp import FastMCP

from onyx.run.runner import Runner


async def serve_stdio(server: FastMCP, runner: Runner) -> None:
    loop = asyncio.get_running_loop()
    signalled = asyncio.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(signalled.set))
    serving = asyncio.create_task(server.run_stdio_async(show_banner=False, log_level="WARNING"))
    waiting = asyncio.create_task(signalled.wait())
    await asyncio.wait([serving, waiting], return_when=asyncio.FIRST_COMPLETED)
    await runner.close()
    if not serving.done():
        # The transport is blocked in a read of stdin that nothing can cancel.
        sys.stderr.flush()
        os._exit(0)
    serving.result()
