"""Pulls an image from its registry."""

import re
from collections.abc import Callable

from docker import APIClient
from docker.errors import APIError
from docker.utils import parse_repository_tag

from onyx.model import Unavailable

OnProgress = Callable[[str, int, int], None]
"""Takes what is being done, the bytes done, and the bytes in all (0 when unknown)."""

_NO_ROUTE = re.compile(
    r"dial tcp|no such host|timeout|connection re(fused|set)|unreachable|server misbehaving"
    r"|proxyconnect|deadline exceeded|x509|\bEOF\b|bad gateway|service unavailable",
    re.IGNORECASE,
)


class RegistryUnreachable(Unavailable):
    """The registry gave no answer, as opposed to refusing."""


def pull(api: APIClient, image: str, report: OnProgress) -> None:
    repository, tag = parse_repository_tag(image)
    layers: dict[str, tuple[int, int]] = {}
    report(f"Downloading {image}", 0, 0)
    try:
        for event in api.pull(repository, tag or "latest", stream=True, decode=True):
            if "error" in event:  # The engine reports a failure inside a successful stream.
                raise _failure(image, event["error"])
            detail = event.get("progressDetail") or {}
            if event.get("status") == "Downloading" and "total" in detail:
                layers[event["id"]] = detail["current"], detail["total"]
                done, total = map(sum, zip(*layers.values(), strict=True))
                report(f"Downloading {image}", done, total)
    except APIError as error:
        raise _failure(image, str(error.explanation)) from None


def _failure(image: str, cause: str) -> Unavailable:
    if _NO_ROUTE.search(cause):
        return RegistryUnreachable(f"The registry of {image} cannot be reached ({cause}).")
    return Unavailable(
        f"Could not pull {image} ({cause}). Check its name in images.toml, or run `docker login`."
    )
