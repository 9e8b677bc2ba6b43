"""Everything that confines a container. caps.py checks that the engine enforces it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from onyx.backends.docker.caps import not_requested
from onyx.backends.docker.info import EngineInfo
from onyx.backends.docker.restricted import NETWORK
from onyx.config.schema import Cap, EngineSettings
from onyx.languages.language import Language

# Podman would put an uncapped tmpfs on each of these, beside a read-only root.
_PODMANS_FOLDERS = ("/run", "/var/tmp")


def container_config(
    language: Language,
    command: Sequence[str],
    image: Mapping[str, Any],
    engine: EngineInfo,
    settings: EngineSettings,
) -> dict[str, Any]:
    """The whole request to the engine. The SDK adds nothing to it, such as the host's proxies."""
    limits, granted = language.limits, language.settings.grant
    user = 0 if "root" in granted else 1000
    caps: dict[Cap, dict[str, int]] = {
        "cpus": {"NanoCpus": int(min(limits.cpus, engine.raw["NCPU"]) * 1e9)},
        "memory": {"Memory": limits.memory},
        "swap": {"MemorySwap": limits.memory},
        "processes": {"PidsLimit": limits.processes},
    }
    ulimits = {"nofile": limits.open_files}
    if engine.is_gvisor(settings.runtime):
        # gVisor counts the program's processes itself, and needs host threads to run them.
        ulimits["nproc"] = limits.processes
        caps["processes"] = {"PidsLimit": 128 + 10 * limits.processes}
    network, variables = _network(language, engine)
    host = {
        "NetworkMode": network,
        "Mounts": list(_mounts(language)),
        "ReadonlyRootfs": "writable-root" not in granted,
        "Tmpfs": _tmpfs(language, image, engine, user),
        "CapDrop": ["ALL"],
        "CapAdd": language.settings.capabilities,
        "SecurityOpt": list(_security_options(engine)),
        "IpcMode": "private",
        "CgroupnsMode": "private" if engine.raw.get("CgroupVersion") == "2" else "",
        "Ulimits": [{"Name": name, "Soft": n, "Hard": n} for name, n in ulimits.items()],
        "Runtime": settings.runtime or "",
        "LogConfig": {"Type": "none"},
        "Init": False,  # The driver must be process 1, which nothing inside can stop.
        "AutoRemove": True,
    }
    for cap in caps.keys() - not_requested(engine, settings):
        host |= caps[cap]
    return {
        "Image": image["Id"],
        "Entrypoint": list(command),
        "Cmd": [],
        "User": f"{user}:{user}",
        "Hostname": "sandbox",
        "WorkingDir": language.workspace,
        "Env": [f"{name}={value}" for name, value in (language.environment | variables).items()],
        "Healthcheck": {"Test": ["NONE"]},
        # When the server hangs up, or is killed, stdin ends and the driver exits.
        **dict.fromkeys(["OpenStdin", "StdinOnce", "AttachStdin"], True),
        "HostConfig": host,
    }


def _network(language: Language, engine: EngineInfo) -> tuple[str, dict[str, str]]:
    """The engine's name for the network, and the variables that go with it.

    Only the package fetcher ever has "host", and only for an index on the host's loopback. From a
    virtual machine that is reached by name, since the host's network would be the machine's own.
    """
    wanted: str = language.settings.network
    if wanted == "host" and not engine.is_local:
        return "bridge", {"ONYX_HOST": "host.docker.internal"}
    return {"restricted": NETWORK, "enabled": "bridge"}.get(wanted, wanted), {}


def _tmpfs(
    language: Language, image: Mapping[str, Any], engine: EngineInfo, user: int
) -> dict[str, str]:
    # An image's VOLUME would be writable, uncapped space on the host's disk.
    sizes = dict.fromkeys(image["Config"].get("Volumes") or (), language.limits.disk)
    owner = "U,notmpcopyup" if engine.is_podman else f"uid={user},gid={user}"
    folders = {
        path: f"rw,exec,nosuid,nodev,size={size},{owner},mode=755"
        for path, size in (sizes | language.scratch).items()
    }
    if engine.is_podman and "writable-root" not in language.settings.grant:
        sealed = f"ro,nosuid,nodev,size={language.limits.disk}"
        folders = dict.fromkeys(_PODMANS_FOLDERS, sealed) | folders
    mounted = {mount["Target"] for mount in _mounts(language)}
    return {path: options for path, options in folders.items() if path not in mounted}


def _security_options(engine: EngineInfo) -> Iterator[str]:
    yield "no-new-privileges"
    if engine.must_ask_for_seccomp:  # Otherwise the engine's default profile stays on.
        yield "seccomp=builtin"
    if engine.is_podman:
        yield "mask=/run/secrets"  # Red Hat's systems mount their subscription keys there.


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
