"""PyPI, and the mirrors that pip is set up to use."""

import configparser
import html
import os
import re
import tarfile
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO
from urllib.parse import unquote, urljoin

from packaging.utils import canonicalize_name
from platformdirs import user_config_path

from onyx.installer.site import OwnSetup, Site, environment
from onyx.util.units import MIB

FILES = "https://files.pythonhosted.org/packages/"

_LINK = re.compile(r"""(\bhref=["']|"url": ?")([^"'#<>]++)""")
_FILE_NAME = r"(?:\w\w/\w\w/\w{60}/)?[^/?]++(?=\?|$)"
_STATES_NEEDS = r"[^/]+/(?:PKG-INFO|pyproject\.toml|setup\.(?:py|cfg)|.*\.egg-info/requires\.txt)"


class PyPI(Site):
    pages, metadata, exactly = r"[^/]+/?", r".*\.metadata", "=="
    package_url = (
        r"(?:simple/|packages/(?:.*/)?)([\w.-]+?)(?:/$|-(\d[\w.!+]*?)(?:-.*-|\.tar|\.zip))"
    )

    def own_setup(self, mirror: str) -> OwnSetup:
        own = _pip_conf() | environment("pip_")
        more = [url for url in own.get("extra-index-url", "").split() if url.startswith("http")]
        return OwnSetup(
            [mirror or own.get("index-url") or self.index, *more],
            own.get("https-proxy") or own.get("proxy"),
            own.get("cert") or environment().get("requests_ca_bundle"),
        )

    def needs(self, url: str, file: IO[bytes]) -> Iterable[str]:
        """A source package has no fixed place for them, so any word in its set-up counts."""
        if url.endswith(".tar.gz"):
            with tarfile.open(fileobj=file) as tar:
                parts = (tar.extractfile(m) for m in tar if re.fullmatch(_STATES_NEEDS, m.name))
                text = b"\n".join(part.read(MIB) for part in parts if part)
            return re.findall(r"\w[\w.-]*", text.decode(errors="replace"))
        if url.endswith(".whl"):
            wheel = zipfile.ZipFile(file)
            file = wheel.open(min(p for p in wheel.namelist() if p.endswith("info/METADATA")))
        return re.findall(
            r"(?m)^Requires-Dist: *([\w.-]+)", file.read(MIB).decode(errors="replace")
        )

    def root_of(self, mirror: str) -> str:
        return re.sub(r"(?<=/)\+?simple/$", "", mirror)

    def as_public(self, page: bytes, mirror: str) -> bytes:
        def public(link: re.Match[str]) -> str:
            return link[1] + FILES + "".join(re.findall(_FILE_NAME, link[2])[:1])

        return _LINK.sub(public, page.decode(errors="replace")).encode()

    def page_of(self, url: str) -> str | None:
        spec = url.startswith(FILES) and self.spec_at(url)
        return f"{canonicalize_name(spec.partition('==')[0])}/" if spec else None

    def locate(self, url: str, page: bytes, source: str) -> str | None:
        name = unquote(url.rpartition("/")[2])
        for _, link in _LINK.findall(page.decode(errors="replace")):
            path, mark, query = html.unescape(link).partition("?")
            for suffix in "", ".metadata":
                if unquote(path.rpartition("/")[2]) + suffix == name:
                    return urljoin(source, path + suffix + mark + query)
        return None


def _pip_conf() -> dict[str, str]:
    home, own = Path.home(), user_config_path("pip", appauthor=False, roaming=True)
    places = [Path("/etc/pip.conf"), home / ".pip/pip.conf", home / ".config/pip/pip.conf"]
    places += [own / "pip.conf", own / "pip.ini", Path(os.environ.get("PIP_CONFIG_FILE", ""))]
    parser = configparser.RawConfigParser(strict=False)
    with suppress(configparser.Error, UnicodeError):
        parser.read(places, encoding="utf-8-sig")
    sections = filter(parser.has_section, ["global", "install"])
    return {key.replace("_", "-"): value for each in sections for key, value in parser.items(each)}
