"""How the operator reaches the package registries: index, proxy and certificates."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from onyx.config.schema import PackageSettings
from onyx.installers.installer import Installer
from onyx.model import Unavailable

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


def route_for(installer: Installer, settings: PackageSettings) -> Route:
    """Finds the route. images.toml comes first, then the installer's set-up, then the host's."""
    environment = {name.lower(): value for name, value in os.environ.items()}
    own = installer.host_setup(settings, environment)
    variables = {name: environment.get(name, "") for name in _PROXIES} | own.variables
    if proxy := settings.proxy or own.proxy:
        variables |= {"https_proxy": proxy, "http_proxy": proxy}
    path = settings.certificates or own.certificates or environment.get("ssl_cert_file")
    try:
        certificates = Path(path).expanduser().read_bytes() if path else b""
    except OSError as error:
        raise Unavailable(f"The certificates in {path} cannot be read: {error.strerror}.") from None
    return Route({name: value for name, value in variables.items() if value}, certificates)
