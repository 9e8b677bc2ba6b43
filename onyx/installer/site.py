"""Where a registry is, and how the operator reaches it: mirrors, proxy and certificates."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple
from urllib.parse import unquote

from onyx.config.schema import PackageSettings
from onyx.util.words import without_passwords


class OwnSetup(NamedTuple):
    """What the operator's own package manager says of its registry."""

    mirrors: Sequence[str] = ()
    proxy: str | None = None
    certificates: str | None = None


class HostSetup(NamedTuple):
    mirrors: list[str]
    """With their logins. With none, the public registry is asked."""
    proxies: dict[str, str]
    """By the scheme that each is for."""
    no_proxy: str
    certificates: Path | None


class Site:
    """A registry whose mirror has the same paths. A subclass says where that is not so."""

    pages = "(?!)"
    """Matches the paths in the index that are pages about packages, and not their files."""
    package_url = "(?!)"
    """Matches the path in a package's address. Its groups are the name and the version."""
    metadata = "(?!)"
    """Matches the addresses of files that describe a package, and have none of its code."""
    exactly = "@"
    """What goes between a name and its exact version."""

    def __init__(self, urls: Sequence[str], key: str) -> None:
        """`key` is the one under [packages] that names a mirror."""
        self.urls, self.index, self.key = tuple(urls), urls[0], key

    def own_setup(self, mirror: str) -> OwnSetup:
        """Reads the environment and the tool's own files. A `mirror` in images.toml wins."""
        return OwnSetup([mirror])

    def setup(self, settings: PackageSettings) -> HostSetup:
        """images.toml comes first, then the package manager's set-up, then the usual variables."""
        own, usual = self.own_setup(settings.mirrors.get(self.key, "")), environment()
        mirrors = [each for each in own.mirrors if each]
        if [each.rstrip("/") for each in mirrors] == [self.index.rstrip("/")]:
            mirrors = []
        proxies = {
            scheme: proxy
            for scheme in ("http", "https")
            if (proxy := settings.proxy or own.proxy or usual.get(f"{scheme}_proxy"))
        }
        bundle = settings.certificates or own.certificates or usual.get("ssl_cert_file")
        certificates = Path(bundle).expanduser() if bundle else None
        return HostSetup(mirrors, proxies, usual.get("no_proxy", ""), certificates)

    def fetch_variables(self, setup: HostSetup) -> Mapping[str, str]:
        """What the fetching step has to know of the operator's set-up. Never a login."""
        mirror = f"{setup.mirrors[0].rstrip('/')}/" if setup.mirrors else ""
        return {"mirror": without_passwords(mirror)}

    def canonical_url(self, url: str) -> str:
        """The one spelling of an address that the registry has several of."""
        return url

    def spec_at(self, url: str) -> str | None:
        """The package that a public address is about, with the version if it has one."""
        path = unquote(url).split("/", 3)[-1] if url.startswith(self.urls) else ""
        match = re.match(self.package_url, path)
        return self.exactly.join(filter(None, match.groups())) if match else None

    def needs(self, url: str, file: IO[bytes]) -> Iterable[str]:
        """The packages that a package's own file says that it depends on."""
        return ()

    def is_page(self, url: str) -> bool:
        return bool(re.fullmatch(re.escape(self.index) + self.pages, url))

    def root_of(self, mirror: str) -> str:
        """The folder under which a mirror keeps its pages and files."""
        return mirror

    def as_public(self, page: bytes, mirror: str) -> bytes:
        """A mirror's page, with the public registry's links."""
        return page.replace(mirror.encode(), self.index.encode())

    def page_of(self, url: str) -> str | None:
        """The path of the page that says where a mirror has this public file."""
        return None

    def locate(self, url: str, page: bytes, source: str) -> str | None:
        """Where that page, which came from `source`, says that the file is."""
        return None


def environment(prefix: str = "") -> dict[str, str]:
    """The variables in lower case. With a prefix, those that have it, named as their options."""
    variables = {name.lower(): value for name, value in os.environ.items()}
    if not prefix:
        return variables
    own = (name for name in variables if name.startswith(prefix))
    return {name.removeprefix(prefix).replace("_", "-"): variables[name] for name in own}
