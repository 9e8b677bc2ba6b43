"""Serves one client on stdin and stdout, until it leaves or a signal comes."""

import asyncio
import os
import sys

from fastmcp import FastMCP

from onyx.run.runner import Runner
from onyx.server.signals import until_signalled


async def serve_stdio(server: FastMCP, runner: Runner) -> None:
    serving = asyncio.create_task(server.run_stdio_async(show_banner=False, log_level="WARNING"))
    await until_signalled(serving)
    await runner.close()
    if not serving.done():
        # The transport is blocked in a read of stdin that nothing can cancel.
        sys.stderr.flush()
        os._exit(0)
    serving.result()
