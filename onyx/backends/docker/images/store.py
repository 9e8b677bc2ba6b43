"""Finds, makes and prunes images on the engine."""

import io
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from enum import StrEnum
from typing import Any

from docker import APIClient
from docker.errors import APIError, NotFound

from onyx.backends.docker.images import debian, registry
from onyx.backends.docker.images.registry import OnProgress, RegistryUnreachable
from onyx.backends.docker.info import EngineInfo
from onyx.backends.recipe import LANGUAGE_LABEL, PREPARED, base_name, build_context, prepared_name
from onyx.model import ConfigError, ImageSpec, Unavailable


class Source(StrEnum):
    AUTO = "auto"
    REGISTRY = "registry"
    DEBIAN = "debian"

    @classmethod
    def from_environment(cls) -> "Source":
        chosen = os.environ.get("ONYX_IMAGE_SOURCE") or cls.AUTO
        if chosen not in list(cls):
            raise ConfigError(f"ONYX_IMAGE_SOURCE is {chosen!r}, not one of {', '.join(cls)}.")
        return cls(chosen)


def inspect(api: APIClient, name: str) -> dict[str, Any] | None:
    with suppress(NotFound):
        return dict(api.inspect_image(name))
    return None


def find_image(api: APIClient, image: ImageSpec) -> dict[str, Any] | None:
    """The prepared image, or else the configured one as it is."""
    return inspect(api, prepared_name(image)) or inspect(api, image.base)


def make_image(
    api: APIClient, image: ImageSpec, source: Source, report: OnProgress, say: Callable[[str], None]
) -> None:
    """Gets the toolchain and prepares it, leaving out whatever is already done."""
    done = inspect(api, prepared_name(image)) and inspect(api, base_name(image))
    if done and (image.debian or not image.dockerfile):
        return  # The files beside a Dockerfile may have changed, which only a build finds out.
    _get_base(api, image, source, report, say)
    report("Preparing", 0, 0)
    arguments = {"base": base_name(image), "language": image.name}
    context = io.BytesIO(build_context(image))
    # Podman knows "none" by another name, and would build on the host's network.
    network = "NetworkDisabled" if EngineInfo(api.info()).is_podman else "none"
    offline = {"network_mode": network, "use_config_proxy": False, "buildargs": arguments}
    _build(api, prepared_name(image), fileobj=context, custom_context=True, **offline)


def _build(api: APIClient, name: str, **options: Any) -> None:
    last_lines: deque[str] = deque(maxlen=12)
    for event in api.build(tag=name, rm=True, forcerm=True, decode=True, **options):
        last_lines.append(event.get("stream", ""))
        if "error" in event:
            raise Unavailable(f"Could not build {name}:\n{''.join(last_lines)}{event['error']}.")


def prune(api: APIClient, in_use: Iterable[ImageSpec]) -> Iterator[str]:
    """Removes the prepared images that are not in use, and yields their names."""
    current = set(map(prepared_name, in_use))
    for image in api.images(filters={"label": LANGUAGE_LABEL}):
        for name in image["RepoTags"] or ():
            if name.startswith(f"{PREPARED}/") and name not in current:
                with suppress(APIError):  # A running container still needs it.
                    api.remove_image(name)
                    yield name


def _get_base(
    api: APIClient, image: ImageSpec, source: Source, report: OnProgress, say: Callable[[str], None]
) -> None:
    recipe, dockerfile = image.debian, image.dockerfile
    if dockerfile and not (recipe and source == Source.DEBIAN):
        report(f"Building {dockerfile}", 0, 0)
        _build(api, image.base, path=str(dockerfile.parent), dockerfile=dockerfile.name)
    elif source != Source.DEBIAN and not inspect(api, image.base):
        try:
            registry.pull(api, image.base, report)
        except RegistryUnreachable as error:
            if source == Source.REGISTRY or not recipe:
                raise
            say(f"{error} Building the same toolchain from Debian packages instead.")
    if inspect(api, image.base) and not (recipe and source == Source.DEBIAN):
        api.tag(image.base, base_name(image).removesuffix(":latest"), "latest")
    elif recipe:
        debian.build(api, recipe, base_name(image), report)
    else:
        raise Unavailable(
            f"{image.base} is not on the engine, and languages.{image.name} in images.toml "
            "has no `debian` recipe to build it from. Add one, or use --source registry."
        )
