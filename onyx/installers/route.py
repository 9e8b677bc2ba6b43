"""How the operator reaches the package registries: index, proxy and certificates."""

import os
import shlex
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from onyx.config.schema import PackageSettings
from onyx.installers import INSTALLERS
from onyx.installers.installer import Installer
from onyx.model import File, Route, Unavailable
from onyx.util.scripts import read_script

_PROXIES = ("https_proxy", "http_proxy", "no_proxy")
_SCRIPTS = {name: read_script(__package__, f"scripts/{name}") for name in ("route.sh", "relay.pl")}


def route_for_extras(settings: PackageSettings) -> Route:
    """The route for what is added to an image: pip's, rustup's, and apt's to its mirror."""
    rustup = settings.rustup_server or os.environ.get("RUSTUP_DIST_SERVER", "")
    mirrors = {
        "RUSTUP_DIST_SERVER": rustup.rstrip("/"),
        "ONYX_DEBIAN_MIRROR": os.environ.get("ONYX_DEBIAN_MIRROR", ""),
    }
    return route_for(INSTALLERS["pip"], settings, **mirrors)


def route_for(installer: Installer, settings: PackageSettings, **more_variables: str) -> Route:
    """Finds the route. images.toml comes first, then the installer's set-up, then the host's."""
    environment = {name.lower(): value for name, value in os.environ.items()}
    own = installer.host_setup(settings, environment)
    variables = {name: environment.get(name, "") for name in _PROXIES} | own.variables
    variables |= more_variables
    if proxy := settings.proxy or own.proxy:
        variables |= {"https_proxy": proxy, "http_proxy": proxy}
    variables = {name: value for name, value in variables.items() if value}
    loopback = _on_loopback(variables.values())
    exported = variables | {"ONYX_LOOPBACK": " ".join(loopback)}
    scripts = {
        **_SCRIPTS,
        **installer.files,
        "variables.sh": "".join(f"export {k}={shlex.quote(v)}\n" for k, v in exported.items()),
        "install.sh": installer.script,
        "toolchain.sh": installer.toolchain,
        "probe.sh": installer.probe,
    }
    files = {name: File(text.encode()) for name, text in scripts.items()}
    path = settings.certificates or own.certificates or environment.get("ssl_cert_file")
    files["certificates.pem"] = File(_certificates(path))
    return Route("host" if loopback else "enabled", variables, files)


def _on_loopback(urls: Iterable[str]) -> list[str]:
    """Each HOST:PORT on the way that is the host's own, which no bridge network reaches."""
    found = set()
    for url in map(urlsplit, " ".join(urls).split()):
        host = {"localhost": "127.0.0.1", "::1": "[::1]"}.get(url.hostname or "", url.hostname)
        if host and host.startswith(("127.", "[::1]")):
            with suppress(ValueError):  # The installer will say that the port is no number.
                found.add(f"{host}:{url.port or (443 if url.scheme == 'https' else 80)}")
    return sorted(found)


def _certificates(path: Path | str | None) -> bytes:
    try:
        return Path(path).expanduser().read_bytes() if path else b""
    except OSError as error:
        raise Unavailable(f"The certificates in {path} cannot be read: {error.strerror}.") from None
