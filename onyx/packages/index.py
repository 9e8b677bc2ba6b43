"""How the operator reaches the package registries: index, proxy and certificates."""

import configparser
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from platformdirs import user_config_path

from onyx.config.schema import PackageSettings
from onyx.errors import Unavailable

_PROXIES = ("https_proxy", "http_proxy", "no_proxy")


@dataclass(frozen=True)
class Route:
    variables: dict[str, str]
    certificates: bytes

    @property
    def loopback(self) -> list[str]:
        """Each HOST:PORT on the way that is the host's own, which no bridge network reaches."""
        found = set()
        for url in map(urlsplit, " ".join(self.variables.values()).split()):
            host = {"localhost": "127.0.0.1", "::1": "[::1]"}.get(url.hostname or "", url.hostname)
            if host and host.startswith(("127.", "[::1]")):
                with suppress(ValueError):  # The installer will say that the port is no number.
                    found.add(f"{host}:{url.port or (443 if url.scheme == 'https' else 80)}")
        return sorted(found)


def route_for(installer: str, settings: PackageSettings) -> Route:
    """images.toml comes first, then the environment, then the installer's own files."""
    environment = {name.lower(): value for name, value in os.environ.items()}
    variables = {name: environment.get(name, "") for name in _PROXIES}
    if installer == "pip":
        own = _pip_conf() | _options(environment, "pip_")
        extras = own.get("extra-index-url", "").split()
        trusted = own.get("trusted-host", "").split()
        if (chosen := urlsplit(settings.pip_index or "")).scheme == "http":
            trusted.append(chosen.hostname or "")  # pip would pass over it in silence.
        variables |= {
            "PIP_INDEX_URL": settings.pip_index or own.get("index-url", ""),
            "PIP_EXTRA_INDEX_URL": " ".join(url for url in extras if url.startswith("http")),
            "PIP_TRUSTED_HOST": " ".join(trusted),
        }
        bundle = own.get("cert") or environment.get("requests_ca_bundle")
    else:
        own = _npmrc() | _options(environment, "npm_config_")
        variables["NPM_CONFIG_REGISTRY"] = settings.npm_registry or own.get("registry", "")
        bundle = own.get("cafile") or environment.get("node_extra_ca_certs")
    if proxy := settings.proxy or own.get("https-proxy") or own.get("proxy"):
        variables |= {"https_proxy": proxy, "http_proxy": proxy}
    path = settings.certificates or bundle or environment.get("ssl_cert_file")
    try:
        certificates = Path(path).expanduser().read_bytes() if path else b""
    except OSError as error:
        raise Unavailable(f"The certificates in {path} cannot be read: {error.strerror}.") from None
    return Route({name: value for name, value in variables.items() if value}, certificates)


def _options(environment: Mapping[str, str], prefix: str) -> dict[str, str]:
    return {
        name.removeprefix(prefix).replace("_", "-"): value
        for name, value in environment.items()
        if name.startswith(prefix)
    }


def _pip_conf() -> dict[str, str]:
    own = user_config_path("pip", appauthor=False, roaming=True)
    places = [
        Path("/etc/pip.conf"),
        Path.home() / ".pip/pip.conf",
        Path.home() / ".config/pip/pip.conf",
    ]
    places += [own / "pip.conf", own / "pip.ini", Path(os.environ.get("PIP_CONFIG_FILE", ""))]
    parser = configparser.RawConfigParser(strict=False)
    with suppress(configparser.Error, UnicodeError):
        parser.read(places, encoding="utf-8-sig")
    sections = filter(parser.has_section, ["global", "install"])
    return {key.replace("_", "-"): value for each in sections for key, value in parser.items(each)}


def _npmrc() -> dict[str, str]:
    try:
        lines = (Path.home() / ".npmrc").read_text("utf-8-sig", "replace").splitlines()
    except OSError:
        return {}
    return {
        key.strip(): value.strip(' "') for key, _, value in (line.partition("=") for line in lines)
    }
