"""The benchmark's rows for `cases`, each against a shell loop over the same inputs."""

import time
from collections.abc import AsyncIterator
from typing import Any, NamedTuple

from fastmcp import Client

from scripts.client import onyx_client
from scripts.real_work import by_turns
from scripts.workloads import in_docker, plain_image


class Sum(NamedTuple):
    """A program that adds two numbers, and the plain toolchain's commands for it."""

    code: str
    build: str
    run: str
    inputs: int


SUMS = {
    "cpp": Sum(
        "#include <iostream>\nint main() { long a, b; std::cin >> a >> b; std::cout << a + b; }",
        "g++ -std=gnu++23 -O2 -pthread main.cpp -o main",
        "./main",
        1000,
    ),
    "python": Sum(
        "a, b = map(int, input().split())\nprint(a + b)", "true", "python3 -I -S main.py", 1000
    ),
    "node": Sum(
        "const [a, b] = require('fs').readFileSync(0, 'utf8').split(' ');\nconsole.log(+a + +b);",
        "true",
        "node main.js",
        200,
    ),
    "java": Sum(
        "public class Main { public static void main(String[] a) { var in = new java.util.Scanner("
        "System.in); System.out.println(in.nextLong() + in.nextLong()); } }",
        "javac Main.java",
        "java -ea Main",
        200,
    ),
}

_LOOP = """{build}; TIMEFORMAT=%R
for n in $(seq {inputs}); do echo $n $((n * n)) >/tmp/$n.in; done
time for n in $(seq {inputs}); do {run} </tmp/$n.in >/tmp/$n.out; done
echo $(</tmp/{inputs}.out)"""


async def _judged(client: Client[Any], name: str) -> float:
    """The whole call, but for the build."""
    code, _, _, inputs = SUMS[name]
    cases = [{"stdin": f"{n} {n * n}\n", "expected": f"{n + n * n}"} for n in range(1, inputs + 1)]
    began = time.perf_counter()
    reply = await client.call_tool_mcp("run_code", {"language": name, "code": code, "cases": cases})
    elapsed, result = time.perf_counter() - began, reply.structured_content or {}
    if result.get("status") != "ok":
        raise SystemExit(f"{name} should have passed every case: {reply.content}")
    return 1000 * elapsed - float(result["compile_ms"] or 0)


async def _looped(name: str) -> float:
    program = SUMS[name]
    last, script = program.inputs * (program.inputs + 1), _LOOP.format(**program._asdict())
    _, seconds = await in_docker(name, program.code, last, script, plain_image(name))
    return 1000 * float(seconds)


async def rows(rounds: int, pause: float) -> AsyncIterator[tuple[str, int, float, float]]:
    """Each language, its number of inputs, and the milliseconds of Onyx and of the loop."""
    async with onyx_client() as client:

        async def measure(name: str) -> list[float]:
            return await by_turns(
                rounds, pause, lambda: _judged(client, name), lambda: _looped(name)
            )

        for name, program in SUMS.items():
            await client.call_tool_mcp("run_code", {"language": name, "code": program.code})
            onyx, loop = await measure(name)
            yield name, program.inputs, onyx, loop
