"""An MCP client with a server of its own, for the demo, the benchmark and the soak."""

import asyncio
import json
import os
import secrets
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import psutil
from fastmcp import Client
from fastmcp.client.transports import StdioTransport


def onyx_client(*flags: str, **env: str) -> Client[Any]:
    transport = StdioTransport(
        sys.executable,
        ["-m", "onyx", "serve", *flags],
        env={**os.environ, **env},
        keep_alive=False,
        log_file=Path(os.devnull),
    )
    return Client(transport)


@asynccontextmanager
async def onyx_over_http() -> AsyncIterator[Client[Any]]:
    token = secrets.token_hex()
    command = [sys.executable, "-m", "onyx", "--http", "127.0.0.1:0"]
    env = {**os.environ, "ONYX_TOKEN": token}
    server = await asyncio.create_subprocess_exec(*command, env=env, stderr=asyncio.subprocess.PIPE)
    try:
        assert server.stderr
        port = json.loads(await server.stderr.readline())["port"]
        async with Client(f"http://127.0.0.1:{port}/mcp", auth=token) as client:
            yield client
    finally:
        server.terminate()
        await server.communicate()


def server_process() -> psutil.Process:
    """The one server that this process has started."""
    [server] = [child for child in psutil.Process().children() if "serve" in child.cmdline()]
    return server


def peak_memory(process: psutil.Process) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
