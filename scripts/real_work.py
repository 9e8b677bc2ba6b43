"""The benchmark's rows for real work: first calls, bursts, charts and exercises."""

import asyncio
import statistics
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Any, NamedTuple

from fastmcp import Client
from mcp.types import CallToolResult

from onyx.backends.recipe import base_name, extended_name
from onyx.languages.catalog import Catalog
from scripts.client import onyx_client
from scripts.workloads import WORKLOADS, call, docker_run, in_docker, numbers, through

Timed = Callable[[], Awaitable[float]]

PROGRAMS = sorted(Path(__file__).with_name("programs").iterdir())
EXERCISES = {"java": ".java", "cpp": ".cpp", "rust": ".rs", "go": ".go"}

CHART = """
import pandas as pd
import matplotlib.pyplot as plt
frame = pd.DataFrame({"month": list("abcdef") * 4, "sales": range(24)})
totals = frame.groupby("month")["sales"].sum()
%s
plt.title("Sales")
plt.savefig("chart.png")
assert open("chart.png", "rb").read(4)[1:] == b"PNG"
print(NUMBER)
"""
DRAWINGS = ("plt.bar(totals.index, totals)", "totals.plot()", "plt.scatter(totals, totals * 2)")


class Row(NamedTuple):
    work: str
    against: str
    onyx: float
    other: float


async def by_turns(rounds: int, pause: float, *ways: Timed) -> list[float]:
    """The median milliseconds of each way. Each sample follows a pause, as a model's call does."""
    samples: list[list[float]] = [[] for _ in ways]
    for _ in range(rounds):
        for way, own in zip(ways, samples, strict=True):
            await asyncio.sleep(pause)
            own.append(await way())
    return [statistics.median(each) for each in samples]


async def many(count: int, at_once: int, one: Timed) -> float:
    async def worker() -> None:
        for _ in range(count // at_once):
            await one()

    began = time.perf_counter()
    await asyncio.gather(*(worker() for _ in range(at_once)))
    return 1000 * (time.perf_counter() - began)


async def plain() -> float:
    return await docker_run("python", next(numbers))


async def first_call() -> float:
    began = time.perf_counter()
    async with onyx_client() as client:
        await client.list_tools()
        # This client would compile the output schema during its first call.
        sample = CallToolResult(content=[], structured_content={"status": "ok", "summary": ""})
        await client.session.validate_tool_result("run_code", sample)
        await asyncio.sleep(5 - (time.perf_counter() - began))
        return await through(client)("python", next(numbers))


async def start_up() -> float:
    began = time.perf_counter()
    async with onyx_client() as client:
        await client.list_tools()
        return 1000 * (time.perf_counter() - began)


async def bare_import() -> float:
    began, command = time.perf_counter(), [sys.executable, "-c", "from fastmcp import FastMCP"]
    await asyncio.to_thread(subprocess.run, command, check=True)
    return 1000 * (time.perf_counter() - began)


async def pool_rows(client: Client[Any], rounds: int, pause: float) -> AsyncIterator[Row]:
    async def warm() -> float:
        return await through(client)("python", next(numbers))

    onyx, other = await by_turns(rounds, pause, lambda: many(4, 4, warm), lambda: many(4, 4, plain))
    yield Row("Four Python calls at once", "`docker run`", onyx, other)


async def compare(
    client: Client[Any], name: str, programs: list[str], rounds: int, pause: float
) -> list[float]:
    """For Onyx and for the plain toolchain, the mean of the programs' medians."""
    image, command = Catalog().find(name).image, WORKLOADS[name].plain

    async def measure(program: str) -> list[float]:
        async def onyx() -> float:
            return await call(client, name, program, next(numbers))

        async def other() -> float:
            if name != "python":
                return (await in_docker(name, program, next(numbers), command, base_name(image)))[0]
            # Its first run lists the fonts, which on a desktop has long been done.
            timed = f"export HOME=/tmp TIMEFORMAT=%R; {command} &>/dev/null; time {command}"
            _, said = await in_docker(name, program, next(numbers), timed, extended_name(image))
            return 1000 * float(said.split()[-1])

        await onyx()
        return await by_turns(max(3, rounds // len(programs)), pause, onyx, other)

    medians = [await measure(program) for program in programs]
    return [statistics.mean(each) for each in zip(*medians, strict=True)]


async def rows(rounds: int, pause: float) -> AsyncIterator[Row]:
    onyx, other = await by_turns(rounds, 1, first_call, plain)
    yield Row("A server's first call", "`docker run`", onyx, other)
    async with onyx_client() as client:
        async for row in pool_rows(client, rounds, pause):
            yield row
        onyx, other = await compare(
            client, "python", [CHART % each for each in DRAWINGS], rounds, pause
        )
        yield Row("pandas, matplotlib and a chart", "the bare interpreter", onyx, other)
        for name, suffix in EXERCISES.items():
            programs = [path.read_text() for path in PROGRAMS if path.suffix == suffix]
            times = min(rounds, 3) if name in ("rust", "go") else rounds  # These take long.
            onyx, other = await compare(client, name, programs, times, pause)
            yield Row(f"An exercise in {name}", "`docker run`", onyx, other)
