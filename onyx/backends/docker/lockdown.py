"""Everything that confines a container. caps.py checks that the engine enforces it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from onyx.backends.docker.caps import not_requested
from onyx.backends.docker.info import EngineInfo
from onyx.backends.docker.restricted import NETWORK
from onyx.config.schema import Cap, EngineSettings
from onyx.model import ContainerSpec, Mount

_HOST_NAME = "sandbox"

# Podman would put an uncapped tmpfs on each of these, beside a read-only root.
_PODMANS_FOLDERS = ("/run", "/var/tmp")


def container_config(
    spec: ContainerSpec,
    command: Sequence[str],
    image: Mapping[str, Any],
    engine: EngineInfo,
    settings: EngineSettings,
) -> dict[str, Any]:
    """The whole request to the engine. The SDK adds nothing to it, such as the host's proxies."""
    user = 0 if spec.root else 1000
    caps: dict[Cap, dict[str, int]] = {
        "cpus": {"NanoCpus": int(min(spec.cpus, engine.raw["NCPU"]) * 1e9)},
        "memory": {"Memory": spec.memory},
        "swap": {"MemorySwap": spec.memory},
        "processes": {"PidsLimit": spec.processes},
    }
    ulimits = {"nofile": spec.open_files}
    if engine.is_gvisor(settings.runtime):
        # gVisor counts the program's processes itself, and needs host threads to run them.
        ulimits["nproc"] = spec.processes
        caps["processes"] = {"PidsLimit": 128 + 10 * spec.processes}
    network, variables = network_of(spec.network, engine)
    host = {
        "NetworkMode": network,
        # A network has its own entry for the name.
        "ExtraHosts": [f"{_HOST_NAME}:127.0.0.1"] if network == "none" else [],
        "Mounts": [_mount(each) for each in spec.mounts],
        "ReadonlyRootfs": not spec.writable_root,
        "Tmpfs": _tmpfs(spec, image, engine, user),
        "CapDrop": ["ALL"],
        "CapAdd": list(spec.capabilities),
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
        "Hostname": _HOST_NAME,
        "NetworkDisabled": network == "none" and _needs_no_hosts_file(spec, engine, settings),
        "WorkingDir": spec.workdir,
        "Env": [f"{name}={value}" for name, value in (dict(spec.env) | variables).items()],
        "Healthcheck": {"Test": ["NONE"]},
        # When the server hangs up, or is killed, stdin ends and the driver exits.
        **dict.fromkeys(["OpenStdin", "StdinOnce", "AttachStdin"], True),
        "HostConfig": host,
    }


def network_of(network: str, engine: EngineInfo) -> tuple[str, dict[str, str]]:
    """The engine's name for the network, and the variables that go with it.

    Only the making of an image has "host", and only for an index on the host's loopback. From a
    virtual machine that is reached by name, since the host's network would be the machine's own.
    """
    if network == "host" and not engine.is_local:
        return "bridge", {"ONYX_HOST": "host.docker.internal"}
    return {"restricted": NETWORK, "enabled": "bridge"}.get(network, network), {}


def _needs_no_hosts_file(spec: ContainerSpec, engine: EngineInfo, settings: EngineSettings) -> bool:
    """Whether Docker can be spared setting up even an empty network, which is half of its work.

    The container still gets a namespace with only a loopback, but an empty /etc/hosts.
    """
    is_plain_docker = not (engine.is_podman or engine.is_gvisor(settings.runtime))
    return is_plain_docker and "libnss-myhostname" in spec.image.extras.system


def _tmpfs(
    spec: ContainerSpec, image: Mapping[str, Any], engine: EngineInfo, user: int
) -> dict[str, str]:
    # An image's VOLUME would be writable, uncapped space on the host's disk.
    sizes = dict.fromkeys(image["Config"].get("Volumes") or (), spec.disk)
    owner = "U,notmpcopyup" if engine.is_podman else f"uid={user},gid={user}"
    folders = {
        path: f"rw,exec,nosuid,nodev,size={size},{owner},mode=755"
        for path, size in (sizes | dict(spec.tmpfs)).items()
    }
    if engine.is_podman and not spec.writable_root:
        sealed = f"ro,nosuid,nodev,size={spec.disk}"
        folders = dict.fromkeys(_PODMANS_FOLDERS, sealed) | folders
    mounted = {mount.target for mount in spec.mounts}
    return {path: options for path, options in folders.items() if path not in mounted}


def _security_options(engine: EngineInfo) -> Iterator[str]:
    yield "no-new-privileges"
    if engine.must_ask_for_seccomp:  # Otherwise the engine's default profile stays on.
        yield "seccomp=builtin"
    if engine.is_podman:
        yield "mask=/run/secrets"  # Red Hat's systems mount their subscription keys there.


def _mount(mount: Mount) -> dict[str, Any]:
    place = {"Type": mount.kind, "Source": mount.source, "Target": mount.target}
    # A file system mounted below a folder of the host's would come along writable.
    options = {"BindOptions": {"NonRecursive": True}} if mount.kind == "bind" else {}
    return {**place, "ReadOnly": not mount.writable, **options}
