"""Each protection, put to the test inside a container. Small caps make them quick to reach."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass

from onyx.api.service import Service
from onyx.languages.language import Language
from onyx.model import Result
from onyx.util.scripts import read_script
from onyx.util.units import MIB

_PROBE = read_script(__package__, "probe.sh")

Judge = Callable[[Result], tuple[bool, str]]


@dataclass(frozen=True)
class Protection:
    name: str
    promise: str
    judge: Judge
    limits: dict[str, float]

    async def prove(self, service: Service, language: Language) -> tuple[bool, str]:
        """Whether it held, and what was seen."""
        os.environ["ONYX_DOCTOR_CANARY"] = "leaked"
        return self.judge(await service.probe(language.as_shell(**self.limits), _PROBE, self.name))


def _prints(pattern: str, label: str) -> Judge:
    def judge(result: Result) -> tuple[bool, str]:
        seen = result.stdout.strip()
        return bool(re.fullmatch(pattern, seen)), f"{label} {seen or 'not shown'}"

    return judge


def _disk(result: Result) -> tuple[bool, str]:
    written = result.stdout.strip()  # The probe itself takes a page, which may be 64 KiB.
    return written.isdigit() and 0 < int(written) <= 1024, f"8 MiB into 1 MiB wrote {written} KiB"


def _memory(result: Result) -> tuple[bool, str]:
    return result.status == "out_of_memory", f"taking 256 MiB under a cap of 96: {result.status}"


def _processes(result: Result) -> tuple[bool, str]:
    started = len(result.stdout.split())
    return 0 < started < 100, f"{started} of 300 started under a cap of 100"


def _cpus(result: Result) -> tuple[bool, str]:
    used = sum(float(seconds) for seconds in re.findall(r"m([\d.]+)s", result.stdout))
    return 0 < used < 1.5, f"3 s of spinning under a cap of 0.25 got {used:.2f} s"


PROTECTIONS = (
    Protection("user", "uid and gid 1000", _prints("1000:1000", "runs as"), {}),
    Protection("network", "no network", _prints("lo", "interfaces:"), {}),
    Protection("root", "read-only root", _prints("ro", "mounted"), {}),
    Protection("capabilities", "no capabilities", _prints("0+", "bounding set"), {}),
    Protection("privileges", "no new privileges", _prints("1", "flag"), {}),
    Protection("seccomp", "seccomp filter", _prints("2", "mode"), {}),
    Protection("environment", "no host variables", _prints("none", "host variable:"), {}),
    Protection("disk", "disk cap", _disk, {"disk": MIB}),
    Protection("memory", "memory cap", _memory, {"memory": 96 * MIB}),
    Protection("processes", "process cap", _processes, {"processes": 100}),
    Protection("cpus", "CPU cap", _cpus, {"cpus": 0.25}),
)
