"""An MCP client with a server of its own, for the demo, the benchmark and the soak."""

import os
import sys
from pathlib import Path
from typing import Any

import psutil
from fastmcp import Client
from fastmcp.client.transports import StdioTransport


def onyx_client(**env: str) -> Client[Any]:
    transport = StdioTransport(
        sys.executable,
        ["-m", "onyx", "serve"],
        env={**os.environ, **env},
        keep_alive=False,
        log_file=Path(os.devnull),
    )
    return Client(transport)


def server_process() -> psutil.Process:
    """The one server that this process has started."""
    [server] = [child for child in psutil.Process().children() if "serve" in child.cmdline()]
    return server
