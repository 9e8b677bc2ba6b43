"""Measures Onyx against plain `docker run` and the bare toolchain. docs/speed.md has the method."""

import argparse
import asyncio
import os
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import docker
import psutil

from onyx.languages.catalog import Catalog
from scripts import fetching, judging, library, real_work, sessions
from scripts.chart import draw
from scripts.client import onyx_client, onyx_over_http, peak_memory, server_process
from scripts.workloads import WORKLOADS, Way, bare, docker_run, numbers, through

PARTS = ["real", "one-line", "cases", "packages", "sessions", "library", "footprint"]


async def sample(way: Way, name: str, pause: float) -> float:
    await asyncio.sleep(pause)
    return await way(name, next(numbers))


def spread(samples: list[float]) -> str:
    p95 = statistics.quantiles(samples, n=20, method="inclusive")[-1]
    return f"{statistics.median(samples):.0f} / {p95:.0f}"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


async def real(options: argparse.Namespace) -> None:
    header("work", "against", "Onyx, ms", "the other, ms", "ratio")
    async for work, against, onyx, other in real_work.rows(options.rounds, options.pause):
        row(work, against, f"{onyx:.0f}", f"{other:.0f}", f"{other / onyx:.1f}x")


async def start_up(options: argparse.Namespace) -> None:
    ways = real_work.start_up, real_work.bare_import
    listed, imported = await real_work.by_turns(options.rounds, 1, *ways)
    print(
        f"\nThe tool is listed after {listed:.0f} ms: {listed / imported:.2f} times the "
        f"{imported:.0f} ms of importing FastMCP."
    )


async def latency(ways: dict[str, Way], options: argparse.Namespace) -> None:
    header(
        "median / p95, ms",
        *ways,
        "docker run ÷ warm",
        "bare ÷ warm",
        "docker run ÷ empty",
    )
    medians = {}
    for name in options.languages:
        for way in ways.values():
            await sample(way, name, 0)  # Fills the pool and the page cache.
        samples: dict[str, list[float]] = {label: [] for label in ways}
        for _ in range(options.rounds):
            for label, way in ways.items():
                # The short pause lets the clean-up and the refill of the call before finish.
                pause = options.pause if label == "Onyx warm" else 2.5 if name == "java" else 0.7
                samples[label].append(await sample(way, name, pause))
        medians[name] = {label: statistics.median(each) for label, each in samples.items()}
        warm, empty, plain, toolchain = medians[name].values()
        ratios = f"{plain / warm:.1f}x", f"{toolchain / warm:.1f}x"
        row(name, *map(spread, samples.values()), *ratios, f"{plain / empty:.2f}x")
    if options.chart:
        options.chart.write_text(draw(medians), encoding="utf-8")


async def compare(title: str, ways: dict[str, Way], options: argparse.Namespace) -> list[float]:
    """The medians of Python calls made in each of these ways by turns."""
    samples: dict[str, list[float]] = {label: [] for label in ways}
    for _ in range(1 + options.rounds):
        for label, way in ways.items():
            samples[label].append(await sample(way, "python", options.pause))
    header(f"{title}, median / p95, ms", *ways)
    row("python", *(spread(each[1:]) for each in samples.values()))
    return [statistics.median(each[1:]) for each in samples.values()]


async def http_overhead(stdio: Way, options: argparse.Namespace) -> None:
    async with onyx_over_http() as client:
        piped, served = await compare(
            "transport", {"stdio": stdio, "HTTP": through(client)}, options
        )
    print(f"\nHTTP adds {served - piped:.1f} ms a call.")


async def pods(directory: Path, options: argparse.Namespace) -> None:
    for size in 0, 1:
        (directory / str(size)).mkdir()
        config = f'[engine]\nbackend = "kubernetes"\n[pool]\nsize = {size}'
        (directory / str(size) / "images.toml").write_text(config)
    async with (
        onyx_client(ONYX_CONFIG_DIR=str(directory / "1")) as pooled,
        onyx_client(ONYX_CONFIG_DIR=str(directory / "0")) as unpooled,
    ):
        warm, new = await compare(
            "pods", {"warm": through(pooled), "new": through(unpooled)}, options
        )
    print(f"\nA warm pod is {new / warm:.0f}x as fast as creating one.")


async def growth() -> None:
    header("a large call", "ms", "growth of the server's peak memory, MB")
    calls = {f"{n} MB of stdin": ("wc -c", n * 10**6, f"{n * 10**6}\n") for n in (1, 3, 30)}
    for label, (code, size, expected) in (calls | {"endless output": ("yes", 0, "y\n")}).items():
        async with onyx_client() as client:
            await client.call_tool("run_code", {"language": "bash", "code": "true"})
            await asyncio.sleep(1)
            server, arguments = (
                server_process(),
                {"language": "bash", "code": code, "stdin": "x" * size},
            )
            before, began = peak_memory(server), time.perf_counter()
            reply = await client.call_tool("run_code", arguments)
            elapsed = time.perf_counter() - began
            if not (reply.structured_content or {})["stdout"].startswith(expected):
                raise SystemExit(f"{label} gave the wrong output")
            row(label, f"{elapsed * 1000:.0f}", f"{peak_memory(server) - before:.0f}")


