"""Makes many calls with faults mixed in, and checks every verdict, and that nothing has leaked."""

import argparse
import asyncio
import random
import sys
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

import docker
import psutil
from fastmcp import Client

from scripts.client import onyx_client, server_process
from scripts.relay import Relay
from scripts.workloads import WORKLOADS

AT_ONCE, WAIT = 4, 3
MEMORY_GROWTH = 2e6
# The pool keeps extra spares for a minute after a burst, and their number varies.
SETTLE_SECONDS, COMPARED = 75, (4, 9)

# What each fault runs in bash, and the status that must come of it.
FAULTS = {
    "timeout": ("sleep 99", "timeout"),
    "crash": ("kill -SEGV $$", "runtime_error"),
    "memory": ("tail /dev/zero", "out_of_memory"),
    "flood": ("yes", "output_limit"),
    "orphans": ("sleep 99 & setsid sleep 99 &", "ok"),
}
# How often each kind of trial comes, in a thousand.
WEIGHTS = {
    "python": 115,
    "node": 70,
    "java": 10,
    "c": 40,
    "cpp": 5,
    "rust": 10,
    "go": 5,
    "timeout": 10,
    "crash": 10,
    "memory": 3,
    "flood": 3,
    "orphans": 10,
    "cancelled": 15,
    "removed": 5,
    "job": 10,
    "stopped job": 10,
    "session": 640,
    "cancelled in a session": 15,
    "timeout in a session": 10,
    "frozen engine": 2,
    "paused server": 2,
}

Fields = dict[str, Any]


class Wrong(Exception):
    pass


def expect(result: Fields, **wanted: object) -> None:
    if any(result.get(name) != value for name, value in wanted.items()):
        raise Wrong(f"wanted {wanted}, got {str(result)[:400]}")


