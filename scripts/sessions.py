"""What a session's saving and carrying cost, by the size of its workspace."""

import statistics
import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from fastmcp import Client

from scripts.client import onyx_client

WORKSPACES = {
    "One small file": "echo >a",
    "A file of 100 MB": "head -c 100M /dev/urandom >a",
    "5,000 small files": "for n in {1..5000}; do echo $n >$n; done",
}
_CHANGE = "date +%N >changed"


async def timed(client: Client[Any], session: str, language: str, code: str) -> float:
    arguments = {"language": language, "code": code, "shell": True, "session": session}
    began = time.perf_counter()
    reply = await client.call_tool("run_code", arguments)
    if (reply.structured_content or {}).get("status") != "ok":
        raise SystemExit(f"{code!r} failed: {reply.content}")
    return (time.perf_counter() - began) * 1000


async def rows(rounds: int, scratch: Path) -> AsyncIterator[tuple[str, list[float]]]:
    """Medians, in ms: no change with no store and with one, a change, and that in another image."""
    (scratch / "images.toml").write_text("[sessions]\nkeep = 0")
    async with (
        onyx_client(ONYX_CONFIG_DIR=str(scratch)) as unsaved,
        onyx_client(ONYX_STATE_DIR=str(scratch)) as saved,
    ):
        for name, fill in WORKSPACES.items():
            for client in unsaved, saved:
                await timed(client, name, "bash", fill)
            calls = [
                (unsaved, "bash", "true"),
                (saved, "bash", "true"),
                (saved, "bash", _CHANGE),
                (saved, "node", _CHANGE),
                (saved, "bash", "true"),  # Back again, for the next round.
            ]
            samples = [
                [await timed(client, name, language, code) for client, language, code in calls]
                for _ in range(3 + rounds)
            ]
            yield name, [statistics.median(each) for each in zip(*samples[3:], strict=True)][:4]