async def cases(options: argparse.Namespace) -> None:
    header("cases", "inputs", "Onyx, ms", "a shell loop, ms", "Onyx ÷ loop")
    async for name, inputs, onyx, loop in judging.rows(min(5, options.rounds), options.pause):
        row(name, inputs, f"{onyx:.0f}", f"{loop:.0f}", f"{onyx / loop:.2f}")


async def packages(options: argparse.Namespace) -> None:
    header("a project, ms", "first call", "the bare tool", "ratio", "a later call that tests")
    async for tool, first, alone, later in fetching.rows(min(3, options.rounds)):
        row(tool, f"{first:.0f}", f"{alone:.0f}", f"{first / alone:.2f}x", f"{later:.0f}")
    cached, plain = await fetching.named_calls(options.rounds, options.pause)
    print(f"\nA Python call takes {cached:.0f} ms with a cached set, and {plain:.0f} ms with none.")
    print(f"A set of 500 MB adds {await fetching.growth_for_a_large_set():.0f} MB to the server.")


async def in_sessions(options: argparse.Namespace, directory: Path) -> None:
    header("a workspace, ms", "no change, keep = 0", "no change", "one change", "in another image")
    async for workspace, medians in sessions.rows(options.rounds, directory):
        row(workspace, *(f"{each:.0f}" for each in medians))


async def footprint(directory: Path, warm: list[str]) -> None:
    (directory / "images.toml").write_text(f"[pool]\nwarm = {warm}")
    async with onyx_client(ONYX_CONFIG_DIR=str(directory)) as client:
        await client.list_tools()
        await asyncio.sleep(20)
        server, api = server_process(), docker.from_env().api
        ids = [each["Id"] for each in api.containers(filters={"label": f"onyx.pid={server.pid}"})]
        server.cpu_percent()
        stats: list[Any] = [api.stats(each, stream=False) for each in ids]
        # An image's files are cached for the whole host, and charged to whoever read them first.
        memory = [each["memory_stats"] for each in stats]
        cached = sum(
            each["stats"]["active_file"] + each["stats"]["inactive_file"] for each in memory
        )
        sandboxes = (sum(each["usage"] for each in memory) - cached) / 1e6
        spent = sum(
            each["cpu_stats"]["cpu_usage"]["total_usage"]
            - each["precpu_stats"]["cpu_usage"]["total_usage"]
            for each in stats
        )
        own = server.memory_full_info().uss / 1e6
        print(
            f"\nIdle with {len(ids)} sandboxes: {sandboxes + own + shims(ids):.0f} MB "
            f"(sandboxes {sandboxes:.0f}, server {own:.0f}, the engine's shims {shims(ids):.0f}); "
            f"CPU: sandboxes {spent / 1e7:.1f}%, server {server.cpu_percent():.1f}%"
        )


def shims(ids: list[str]) -> float:
    """Megabytes in the engine's helper processes, where they are on this host and can be read."""
    return sum(
        float(process.info["memory_full_info"].uss) / 1e6
        for process in psutil.process_iter(["cmdline", "memory_full_info"])
        if process.info["memory_full_info"] and set(ids) & set(process.info["cmdline"] or ())
    )


async def one_line(options: argparse.Namespace, directory: Path) -> None:
    (directory / "images.toml").write_text("[pool]\nsize = 0")
    async with onyx_client() as pooled, onyx_client(ONYX_CONFIG_DIR=str(directory)) as unpooled:
        ways = {"Onyx warm": through(pooled), "Onyx, empty pool": through(unpooled)}
        await latency(ways | {"docker run": docker_run, "bare toolchain": bare}, options)
        await http_overhead(through(pooled), options)
    if os.environ.get("KUBECONFIG"):
        await pods(directory, options)


async def main(options: argparse.Namespace, directory: Path) -> None:
    if "real" in options.parts:
        await real(options)
    if "one-line" in options.parts:
        await one_line(options, directory)
    if "cases" in options.parts:
        await cases(options)
    if "packages" in options.parts:
        await packages(options)
    if "sessions" in options.parts:
        await in_sessions(options, directory)
    if "library" in options.parts:
        header("the library", "ms")
        for what, median in library.rows():
            row(what, f"{median:.2f}")
    if "footprint" in options.parts:
        await start_up(options)
        await growth()
        await footprint(directory, [])
        await footprint(directory, [language.name for language in Catalog()])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--pause", type=float, default=4, help="seconds before each warm call")
    parser.add_argument("--chart", type=Path, help="where to write an SVG of the medians")
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(parser.parse_args(), Path(scratch)))
