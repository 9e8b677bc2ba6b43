"""How the operator reaches a package registry: mirrors, proxy and certificates."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from onyx.config.schema import PackageSettings


class OwnSetup(NamedTuple):
    """What images.toml and the operator's own package manager say of one registry."""

    mirrors: Sequence[str | None]
    proxy: str | None = None
    certificates: str | None = None


class HostSetup(NamedTuple):
    mirrors: list[str]
    """With their logins. With none, the public registry is asked."""
    proxies: dict[str, str]
    """By the scheme that each is for."""
    no_proxy: str
    certificates: Path | None


def completed(own: OwnSetup, settings: PackageSettings) -> HostSetup:
    """images.toml comes first, then the package manager's set-up, then the usual variables."""
    usual = environment()
    proxies = {
        scheme: proxy
        for scheme in ("http", "https")
        if (proxy := settings.proxy or own.proxy or usual.get(f"{scheme}_proxy"))
    }
    bundle = settings.certificates or own.certificates or usual.get("ssl_cert_file")
    certificates = Path(bundle).expanduser() if bundle else None
    return HostSetup([*filter(None, own.mirrors)], proxies, usual.get("no_proxy", ""), certificates)


def environment() -> Mapping[str, str]:
    """The variables, with their names in lower case."""
    return {name.lower(): value for name, value in os.environ.items()}


def options(prefix: str) -> dict[str, str]:
    """The variables with this prefix, under the names of the options that they set."""
    return {
        name.removeprefix(prefix).replace("_", "-"): value
        for name, value in environment().items()
        if name.startswith(prefix)
    }
