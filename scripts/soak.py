"""Makes many calls with faults mixed in, then checks that nothing has leaked."""

import argparse
import asyncio
import random
import sys
from collections import Counter
from contextlib import suppress
from typing import Any

import docker
import psutil
from fastmcp import Client

from scripts.client import onyx_client, server_process
from scripts.workloads import WORKLOADS

AT_ONCE = 4
MEMORY_GROWTH = 10e6

# What each fault runs in bash, and the status that must come of it.
FAULTS = {
    "timeout": ("sleep 99", "timeout"),
    "crash": ("kill -SEGV $$", "runtime_error"),
    "memory": ("tail /dev/zero", "out_of_memory"),
    "flood": ("yes", "output_limit"),
    "orphans": ("sleep 99 & setsid sleep 99 &", "ok"),
}


class Soak:
    def __init__(self, client: Client[Any]) -> None:
        self.client, self.server = client, server_process()
        self.api = docker.from_env().api
        self.done = Counter[str]()
        self.wrong: list[str] = []

    def containers(self) -> list[str]:
        label = {"label": f"onyx.pid={self.server.pid}"}
        return [each["Id"] for each in self.api.containers(all=True, filters=label)]

    async def call(self, language: str, code: str, seconds: float = 60) -> dict[str, Any]:
        arguments = {"language": language, "code": code, "timeout": seconds}
        reply = await self.client.call_tool_mcp("run_code", arguments)
        return dict(reply.structured_content or {"error": str(reply.content)})

    async def one(self, number: int) -> None:
        chance = random.Random(number)
        kinds = [*WORKLOADS, *FAULTS, "cancelled", "removed"]
        weights = [30, 20, 4, 15, 2, 4, 2, 2, 1, 1, 2, 3, 2]
        [kind] = chance.choices(kinds, weights)
        result, right = {}, True
        if kind in WORKLOADS:
            result = await self.call(kind, WORKLOADS[kind].code % number)
            right = result.get("stdout") == f"{number}\n"
        elif kind in FAULTS:
            code, status = FAULTS[kind]
            result = await self.call("bash", code, 0.5 if kind == "timeout" else 60)
            right = result.get("status") == status
        elif kind == "cancelled":
            with suppress(TimeoutError):
                await asyncio.wait_for(self.call("bash", "sleep 99"), chance.uniform(0, 1.5))
        else:
            result = await self.removed_mid_run(number)
            right = "outcome is unknown" in result.get("error", "")
        self.done[kind] += 1
        if not right:
            self.wrong.append(f"call {number} ({kind}): {str(result)[:300]}")

    async def removed_mid_run(self, number: int) -> dict[str, Any]:
        marker = f"sleep 99.{number}0"
        call = asyncio.create_task(self.call("bash", marker))
        while not (await asyncio.wait([call], timeout=0.5))[0]:
            for container in self.containers():
                with suppress(docker.errors.APIError):
                    if f"'{marker}'" in str(self.api.top(container)):
                        self.api.remove_container(container, force=True)
        return call.result()

    async def run(self, numbers: range) -> dict[str, int]:
        """What the server holds once these calls are over and its pool has settled."""
        queue = iter(numbers)

        async def work() -> None:
            for number in queue:
                await self.one(number)

        await asyncio.gather(*(work() for _ in range(AT_ONCE)))
        for name, workload in WORKLOADS.items():
            await self.call(name, workload.code % 0)
        await self.call("bash", "true")
        await asyncio.sleep(15)
        sockets = self.server.net_connections("unix")
        return {
            "containers": len(self.containers()),
            "threads": self.server.num_threads(),
            "files": self.server.num_fds() - len(sockets),
            "sockets": len(sockets),
            "memory": self.server.memory_info().rss,
        }


async def main(calls: int) -> bool:
    async with onyx_client() as client:
        soak = Soak(client)
        early = await soak.run(range(calls // 10))
        print(f"After {calls // 10} calls: {early}", flush=True)
        late = await soak.run(range(calls // 10, calls))
        print(f"After {calls} calls: {late}\n{dict(soak.done)}")
    psutil.wait_procs([soak.server], timeout=5)
    # Idle connections to the engine are kept for reuse, up to a fixed number.
    slack = {"memory": MEMORY_GROWTH, "sockets": 2 * AT_ONCE}
    soak.wrong += [
        f"{name} grew" for name in early if late[name] > early[name] + slack.get(name, 0)
    ]
    soak.wrong += [f"container {each} outlived the server" for each in soak.containers()]
    print("\n".join(soak.wrong) or "Every answer was right and nothing leaked.")
    return not soak.wrong


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=2000)
    sys.exit(not asyncio.run(main(parser.parse_args().calls)))
