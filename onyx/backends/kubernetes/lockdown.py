"""Everything that confines a pod. For the network and the process cap, see proof.py."""

import math
from collections.abc import Sequence
from typing import Any

from onyx.config.schema import KubernetesSettings
from onyx.errors import Unavailable
from onyx.images.recipe import prepared_name
from onyx.languages.language import Language

ROLE = "onyx.role"
"""The label by which a NetworkPolicy selects sandboxes."""


def pod_spec(
    language: Language, command: Sequence[str], settings: KubernetesSettings
) -> dict[str, Any]:
    limits = language.limits
    scratch = dict(enumerate(language.scratch.items()))
    container = {
        "name": "sandbox",
        "image": image_name(language, settings),
        "imagePullPolicy": "IfNotPresent" if settings.registry else "Never",
        "command": [_literal(word) for word in command],
        "workingDir": language.workspace,
        "env": [
            {"name": name, "value": _literal(value)} for name, value in language.environment.items()
        ],
        "stdin": True,
        "stdinOnce": True,  # When the server hangs up, or is killed, the driver exits.
        # This file is on the node's disk and uncapped, so it goes where uid 1000 cannot follow.
        "terminationMessagePath": "/root/termination-log",
        "volumeMounts": [
            {"name": f"scratch-{n}", "mountPath": path} for n, (path, _) in scratch.items()
        ],
        "resources": {
            "limits": {"cpu": f"{limits.cpus:g}", "memory": str(limits.memory)},
            "requests": {
                "cpu": f"{min(settings.cpu_request, limits.cpus):g}",
                "memory": str(min(settings.memory_request, limits.memory)),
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
            {"name": f"scratch-{n}", "emptyDir": {"medium": "Memory", "sizeLimit": str(size)}}
            for n, (_, size) in scratch.items()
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


def image_name(language: Language, settings: KubernetesSettings) -> str:
    return prepared_name(language).replace("localhost", settings.registry or "localhost", 1)


def check_language(language: Language) -> None:
    own = language.settings
    wishes = {
        "grant": own.grant,
        "mounts": own.mounts,
        "packages": own.packages,
        "network": own.network != "none",
    }
    if unmet := [key for key, wished in wishes.items() if wished]:
        raise Unavailable(
            f"languages.{language.name} in images.toml sets {', '.join(unmet)}, "
            "which a pod at the restricted level with no network cannot have."
        )


def _literal(text: str) -> str:
    """Kubernetes would expand $(NAME) and halve $$."""
    return text.replace("$", "$$")
