"""The route for what is added to an image: pip's, rustup's, and apt's to its mirror."""

import os
import shlex
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from onyx.config.schema import PackageSettings
from onyx.model import File, Route, Unavailable

from .pip import Pip


def route_for_extras(settings: PackageSettings) -> Route:
    setup = Pip().site.setup(settings)
    rustup = settings.rustup_server or os.environ.get("RUSTUP_DIST_SERVER", "")
    # pip would pass over these in silence.
    insecure = [urlsplit(url).hostname or "" for url in setup.mirrors if url.startswith("http:")]
    variables = {
        **{f"{scheme}_proxy": proxy for scheme, proxy in setup.proxies.items()},
        "no_proxy": setup.no_proxy,
        "PIP_INDEX_URL": " ".join(setup.mirrors[:1]),
        "PIP_EXTRA_INDEX_URL": " ".join(setup.mirrors[1:]),
        "PIP_TRUSTED_HOST": " ".join(insecure),
        "RUSTUP_DIST_SERVER": rustup.rstrip("/"),
        "ONYX_DEBIAN_MIRROR": os.environ.get("ONYX_DEBIAN_MIRROR", ""),
    }
    variables["ONYX_LOOPBACK"] = loopback = " ".join(_on_loopback(variables.values()))
    exports = "".join(
        f"export {k}={shlex.quote(value)}\n" for k, value in variables.items() if value
    )
    files = {"variables.sh": exports.encode(), "certificates.pem": _read(setup.certificates)}
    return Route("host" if loopback else "enabled", {name: File(files[name]) for name in files})


def _on_loopback(urls: Iterable[str]) -> list[str]:
    """Each HOST:PORT on the way that is the host's own, which no bridge network reaches."""
    found = set()
    for url in map(urlsplit, " ".join(urls).split()):
        host = {"localhost": "127.0.0.1", "::1": "[::1]"}.get(url.hostname or "", url.hostname)
        if host and host.startswith(("127.", "[::1]")):
            with suppress(ValueError):  # The installer will say that the port is no number.
                found.add(f"{host}:{url.port or (443 if url.scheme == 'https' else 80)}")
    return sorted(found)


def _read(path: Path | None) -> bytes:
    try:
        return path.read_bytes() if path else b""
    except OSError as error:
        raise Unavailable(f"The certificates in {path} cannot be read: {error.strerror}.") from None
