"""Everything that confines a container, and the check that the engine can enforce it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from onyx.backends.docker.restricted import NETWORK
from onyx.config.schema import Cap, EngineSettings
from onyx.errors import Unavailable
from onyx.languages.language import Language

# Only the package fetcher ever has "host", and only for an index on the host's loopback.
_NETWORKS = {"none": "none", "restricted": NETWORK, "enabled": "bridge", "host": "host"}


def container_config(
    language: Language,
    command: Sequence[str],
    image: Mapping[str, Any],
    engine: Mapping[str, Any],
    settings: EngineSettings,
) -> dict[str, Any]:
    """The whole request to the engine. The SDK adds nothing to it, such as the host's proxies."""
    limits, granted = language.limits, language.settings.grant
    user = 0 if "root" in granted else 1000
    # An image's VOLUME would be writable, uncapped space on the host's disk.
    scratch = dict.fromkeys(image["Config"].get("Volumes") or (), limits.disk)
    scratch |= language.scratch
    for mount in _mounts(language):
        scratch.pop(mount["Target"], None)
    caps: dict[Cap, dict[str, int]] = {
        "cpus": {"NanoCpus": int(min(limits.cpus, engine["NCPU"]) * 1e9)},
        "memory": {"Memory": limits.memory},
        "swap": {"MemorySwap": limits.memory},
        "processes": {"PidsLimit": limits.processes},
    }
    ulimits = {"nofile": limits.open_files}
    if is_gvisor(engine, settings):
        # gVisor counts the program's processes itself, and needs host threads to run them.
        ulimits["nproc"] = limits.processes
        caps["processes"] = {"PidsLimit": 128 + 10 * limits.processes}
    host = {
        "NetworkMode": _NETWORKS[language.settings.network],
        "Mounts": list(_mounts(language)),
        "ReadonlyRootfs": "writable-root" not in granted,
        "Tmpfs": {
            path: f"rw,exec,nosuid,nodev,size={size},uid={user},gid={user},mode=755"
            for path, size in scratch.items()
        },
        "CapDrop": ["ALL"],
        "CapAdd": language.settings.capabilities,
        "SecurityOpt": ["no-new-privileges"],  # The engine's default seccomp profile stays on.
        "IpcMode": "private",
        "CgroupnsMode": "private" if engine.get("CgroupVersion") == "2" else "",
        "Ulimits": [{"Name": name, "Soft": n, "Hard": n} for name, n in ulimits.items()],
        "Runtime": settings.runtime or "",
        "LogConfig": {"Type": "none"},
        "Init": False,  # The driver must be process 1, which nothing inside can stop.
        "AutoRemove": True,
    }
    for cap in caps.keys() - _unenforced(engine):
        host |= caps[cap]
    return {
        "Image": image["Id"],
        "Entrypoint": list(command),
        "Cmd": [],
        "User": f"{user}:{user}",
        "Hostname": "sandbox",
        "WorkingDir": language.workspace,
        "Env": [f"{name}={value}" for name, value in language.environment.items()],
        "Healthcheck": {"Test": ["NONE"]},
        # When the server hangs up, or is killed, stdin ends and the driver exits.
        **dict.fromkeys(["OpenStdin", "StdinOnce", "AttachStdin"], True),
        "HostConfig": host,
    }


def _mounts(language: Language) -> Iterator[dict[str, Any]]:
    for mount in language.settings.mounts:
        # A file system mounted below the source would come along writable.
        place = {"Source": str(mount.source), "Target": mount.target}
        yield {"Type": "bind", **place, "ReadOnly": True, "BindOptions": {"NonRecursive": True}}
    if language.cache:
        volume, access = language.cache
        # An empty volume takes on the mode of the folder that it covers, and anyone may write this.
        target = "/var/tmp" if access == "rw" else "/packages"
        yield {"Type": "volume", "Source": volume, "Target": target, "ReadOnly": access == "ro"}


def is_gvisor(engine: Mapping[str, Any], settings: EngineSettings) -> bool:
    runtime = settings.runtime or engine["DefaultRuntime"]
    return "runsc" in f"{runtime} {engine['Runtimes'].get(runtime)}"


def check_engine(engine: Mapping[str, Any], settings: EngineSettings) -> None:
    if engine.get("OSType") != "linux":
        raise Unavailable("Docker is set to Windows containers. Switch it to Linux containers.")
    if settings.runtime and settings.runtime not in engine["Runtimes"]:
        raise Unavailable(
            f"Docker has no runtime {settings.runtime!r}, only {', '.join(engine['Runtimes'])}. "
            "Install it, or change `runtime` under [engine] in images.toml."
        )
    _refuse(_unenforced(engine), settings)


def check_warnings(warnings: Iterable[str], settings: EngineSettings) -> None:
    """An engine that drops a cap says so only in a warning, as it creates the container."""
    words: dict[str, Cap] = {"swap": "swap", "memory": "memory", "pids": "processes", "cpu": "cpus"}
    for warning in warnings:
        _refuse([cap for word, cap in words.items() if word in warning.lower()][:1], settings)


def _unenforced(engine: Mapping[str, Any]) -> list[Cap]:
    cgroups = engine.get("CgroupDriver") != "none"
    enforced: dict[Cap, object] = {
        "cpus": cgroups and engine.get("CpuCfsQuota"),
        "memory": cgroups and engine.get("MemoryLimit"),
        "swap": cgroups and engine.get("MemoryLimit") and engine.get("SwapLimit"),
        "processes": cgroups and engine.get("PidsLimit"),
        "seccomp": any(
            "name=seccomp" in option and "unconfined" not in option
            for option in engine.get("SecurityOptions") or ()
        ),
    }
    return [cap for cap, holds in enforced.items() if not holds]


def _refuse(caps: Iterable[Cap], settings: EngineSettings) -> None:
    if missing := [cap for cap in caps if cap not in settings.waive]:
        waiver = ", ".join(f'"{cap}"' for cap in (*settings.waive, *missing))
        raise Unavailable(
            f"This Docker engine cannot enforce: {', '.join(missing)}. Enable that in the engine, "
            f"or do without by setting waive = [{waiver}] under [engine] in images.toml."
        )
