"""Times Onyx beside `docker run` and llm-sandbox, by turns, each with a new container for a call.

Its argument is the C++ humanevalpack.jsonl from BigCode's octopack repository. It needs
`pip install llm-sandbox`.
"""

import argparse
import asyncio
import json
import statistics
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from fastmcp import Client
from llm_sandbox import SandboxSession

from scripts.bench import header, row
from scripts.client import onyx_client
from scripts.real_work import Timed, by_turns, many
from scripts.workloads import WORKLOADS, call, check, in_docker, numbers, plain_image

# It would wait ten seconds for each container to stop, and make a virtual environment for Python.
_AT_ITS_BEST = {
    "keep_template": True,
    "skip_environment_setup": True,
    "runtime_configs": {
        "command": "sh",
        "nano_cpus": 10**9,
        "network_mode": "none",
        "stop_signal": "SIGKILL",
    },
}
_PROOF = '\nstruct Proof { ~Proof() { __builtin_printf("%d\\n", NUMBER); } } proof;\n'


def with_llm_sandbox(name: str, program: str, number: int) -> float:
    """The milliseconds until it has the result, which leave out removing the container."""
    began = time.perf_counter()
    with SandboxSession(lang=name, image=plain_image(name), **_AT_ITS_BEST) as session:
        output = session.run(program.replace("NUMBER", str(number))).stdout
        elapsed = time.perf_counter() - began
    check(name, number, output)
    return 1000 * elapsed


def ways(client: Client[Any], name: str, program: str) -> list[Timed]:
    async def onyx() -> float:
        return await call(client, name, program, next(numbers))

    async def docker_run() -> float:
        command, image = WORKLOADS[name].plain, plain_image(name)
        return (await in_docker(name, program, next(numbers), command, image))[0]

    async def llm_sandbox() -> float:
        return await asyncio.to_thread(with_llm_sandbox, name, program, next(numbers))

    return [onyx, docker_run] if name == "rust" else [onyx, docker_run, llm_sandbox]


def report(work: str, times: Sequence[float]) -> None:
    onyx, *others = times
    cells = [f"{each:.0f} ({each / onyx:.1f}x)" for each in others]
    row(work, f"{onyx:.0f}", *cells, *[""] * (2 - len(cells)))


def programs_in(path: Path) -> list[str]:
    """Each solution with its tests, but for the few that need Boost or OpenSSL."""
    problems = map(json.loads, path.read_text().splitlines())
    whole = (f"{each['prompt']}{each['canonical_solution']}\n{each['test']}" for each in problems)
    return [each + _PROOF for each in whole if "<boost/" not in each and "<openssl/" not in each]


async def main(options: argparse.Namespace) -> None:
    header("work", "Onyx, ms", "`docker run`, ms", "llm-sandbox, ms")
    async with onyx_client() as client:
        for name in "java", "rust", "cpp":
            each_way = ways(client, name, WORKLOADS[name].code)
            await each_way[0]()  # Fills the pool.
            if name != "cpp":
                report(f"One line of {name}", await by_turns(options.rounds, 4, *each_way))
        programs = programs_in(options.problems)[:: options.step]
        times = [await by_turns(1, 0.5, *ways(client, "cpp", each)) for each in programs]
        means = [statistics.mean(each) for each in zip(*times, strict=True)]
        report(f"HumanEvalPack, the mean of {len(programs)} C++ programs", means)
        python = ways(client, "python", WORKLOADS["python"].code)
        sustained = (partial(many, 80, 4, each) for each in python)
        report("80 Python calls, four at a time", await by_turns(3, 4, *sustained))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", type=Path)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--step", type=int, default=1, help="take only every such program")
    asyncio.run(main(parser.parse_args()))