class Soak:
    """Each trial gets its number and a session's name, which no other trial has just then."""

    def __init__(self, client: Client[Any], relay: Relay) -> None:
        self.client, self.relay, self.server = client, relay, server_process()
        self.api = docker.from_env().api
        self.done, self.counts = Counter[str](), Counter[str]()
        self.wrong: list[str] = []
        self.one_hiccup = asyncio.Lock()
        self.trials: dict[str, Callable[[int, str], Awaitable[None]]] = {
            **{name: partial(self.program, name) for name in WORKLOADS},
            **{name: partial(self.fault, name) for name in FAULTS},
            "cancelled": self.cancelled,
            "removed": self.removed,
            "job": self.job,
            "stopped job": self.stopped_job,
            "session": self.count,
            "cancelled in a session": self.cancelled_in_session,
            "timeout in a session": self.timeout_in_session,
            "frozen engine": partial(self.hiccup, partial(relay.freeze, 6)),
            "paused server": partial(self.hiccup, self.pause_server),
        }

    def containers(self) -> list[str]:
        label = {"label": f"onyx.pid={self.server.pid}"}
        return [each["Id"] for each in self.api.containers(all=True, filters=label)]

    async def ask(self, language: str, code: str, **more: object) -> Fields:
        arguments = {"language": language, "code": code, "timeout": 60, **more}
        reply = await self.client.call_tool_mcp("run_code", arguments)
        return dict(reply.structured_content or {"error": str(reply.content)})

    async def call(self, language: str, code: str, **more: object) -> Fields:
        """Follows a job to its end, as a model would."""
        result = await self.ask(language, code, **more)
        while result.get("status") == "running":
            result = await self.ask(language, "", job=result["job"])
        return result

    async def program(self, language: str, number: int, _: str) -> None:
        expect(
            await self.call(language, WORKLOADS[language].code.replace("NUMBER", str(number))),
            stdout=f"{number}\n",
        )

    async def fault(self, kind: str, number: int, _: str) -> None:
        code, status = FAULTS[kind]
        seconds = 0.5 if kind == "timeout" else 60
        expect(await self.call("bash", code, timeout=seconds), status=status)

    async def cancelled(self, number: int, _: str) -> None:
        await self.cancel(number, "bash", "sleep 99")

    async def cancel(self, number: int, language: str, code: str, **more: object) -> None:
        with suppress(TimeoutError):
            patience = random.Random(number).uniform(0, 1.5)
            result = await asyncio.wait_for(self.ask(language, code, timeout=10, **more), patience)
            raise Wrong(f"it ended before it was cancelled: {result}")

    async def removed(self, number: int, _: str) -> None:
        marker = f"sleep 59.{number}0"

        def remove() -> None:
            for container in self.containers():
                with suppress(docker.errors.APIError):
                    if f"'{marker}'" in str(self.api.top(container)):
                        self.api.remove_container(container, force=True)

        call = asyncio.create_task(self.call("bash", marker))
        while not (await asyncio.wait([call], timeout=0.5))[0]:
            await asyncio.to_thread(remove)
        if "outcome is unknown" not in call.result().get("error", ""):
            raise Wrong(str(call.result()))

    async def job(self, number: int, _: str) -> None:
        result = await self.call("bash", f"sleep {WAIT + 0.5}; echo {number}")
        expect(result, status="ok", stdout=f"{number}\n")

    async def stopped_job(self, number: int, _: str) -> None:
        expect(first := await self.ask("bash", "sleep 99"), status="running")
        expect(await self.call("bash", "", job=first["job"], stop=True), status="stopped")

    async def count(self, number: int, session: str, first: str = "", seconds: float = 60) -> None:
        """Adds one to a variable, which shows that the session has lost nothing."""
        self.counts[session] += 1
        code = f"{first}\ncount = globals().get('count', 0) + 1\ncount"
        result = await self.call("python", code, session=session, timeout=seconds)
        expect(result, status="ok", value=str(self.counts[session]))

    async def cancelled_in_session(self, number: int, session: str) -> None:
        await self.cancel(number, "python", "import time; time.sleep(99)", session=session)
        await self.count(number, session)

    async def timeout_in_session(self, number: int, session: str) -> None:
        result = await self.call("python", "while True: pass", session=session, timeout=1)
        expect(result, status="timeout")
        await self.count(number, session)

    async def hiccup(self, cause: Callable[[], Awaitable[None]], number: int, session: str) -> None:
        """A program ends in time, and its limit passes, while nothing of it can be heard."""
        async with self.one_hiccup:
            call = asyncio.create_task(self.count(number, session, "import time; time.sleep(2)", 5))
            await asyncio.sleep(1)
            await cause()
            await call

    async def pause_server(self) -> None:
        self.server.suspend()
        try:
            await asyncio.sleep(12)
        finally:
            self.server.resume()

    async def run(self, numbers: range) -> None:
        queue = iter(numbers)

        async def work(session: str) -> None:
            for number in queue:
                [kind] = random.Random(number).choices([*WEIGHTS], [*WEIGHTS.values()])
                self.done[kind] += 1
                try:
                    await self.trials[kind](number, session)
                except Wrong as wrong:
                    self.wrong.append(f"call {number} ({kind}): {wrong}")
                    print(self.wrong[-1], flush=True)

        await asyncio.gather(*(work(f"worker-{n}") for n in range(AT_ONCE)))

    async def held(self, quiet_seconds: float) -> dict[str, int]:
        """What the server holds that long after a call in each language."""
        for name, workload in WORKLOADS.items():
            await self.call(name, workload.code.replace("NUMBER", str(0)))
        await self.call("bash", "true")
        await asyncio.sleep(quiet_seconds)
        sockets = self.server.net_connections("unix")
        return {
            "containers": len(self.containers()),
            "threads": self.server.num_threads(),
            "files": self.server.num_fds() - len(sockets),
            "sockets": len(sockets),
            "memory": self.server.memory_info().rss,
        }


async def main(calls: int) -> bool:
    engine: Any = docker.from_env().api
    relay, held = Relay(engine._custom_adapter.socket_path), []
    async with (
        relay.listening() as address,
        onyx_client(f"--wait={WAIT}", DOCKER_HOST=address) as client,
    ):
        soak = Soak(client, relay)
        for tenth in range(10):
            await soak.run(range(calls * tenth // 10, end := calls * (tenth + 1) // 10))
            held.append(await soak.held(SETTLE_SECONDS if tenth in COMPARED else 0))
            print(f"After {end} calls: {held[-1]}", flush=True)
    print(dict(soak.done))
    psutil.wait_procs([soak.server], timeout=5)
    # Idle connections to the engine are kept for reuse, up to a fixed number.
    slack = {"memory": MEMORY_GROWTH, "sockets": 2 * AT_ONCE}
    half, last = (held[tenth] for tenth in COMPARED)
    soak.wrong += [f"{name} grew" for name in half if last[name] > half[name] + slack.get(name, 0)]
    soak.wrong += [f"container {each} outlived the server" for each in soak.containers()]
    print("\n".join(soak.wrong) or "Every answer was right and nothing leaked.")
    return not soak.wrong


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=2000)
    sys.exit(not asyncio.run(main(parser.parse_args().calls)))
