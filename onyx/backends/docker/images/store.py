"""Finds, makes and prunes images on the engine."""

import io
import os
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from enum import StrEnum
from typing import Any

from docker import APIClient
from docker.errors import APIError, NotFound

from onyx.backends.docker.images import debian, extras
from onyx.backends.docker.images.debian import BuilderMissing
from onyx.backends.docker.images.registry import (
    OnProgress,
    Registries,
    RegistryUnreachable,
    error_in,
)
from onyx.backends.docker.info import EngineInfo
from onyx.backends.recipe import (
    EXTENDED,
    EXTRAS_LABEL,
    LACKS_LABEL,
    LANGUAGE_LABEL,
    PREPARED,
    base_name,
    build_context,
    extended_name,
    prepared_name,
)
from onyx.model import ConfigError, DebianRecipe, ImageSpec, Route, Unavailable

_steps = defaultdict[str, threading.Lock](threading.Lock)
"""Languages that share a step wait for one another, so that it is done once."""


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
    """The prepared image, or else the configured one as it is, if that would lack nothing."""
    prepared = inspect(api, prepared_name(image))
    return prepared if prepared or any(image.extras) else inspect(api, image.base)


def is_downloaded(api: APIClient, image: ImageSpec) -> bool:
    """Whether the image is there, or could be prepared with no network."""
    return bool(find_image(api, image) or inspect(api, extended_name(image)))


class ImageMaker:
    """Makes images, from any number of threads. What it finds out about a registry it says once."""

    def __init__(self, source: Source, route: Callable[[], Route], say: Callable[[str], None]):
        self._source, self._route, self._say = source, route, say
        self._registries = Registries()
        self._told: set[str] = set()
        self._telling = threading.Lock()

    def make(self, api: APIClient, image: ImageSpec, report: OnProgress) -> None:
        """Gets the toolchain, adds to it and prepares it, leaving out whatever is already done."""
        done = _is_whole(api, prepared_name(image)) and inspect(api, base_name(image))
        if done and (image.debian or not image.dockerfile):
            return  # The files beside a Dockerfile may have changed, which only a build finds out.
        with _steps[image.base]:
            self._get_base(api, image, report)
        if image.smaller and (image.dockerfile or not _is_whole(api, extended_name(image))):
            self._add_extras(api, image.smaller, report)
        self._add_extras(api, image, report)
        report("Preparing", 0, 0)
        arguments = {"base": extended_name(image), "language": image.name}
        context = io.BytesIO(build_context(image))
        # Podman knows "none" by another name, and would build on the host's network.
        network = "NetworkDisabled" if EngineInfo(api.info()).is_podman else "none"
        offline = {"network_mode": network, "use_config_proxy": False, "buildargs": arguments}
        _build(api, prepared_name(image), fileobj=context, custom_context=True, **offline)

    def _add_extras(self, api: APIClient, image: ImageSpec, report: OnProgress) -> None:
        with _steps[name := extended_name(image)]:
            if not any(image.extras) or (_is_whole(api, name) and not image.dockerfile):
                return
            report("Adding programs for documents" if image.smaller else "Adding packages", 0, 0)
            try:
                if warning := extras.add(api, image, self._route()):
                    self._say(warning)
            except (APIError, Unavailable):
                if image.dockerfile or not _is_whole(api, name):  # Another process may be ahead.
                    raise

    def _get_base(self, api: APIClient, image: ImageSpec, report: OnProgress) -> None:
        recipe, dockerfile, source = image.debian, image.dockerfile, self._source
        if dockerfile and not (recipe and source == Source.DEBIAN):
            report(f"Building {dockerfile}", 0, 0)
            _build(api, image.base, path=str(dockerfile.parent), dockerfile=dockerfile.name)
        elif source != Source.DEBIAN and not inspect(api, image.base):
            try:
                self._registries.pull(api, image.base, report)
            except RegistryUnreachable as error:
                if source == Source.REGISTRY or not (recipe and debian.IS_POSSIBLE):
                    raise
                self._build_instead(api, image, recipe, report, error)
                return
        if inspect(api, image.base) and not (recipe and source == Source.DEBIAN):
            repository, tag = base_name(image).rsplit(":", 1)
            api.tag(image.base, repository, tag)
        elif recipe:
            debian.build(api, recipe, base_name(image), report)
        else:
            raise Unavailable(
                f"{image.base} is not on the engine, and languages.{image.name} in images.toml "
                "has no `debian` recipe to build it from. Add one, or use --source registry."
            )

    def _build_instead(
        self,
        api: APIClient,
        image: ImageSpec,
        recipe: DebianRecipe,
        report: OnProgress,
        why: RegistryUnreachable,
    ) -> None:
        if not debian.can_build(api, recipe):
            raise BuilderMissing(
                f"{why} Without a registry, Onyx can build the toolchains from Debian packages. "
                f"{debian.GET_THE_BUILDER}"
            )
        with self._telling:
            if why.host not in self._told:
                self._told.add(why.host)
                self._say(f"{why} Building the same toolchains from Debian packages instead.")
        debian.build(api, recipe, base_name(image), report)


def _is_whole(api: APIClient, name: str) -> bool:
    """Whether the image is there, and none of its extras had to be left out."""
    found = inspect(api, name)
    return bool(found and LACKS_LABEL not in (found["Config"].get("Labels") or {}))


def _build(api: APIClient, name: str, **options: Any) -> None:
    last_lines: deque[str] = deque(maxlen=12)
    for event in api.build(tag=name, rm=True, forcerm=True, decode=True, **options):
        last_lines.append(event.get("stream", ""))
        if cause := error_in(event):
            raise Unavailable(f"Could not build {name}:\n{''.join(last_lines)}{cause}.")


def prune(api: APIClient, in_use: Iterable[ImageSpec]) -> Iterator[str]:
    """Removes the images that Onyx made and that are not in use, and yields their names."""
    extras.remove_leftovers(api)
    current = set()
    for image in in_use:
        current |= {prepared_name(image), extended_name(image)}
        if smaller := image.smaller:
            current.add(extended_name(smaller))
            if not find_image(api, image):
                current.add(prepared_name(smaller))
    for label, prefix in (LANGUAGE_LABEL, f"{PREPARED}/"), (EXTRAS_LABEL, f"{EXTENDED}:"):
        for image in api.images(filters={"label": label}):
            for name in image["RepoTags"] or ():
                if name.startswith(prefix) and name not in current:
                    with suppress(APIError):  # A running container still needs it.
                        api.remove_image(name)
                        yield name
