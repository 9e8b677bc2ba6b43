"""Sees to it that no code runs under a cap that the engine does not enforce.

Docker is taken at its word. Podman calls caps missing that it enforces, and drops others in
silence, so each of its containers first says which limits the kernel has given it.
"""

import math
import re
from collections.abc import Collection, Iterable, Sequence

from onyx.backends.docker.info import EngineInfo
from onyx.config.schema import Cap, EngineSettings
from onyx.model import ContainerSpec, Unavailable
from onyx.util.scripts import read_script

_SCRIPT = read_script(__package__, "caps.sh")
_CONTROLLERS: dict[str, Cap] = {
    "swap": "swap",
    "memory": "memory",
    "pids": "processes",
    "cpu": "cpus",
}
_NO_CONTROLLER = re.compile(r"controller `(\w+)` is not available|/(\w+)\.max: no such file")
_CPU_PERIOD = 100_000


def check_engine(engine: EngineInfo, settings: EngineSettings) -> None:
    if engine.raw.get("OSType") != "linux":
        raise Unavailable("Docker is set to Windows containers. Switch it to Linux containers.")
    # Podman passes over a container's choice of runtime without a word.
    runtimes = [engine.raw["DefaultRuntime"]] if engine.is_podman else engine.raw["Runtimes"]
    if settings.runtime and settings.runtime not in runtimes:
        cure = "Set it in containers.conf" if engine.is_podman else "Install it"
        raise Unavailable(
            f"{engine.name} has no runtime {settings.runtime!r}, only {', '.join(runtimes)}. "
            f"{cure}, or change `runtime` under [engine] in images.toml."
        )
    if not engine.is_podman:
        _refuse(engine.missing_caps, engine, settings)


def not_requested(engine: EngineInfo, settings: EngineSettings) -> Collection[Cap]:
    """The caps to leave out of a request, since asking for them could fail it."""
    return settings.waive if engine.is_podman else engine.missing_caps


def check_warnings(warnings: Iterable[str], engine: EngineInfo, settings: EngineSettings) -> None:
    """Refuses a cap that Docker has dropped, which it tells only as it creates the container."""
    for warning in warnings:
        named = [cap for word, cap in _CONTROLLERS.items() if word in warning.lower()]
        _refuse(named[:1], engine, settings)


def check_failure(message: str, engine: EngineInfo, settings: EngineSettings) -> None:
    """Names the cap, if a container failed to start for want of its cgroup controller."""
    named = [_CONTROLLERS.get("".join(groups)) for groups in _NO_CONTROLLER.findall(message)]
    _refuse(filter(None, named), engine, settings)


def showing_limits(command: Sequence[str]) -> list[str]:
    """The command, made to print the line for `check_limits` before it starts."""
    return ["sh", "-c", _SCRIPT, "sh", *command]


def check_limits(
    line: str, spec: ContainerSpec, engine: EngineInfo, settings: EngineSettings
) -> None:
    """Refuses a container whose own view of its limits is looser than `spec`."""
    seen = {name: int(value) for name, value in re.findall(r"(\S+)=(\d+)", line)}

    def within(name: str, limit: float) -> bool:
        return seen.get(name, math.inf) <= limit

    quota = math.ceil(spec.cpus * _CPU_PERIOD)
    enforced: dict[Cap, bool] = {
        "cpus": within("cpu.max", quota) or within("cpu.cfs_quota_us", quota),
        "memory": within("memory.max", spec.memory) or within("memory.limit_in_bytes", spec.memory),
        "swap": within("memory.swap.max", 0) or within("memory.memsw.limit_in_bytes", spec.memory),
        "processes": within("pids.max", spec.processes),
        "seccomp": seen.get("seccomp") == 2,
    }
    _refuse([cap for cap, holds in enforced.items() if not holds], engine, settings)


def _refuse(caps: Iterable[Cap], engine: EngineInfo, settings: EngineSettings) -> None:
    if missing := [cap for cap in caps if cap not in settings.waive]:
        waiver = ", ".join(f'"{cap}"' for cap in (*settings.waive, *missing))
        raise Unavailable(
            f"This {engine.name} engine cannot enforce: {', '.join(missing)}. Enable that in the "
            f"engine, or do without by setting waive = [{waiver}] under [engine] in images.toml."
        )
