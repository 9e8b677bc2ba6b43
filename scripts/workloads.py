"""The benchmark's programs, and the ways of running one against the clock."""

import asyncio
import itertools
import subprocess
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from fastmcp import Client

from onyx.backends.recipe import base_name
from onyx.languages.catalog import Catalog

Way = Callable[[str, int], Awaitable[float]]
"""Runs a language's program so that it prints a number, and returns the milliseconds taken."""


@dataclass(frozen=True)
class Workload:
    code: str
    source: str
    plain: str
    """The plain toolchain's command, at Onyx's optimisation level."""


WORKLOADS = {
    "python": Workload("print(NUMBER)", "main.py", "python3 -u main.py"),
    "node": Workload("console.log(NUMBER)", "main.js", "node main.js"),
    "java": Workload(
        "public class Main { public static void main(String[] a) { System.out.println(NUMBER); } }",
        "Main.java",
        "javac Main.java && java -ea Main",
    ),
    "c": Workload(
        '#include <stdio.h>\nint main(void) { printf("%d\\n", NUMBER); }',
        "main.c",
        "gcc -std=gnu17 -O2 -pthread main.c -o main -lm && ./main",
    ),
    "cpp": Workload(
        "#include <bits/stdc++.h>\nint main() { std::cout << NUMBER << std::endl; }",
        "main.cpp",
        "g++ -std=gnu++23 -O2 -pthread main.cpp -o main && ./main",
    ),
    "rust": Workload(
        'fn main() { println!("{}", NUMBER); }',
        "main.rs",
        "rustc --edition=2021 -O -Coverflow-checks -Cdebug-assertions main.rs && ./main",
    ),
    "go": Workload(
        'package main\nimport "fmt"\nfunc main() { fmt.Println(NUMBER) }',
        "main.go",
        "HOME=/tmp go build main.go && ./main",
    ),
}

LOCKED_DOWN = (
    "--rm -i --network=none --read-only --user=1000:1000 --cap-drop=ALL --log-driver=none "
    "--security-opt=no-new-privileges --cpus=1 --memory=1g --memory-swap=1g --pids-limit=128 "
    "--tmpfs=/workspace:exec,size=256m,uid=1000 --tmpfs=/tmp:exec,size=256m --workdir=/workspace"
)

numbers = itertools.count(1000)


def check(name: str, number: int, output: object) -> None:
    if output != f"{number}\n":
        raise SystemExit(f"{name} should have printed {number}, not {output!r}")


async def call(client: Client[Any], name: str, program: str, number: int) -> float:
    arguments = {"language": name, "code": program.replace("NUMBER", str(number))}
    began = time.perf_counter()
    reply = await client.call_tool_mcp("run_code", arguments)
    elapsed = time.perf_counter() - began
    check(name, number, (reply.structured_content or {}).get("stdout") or reply.content)
    return elapsed * 1000


def through(client: Client[Any]) -> Way:
    return lambda name, number: call(client, name, WORKLOADS[name].code, number)


async def in_docker(
    name: str, program: str, number: int, script: str, image: str
) -> tuple[float, str]:
    """The milliseconds that `docker run` took, and its stderr."""
    command = ["docker", "run", *LOCKED_DOWN.split(), "--entrypoint=bash", image, "-c"]
    began = time.perf_counter()
    done = await asyncio.to_thread(
        subprocess.run,
        [*command, f"cat >{WORKLOADS[name].source}; {script}"],
        input=program.replace("NUMBER", str(number)),
        capture_output=True,
        text=True,
    )
    elapsed = time.perf_counter() - began
    check(name, number, done.stdout)
    return elapsed * 1000, done.stderr


@cache
def plain_image(name: str) -> str:
    return base_name(Catalog().find(name).image)


async def docker_run(name: str, number: int) -> float:
    workload = WORKLOADS[name]
    return (await in_docker(name, workload.code, number, workload.plain, plain_image(name)))[0]


async def bare(name: str, number: int) -> float:
    timed = f"sleep 0.2; TIMEFORMAT=%R; time {{ {WORKLOADS[name].plain}; }}"
    _, seconds = await in_docker(name, WORKLOADS[name].code, number, timed, plain_image(name))
    return 1000 * float(seconds)
