"""Finds out whether a server's replicas all see the same folder."""

import os
from pathlib import Path
from typing import Any

from onyx.backends.kubernetes.cluster import Cluster
from onyx.backends.kubernetes.lockdown import ROLE
from onyx.model import ConfigError

_SHARED_KINDS = ("persistentVolumeClaim", "nfs")


async def check_sharing(cluster: Cluster, folder: Path) -> None:
    """A server that is not one of the namespace's pods has no replicas that it could know of."""
    if "KUBERNETES_SERVICE_HOST" not in os.environ:
        return
    pods = {pod["metadata"]["name"]: pod for pod in await cluster.find(f"!{ROLE}")}
    if not (own := pods.pop(os.environ.get("HOSTNAME", ""), None)):
        return
    volume = _shared_volume(own, folder)
    for name, pod in pods.items():
        if _is_replica(pod, own) and not (volume and volume == _shared_volume(pod, folder)):
            raise ConfigError(
                f"The replica {name} does not share {folder} with this one, so a caller's files "
                "and links would work on only one of them. Run one replica, mount one "
                "ReadWriteMany claim there in all, or set quota = 0 under [http] in images.toml."
            )


def _is_replica(pod: dict[str, Any], own: dict[str, Any]) -> bool:
    def owners(each: dict[str, Any]) -> set[str]:
        return {owner["uid"] for owner in each["metadata"].get("ownerReferences", ())}

    has_ended = pod["status"]["phase"] in ("Succeeded", "Failed")
    return bool(owners(pod) & owners(own)) and not (
        has_ended or "deletionTimestamp" in pod["metadata"]
    )


def _shared_volume(pod: dict[str, Any], folder: Path) -> list[object]:
    """What tells the volume that holds the folder from any other. Empty if it is the pod's own."""
    mounts = [it for each in pod["spec"]["containers"] for it in each.get("volumeMounts", ())]
    holding = [each for each in mounts if folder.is_relative_to(each["mountPath"])]
    if not holding:
        return []
    mount = max(holding, key=lambda each: len(each["mountPath"]))
    [volume] = [each for each in pod["spec"]["volumes"] if each["name"] == mount["name"]]
    kinds = () if "subPathExpr" in mount else _SHARED_KINDS
    return [(volume[kind], mount.get("subPath")) for kind in kinds if kind in volume]
