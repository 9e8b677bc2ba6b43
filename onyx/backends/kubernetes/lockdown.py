"""Everything that confines a pod. For the network and the process cap, see proof.py."""

import math
from collections.abc import Sequence
from typing import Any

from onyx.backends.recipe import prepared_name
from onyx.config.schema import KubernetesSettings
from onyx.model import ContainerSpec, Unavailable

ROLE = "onyx.role"
"""The label by which a NetworkPolicy selects sandboxes."""


def pod_spec(
    spec: ContainerSpec, command: Sequence[str], settings: KubernetesSettings
) -> dict[str, Any]:
    scratch = [(f"scratch-{n}", path, size) for n, (path, size) in enumerate(spec.tmpfs)]
    registry = settings.registry or "localhost"
    container = {
        "name": "sandbox",
        "image": prepared_name(spec.image).replace("localhost", registry, 1),
        "imagePullPolicy": "IfNotPresent" if settings.registry else "Never",
        "command": [_literal(word) for word in command],
        "workingDir": spec.workdir,
        "env": [{"name": name, "value": _literal(value)} for name, value in spec.env],
        "stdin": True,
        "stdinOnce": True,  # When the server hangs up, or is killed, the driver exits.
        # This file is on the node's disk and uncapped, so it goes where uid 1000 cannot follow.
        "terminationMessagePath": "/root/termination-log",
        "volumeMounts": [{"name": name, "mountPath": path} for name, path, _ in scratch],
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
        "volumes": [
            {"name": name, "emptyDir": {"medium": "Memory", "sizeLimit": str(size)}}
            for name, _, size in scratch
        ],
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": 1000,
            "runAsGroup": 1000,
            "seccompProfile": {"type": "RuntimeDefault"},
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
    mounted = {mount.kind for mount in spec.mounts}
    wishes = {
        "grant": spec.root or spec.writable_root or spec.capabilities,
        "mounts": "bind" in mounted,
        "packages": "volume" in mounted,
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
