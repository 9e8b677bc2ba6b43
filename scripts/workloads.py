"""The benchmark's programs, and the ways of running one against the clock."""

import itertools
import subprocess
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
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
    target: int


WORKLOADS = {
    "python": Workload("print(%d)", "main.py", "python3 -u main.py", 15),
    "node": Workload("console.log(%d)", "main.js", "node main.js", 8),
    "java": Workload(
        "public class Main { public static void main(String[] a) { System.out.println(%d); } }",
        "Main.java",
        "javac Main.java && java -ea Main",
        10,
    ),
    "c": Workload(
        '#include <stdio.h>\nint main(void) { printf("%%d\\n", %d); }',
        "main.c",
        "gcc -std=gnu17 -O2 -pthread main.c -o main -lm && ./main",
        4,
    ),
    "cpp": Workload(
        "#include <bits/stdc++.h>\nint main() { std::cout << %d << std::endl; }",
        "main.cpp",
        "g++ -std=gnu++23 -O2 -pthread main.cpp -o main && ./main",
        4,
    ),
    "rust": Workload(
        'fn main() { println!("{}", %d); }',
        "main.rs",
        "rustc --edition=2021 -O -Coverflow-checks -Cdebug-assertions main.rs && ./main",
        2,
    ),
    "go": Workload(
        'package main\nimport "fmt"\nfunc main() { fmt.Println(%d) }',
        "main.go",
        "HOME=/tmp go build main.go && ./main",
        4,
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


def through(client: Client[Any]) -> Way:
    async def call(name: str, number: int) -> float:
        arguments = {"language": name, "code": WORKLOADS[name].code % number}
        began = time.perf_counter()
        reply = await client.call_tool_mcp("run_code", arguments)
        elapsed = time.perf_counter() - began
        check(name, number, (reply.structured_content or {}).get("stdout", reply.content))
        return elapsed * 1000

    return call


def in_docker(name: str, number: int, script: str) -> tuple[float, str]:
    """The milliseconds that `docker run` took, and its stderr."""
    workload, image = WORKLOADS[name], base_name(Catalog().find(name).image)
    command = ["docker", "run", *LOCKED_DOWN.split(), "--entrypoint=bash", image, "-c"]
    began = time.perf_counter()
    done = subprocess.run(
        [*command, f"cat >{workload.source}; {script}"],
        input=workload.code % number,
        capture_output=True,
        text=True,
    )
    elapsed = time.perf_counter() - began
    check(name, number, done.stdout)
    return elapsed * 1000, done.stderr


async def docker_run(name: str, number: int) -> float:
    return in_docker(name, number, WORKLOADS[name].plain)[0]


async def bare(name: str, number: int) -> float:
    timed = f"sleep 0.2; TIMEFORMAT=%R; time {{ {WORKLOADS[name].plain}; }}"
    return 1000 * float(in_docker(name, number, timed)[1])
