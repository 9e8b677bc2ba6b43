"""Serves one client on stdin and stdout, until it leaves or a signal comes."""

import asyncio
import os
import sys

from onyx.api.service import Service
from onyx.server.signals import until_signalled
from onyx.server.tool import make_server

_GREETING_SECONDS = 0.4  # A client first asks for the tool, and should not have to share the CPU.


async def serve_stdio(service: Service, text_only: bool) -> None:
    service.warm_up()
    server = make_server(service, text_only)
    asyncio.get_running_loop().call_later(_GREETING_SECONDS, service.expect_a_model)
    serving = asyncio.create_task(server.run_stdio_async(show_banner=False, log_level="WARNING"))
    await until_signalled(serving)
    await service.close()
    if not serving.done():
        # The transport is blocked in a read of stdin that nothing can cancel.
        sys.stderr.flush()
        os._exit(0)
    serving.result()
