"""The backend that the settings name."""

from onyx.backends import Backend
from onyx.backends.docker.backend import DockerBackend
from onyx.errors import needs_extra
from onyx.languages.registry import Registry


def backend_for(registry: Registry) -> Backend:
    settings = registry.settings
    if settings.engine.backend == "docker":
        return DockerBackend(settings.engine)
    with needs_extra("kubernetes"):
        from onyx.backends.kubernetes.backend import KubernetesBackend
    return KubernetesBackend(settings, registry.find("python"))
