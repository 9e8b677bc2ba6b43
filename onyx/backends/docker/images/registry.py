"""Pulls an image from its registry."""

import re
import time
from collections.abc import Callable, Mapping
from typing import Any

from docker import APIClient
from docker.auth import resolve_repository_name
from docker.errors import APIError
from docker.utils import parse_repository_tag

from onyx.model import Unavailable

OnProgress = Callable[[str, int, int], None]
"""Takes what is being done, the bytes done, and the bytes in all (0 when unknown)."""

_PAUSES = (1, 2, 4)  # Seconds, before each further try.
_NO_ROUTE = re.compile(
    r"dial tcp|no such host|time(d )?out|connection re(fused|set)|unreachable|server misbehaving"
    r"|proxyconnect|deadline exceeded|x509|\bEOF\b|broken pipe|bad gateway|service unavailable",
    re.IGNORECASE,
)


class RegistryUnreachable(Unavailable):
    """The registry has given no answer at all, as opposed to refusing or breaking off."""

    def __init__(self, host: str, cause: str) -> None:
        super().__init__(
            f"The registry {host} cannot be reached ({cause}), in {len(_PAUSES) + 1} tries. "
            "Check the network and the engine's proxy settings."
        )
        self.host = host


class _Failed(Exception):
    """Its message is the engine's."""


class Registries:
    """Pulls images, and remembers which registries have answered and which have not."""

    def __init__(self) -> None:
        self._answered: set[str] = set()
        self._silent: dict[str, RegistryUnreachable] = {}

    def pull(self, api: APIClient, image: str, report: OnProgress) -> None:
        """Tries again after a network failure. The engine keeps the layers that it has got."""
        host, _ = resolve_repository_name(image)
        for pause in 0, *_PAUSES:
            if host in self._silent:
                raise self._silent[host]
            if pause:
                report("Trying again after a network failure", 0, 0)
                time.sleep(pause)
            try:
                return self._try(api, host, image, report)
            except _Failed as failure:
                cause = str(failure)
            if not _NO_ROUTE.search(cause):
                raise Unavailable(
                    f"Could not pull {image} ({cause}). "
                    "Check its name in images.toml, or run `docker login`."
                )
        if host in self._answered:
            raise Unavailable(
                f"The download of {image} broke off ({cause}), in {len(_PAUSES) + 1} tries. "
                "Check the network, and try again."
            )
        raise self._silent.setdefault(host, RegistryUnreachable(host, cause))

    def _try(self, api: APIClient, host: str, image: str, report: OnProgress) -> None:
        repository, tag = parse_repository_tag(image)
        layers: dict[str, tuple[int, int]] = {}
        report(f"Downloading {image}", 0, 0)
        try:
            for event in api.pull(repository, tag or "latest", stream=True, decode=True):
                if cause := error_in(event):
                    raise _Failed(cause)
                self._answered.add(host)
                detail = event.get("progressDetail") or {}
                if event.get("status") == "Downloading" and detail.get("total", 0) > 0:
                    layers[event.get("id", "")] = detail.get("current", 0), detail["total"]
                    done, total = map(sum, zip(*layers.values(), strict=True))
                    report(f"Downloading {image}", done, total)
        except APIError as error:
            raise _Failed(error.explanation) from None


def error_in(event: Mapping[str, Any]) -> str | None:
    """The engine reports a failure inside a successful stream, under either of two keys."""
    detail = event.get("errorDetail")
    return event.get("error") or (detail and detail.get("message", str(detail))) or None
