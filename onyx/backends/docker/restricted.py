"""The restricted network. Docker has no such mode, so a helper container sets firewall rules."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from docker import APIClient
from docker.errors import APIError

from onyx.backends.docker.info import EngineInfo
from onyx.backends.recipe import prepared_name
from onyx.model import DebianRecipe, ImageSpec, Unavailable
from onyx.util.scripts import read_script

NETWORK = "onyx-restricted"

_DOCKERFILE = Path(__file__).with_name("firewall") / "Dockerfile"
_RULES = read_script(__package__, "firewall/rules.nft")
_RECIPE = DebianRecipe("bookworm", ("nftables",))
FIREWALL = ImageSpec.to_build("firewall", _DOCKERFILE, _DOCKERFILE.read_text("utf-8"), _RECIPE)
_OPTIONS = {
    "com.docker.network.bridge.name": "onyx0",
    "com.docker.network.bridge.enable_icc": "false",
}
_APPLY = """
grep -qx 1 /proc/sys/net/bridge/bridge-nf-call-iptables ||
  { echo "the kernel does not filter bridged traffic (br_netfilter)"; exit 1; }
printf %s "$1" >/dev/shm/rules && exec nft -f /dev/shm/rules
"""


def check_enforceable(engine: EngineInfo) -> None:
    """Refuses an engine whose rules would not shield the real host, as in a virtual machine."""
    if engine.is_podman:
        raise _refusal("the rules are written for Docker's networks, and this is Podman")
    if engine.is_rootless:
        raise _refusal("Docker is rootless")
    if not engine.is_local:
        raise _refusal("Docker runs in a virtual machine or on another host")


def enforce(api: APIClient, labels: Mapping[str, str]) -> None:
    """Sets the rules. That is done for every sandbox, since a firewall's reload drops them."""
    with suppress(APIError):  # It exists already.
        api.create_network(NETWORK, "bridge", dict(_OPTIONS), check_duplicate=True)
    network = api.inspect_network(NETWORK)
    if not _OPTIONS.items() <= network["Options"].items():
        raise _refusal(f"a Docker network named {NETWORK} exists with other options")
    helper = api.create_container_from_config(
        {
            "Image": prepared_name(FIREWALL),
            "Entrypoint": ["sh", "-c", _APPLY, "sh", _RULES],
            "Labels": labels,
            "HostConfig": {
                "NetworkMode": "host",
                "CapDrop": ["ALL"],
                "CapAdd": ["NET_ADMIN"],
                "ReadonlyRootfs": True,
                "Runtime": "runc",
                "LogConfig": {"Type": "json-file"},
            },
        }
    )["Id"]
    try:
        api.start(helper)
        if api.wait(helper)["StatusCode"]:
            raise _refusal(api.logs(helper).decode(errors="replace").strip()[:300])
    finally:
        api.remove_container(helper, force=True)


def _refusal(cause: str) -> Unavailable:
    return Unavailable(
        f'network = "restricted" cannot be enforced here: {cause}. '
        'Choose "none" or "enabled" in images.toml.'
    )
