"""Finds, makes and prunes a language's images on the engine."""

import io
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from enum import StrEnum
from typing import Any

from docker import APIClient
from docker.errors import APIError, NotFound

from onyx.backends.docker.info import EngineInfo
from onyx.errors import ConfigError, Unavailable
from onyx.images import debian, registry
from onyx.images.recipe import LANGUAGE_LABEL, PREPARED, base_name, build_context, prepared_name
from onyx.images.registry import RegistryUnreachable, Report
from onyx.languages.language import Language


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


def find_image(api: APIClient, language: Language) -> dict[str, Any] | None:
    """The prepared image, or else the configured one as it is."""
    return inspect(api, prepared_name(language)) or inspect(api, language.image)


def make_image(
    api: APIClient, language: Language, source: Source, report: Report, say: Callable[[str], None]
) -> None:
    """Gets the toolchain and prepares it, leaving out whatever is already done."""
    done = inspect(api, prepared_name(language)) and inspect(api, base_name(language))
    if done and (language.settings.debian or not language.settings.dockerfile):
        return  # The files beside a Dockerfile may have changed, which only a build finds out.
    _get_base(api, language, source, report, say)
    report("Preparing", 0, 0)
    arguments = {"base": base_name(language), "language": language.name}
    context = io.BytesIO(build_context(language))
    # Podman knows "none" by another name, and would build on the host's network.
    network = "NetworkDisabled" if EngineInfo(api.info()).is_podman else "none"
    offline = {"network_mode": network, "use_config_proxy": False, "buildargs": arguments}
    _build(api, prepared_name(language), fileobj=context, custom_context=True, **offline)


def _build(api: APIClient, name: str, **options: Any) -> None:
    last_lines: deque[str] = deque(maxlen=12)
    for event in api.build(tag=name, rm=True, forcerm=True, decode=True, **options):
        last_lines.append(event.get("stream", ""))
        if "error" in event:
            raise Unavailable(f"Could not build {name}:\n{''.join(last_lines)}{event['error']}.")


def prune(api: APIClient, languages: Iterable[Language]) -> Iterator[str]:
    """Removes the prepared images that no language uses any more, and yields their names."""
    current = {prepared_name(language) for language in languages}
    for image in api.images(filters={"label": LANGUAGE_LABEL}):
        for name in image["RepoTags"] or ():
            if name.startswith(f"{PREPARED}/") and name not in current:
                with suppress(APIError):  # A running container still needs it.
                    api.remove_image(name)
                    yield name


def _get_base(
    api: APIClient, language: Language, source: Source, report: Report, say: Callable[[str], None]
) -> None:
    recipe, dockerfile = language.settings.debian, language.settings.dockerfile
    if dockerfile and not (recipe and source == Source.DEBIAN):
        report(f"Building {dockerfile}", 0, 0)
        _build(api, language.image, path=str(dockerfile.parent), dockerfile=dockerfile.name)
    elif source != Source.DEBIAN and not inspect(api, language.image):
        try:
            registry.pull(api, language.image, report)
        except RegistryUnreachable as error:
            if source == Source.REGISTRY or not recipe:
                raise
            say(f"{error} Building the same toolchain from Debian packages instead.")
    if inspect(api, language.image) and not (recipe and source == Source.DEBIAN):
        api.tag(language.image, base_name(language).removesuffix(":latest"), "latest")
    elif recipe:
        debian.build(api, recipe, base_name(language), report)
    else:
        raise Unavailable(
            f"{language.image} is not on the engine, and languages.{language.name} in images.toml "
            "has no `debian` recipe to build it from. Add one, or use --source registry."
        )
