"""Everything that confines a pod. For the network and the process cap, see proof.py."""

import math
from collections.abc import Sequence
from typing import Any

from onyx.backends.recipe import prepared_name
from onyx.config.schema import KubernetesSettings
from onyx.model import ContainerSpec, Unavailable

ROLE = "onyx.role"
"""The label by which a NetworkPolicy selects sandboxes."""
CACHE = "onyx.cache"
"""The label of the pods that have to share a node, since only one can mount the package cache."""
TOGETHER = {
    "podAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": [
            {
                "labelSelector": {"matchLabels": {CACHE: "yes"}},
                "topologyKey": "kubernetes.io/hostname",
            }
        ]
    }
}


def pod_spec(
    spec: ContainerSpec, command: Sequence[str], settings: KubernetesSettings
) -> dict[str, Any]:
    sources: dict[str, dict[str, object]] = {
        path: {"emptyDir": {"medium": "Memory", "sizeLimit": str(size)}}
        for path, size in spec.tmpfs
    }
    sources |= {
        each.target: {"persistentVolumeClaim": {"claimName": each.source}} for each in spec.mounts
    }
    read_only = {each.target for each in spec.mounts if not each.writable}
    # A new volume is root's. Handing it over a second time would undo the modes in it.
    takes_over = {"fsGroup": 1000, "fsGroupChangePolicy": "OnRootMismatch"}
    # The workspace is root's here, and git would refuse a repository in it.
    trust = {"COUNT": "1", "KEY_0": "safe.directory", "VALUE_0": spec.workdir}
    env = {f"GIT_CONFIG_{name}": value for name, value in trust.items()} | dict(spec.env)
    registry = settings.registry or "localhost"
    container = {
        "name": "sandbox",
        "image": prepared_name(spec.image).replace("localhost", registry, 1),
        "imagePullPolicy": "IfNotPresent" if settings.registry else "Never",
        "command": [_literal(word) for word in command],
        "workingDir": spec.workdir,
        "env": [{"name": name, "value": _literal(value)} for name, value in env.items()],
        "stdin": True,
        "stdinOnce": True,  # When the server hangs up, or is killed, the driver exits.
        # This file is on the node's disk and uncapped, so it goes where uid 1000 cannot follow.
        "terminationMessagePath": "/root/termination-log",
        "volumeMounts": [
            {"name": f"folder-{n}", "mountPath": path, "readOnly": path in read_only}
            for n, path in enumerate(sources)
        ],
        "resources": {
            "limits": {"cpu": f"{spec.cpus:g}", "memory": str(spec.memory)},
            "requests": {
                "cpu": f"{min(settings.cpu_request, spec.cpus):g}",
                "memory": str(min(settings.memory_request, spec.memory)),
            },
        },
        "securityContext": {
            "readOnlyRootFilesystem": True,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
        },
    }
    return {
        "containers": [container],
        "volumes": [{"name": f"folder-{n}", **each} for n, each in enumerate(sources.values())],
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": 1000,
            "runAsGroup": 1000,
            "seccompProfile": {"type": "RuntimeDefault"},
            **(takes_over if any(each.writable for each in spec.mounts) else {}),
        },
        "hostname": "sandbox",
        "runtimeClassName": settings.runtime_class,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "dnsPolicy": "None",
        "dnsConfig": {"nameservers": ["127.0.0.1"]},  # A look-up fails at once, and goes nowhere.
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 0,
        "activeDeadlineSeconds": math.ceil(settings.deadline),
    }


def check_spec(spec: ContainerSpec) -> None:
    """Refuses what images.toml asks for and a pod cannot have."""
    wishes = {
        "grant": spec.root or spec.writable_root or spec.capabilities,
        "mounts": any(mount.kind == "bind" for mount in spec.mounts),
        "network": spec.network != "none",
    }
    if unmet := [key for key, wished in wishes.items() if wished]:
        raise Unavailable(
            f"languages.{spec.image.name} in images.toml sets {', '.join(unmet)}, "
            "which a pod at the restricted level with no network cannot have."
        )


def _literal(text: str) -> str:
    """Escapes each $, since Kubernetes would expand $(NAME) and halve $$."""
    return text.replace("$", "$$")
