"""PyPI's packages, through pip, uv, Poetry, tox and their like."""

import configparser
import html
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urljoin

from platformdirs import user_config_path

from onyx.config.schema import PackageSettings
from onyx.installers import python_project
from onyx.installers.host import OwnSetup, environment, options
from onyx.installers.installer import Installer
from onyx.installers.order import Order, Sources, Toolchain, Wish
from onyx.installers.python_source import imports_in, requirements_in
from onyx.model import Extras

_CONDITION = r"(?:===?|~=|!=|<=?|>=?)[\w.*+!-]+"
_MARKER = r""" ?; ?\(*[a-z_]+(?:[=<>~!]+| in | not in )[\w .'"=<>~!()-]+"""
_FILES = "https://files.pythonhosted.org/packages/"
_LINK = re.compile(r"""(\bhref=["']|"url": ?")([^"'#<>]++)""")
_FILE_NAME = r"(?:\w\w/\w\w/\w{60}/)?[^/?]++(?=\?|$)"


class Pip(Installer):
    name, examples = "pip", '"pandas" or "numpy==2.2.*"'
    requirement = (
        rf"([a-z0-9][\w.-]*)(?:\[[\w.,-]+\])?(?:{_CONDITION}(?:,{_CONDITION})*)?(?:{_MARKER})?"
    )
    sources, commands = (".py",), frozenset({"pip", "pip3", "uvx", *python_project.TOOLS})
    manifests, readable = python_project.MANIFESTS, python_project.READABLE
    manifest_names = "pyproject.toml or requirements.txt"
    isolating = r"\b(venv|virtualenv|uvx?|tox|nox|hatch)\b"
    progress = r"(?:Collecting|Installing collected|Downloading|Building wheel for) [\w.-]+"
    error = r"ERROR|error|\s+(\w+Error|Exception): |\s*(\u00d7|\u2570|Caused by)"
    unknown = "No matching distribution|not found in the package registry"
    public, pages = ("https://pypi.org/simple/", "https://pypi.org/pypi/", _FILES), r"[^/]+/?"
    package_url = (
        r"(?:simple/|packages/(?:.*/)?)([\w.-]+?)(?:/$|-(\d[\w.!+]*?)(?:-.*-|\.tar|\.zip))"
    )
    exactly = "=="

    def own_setup(self, settings: PackageSettings) -> OwnSetup:
        own = _pip_conf() | options("pip_")
        index = settings.pip_index or own.get("index-url") or self.index
        more = [url for url in own.get("extra-index-url", "").split() if url.startswith("http")]
        return OwnSetup(
            [index, *more] if more or index.rstrip("/") != self.index.rstrip("/") else [],
            own.get("https-proxy") or own.get("proxy"),
            own.get("cert") or environment().get("requests_ca_bundle"),
        )

    def variables(self, gate: str, authority: str) -> Mapping[str, str]:
        """Poetry and uv have no variable of their own for a proxy."""
        trusting = ("PIP_CERT", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE")
        waiting = ("PIP_TIMEOUT", "UV_HTTP_TIMEOUT", "POETRY_REQUESTS_TIMEOUT")
        proxy = {"HTTPS_PROXY": gate, "NO_PROXY": "localhost,127.0.0.1,::1"}
        return proxy | dict.fromkeys(trusting, authority) | dict.fromkeys(waiting, "600")

    def root_of(self, mirror: str) -> str:
        return re.sub(r"(?<=/)\+?simple/$", "", mirror)

    def as_public(self, page: bytes, mirror: str) -> bytes:
        def public(link: re.Match[str]) -> str:
            return link[1] + _FILES + "".join(re.findall(_FILE_NAME, link[2])[:1])

        return _LINK.sub(public, page.decode(errors="replace")).encode()

    def page_of(self, url: str) -> str | None:
        spec = url.startswith(_FILES) and self.spec_at(url)
        return f"{self.canonical(spec.partition('==')[0])}/" if spec else None

    def locate(self, url: str, page: bytes, source: str) -> str | None:
        name = unquote(url.rpartition("/")[2])
        for _, link in _LINK.findall(page.decode(errors="replace")):
            path, mark, query = html.unescape(link).partition("?")
            for suffix in "", ".metadata":
                if unquote(path.rpartition("/")[2]) + suffix == name:
                    return urljoin(source, path + suffix + mark + query)
        return None

    def order(self, wish: Wish) -> Order:
        return python_project.order(wish)

    def survey(self, wish: Wish) -> list[str] | None:
        return python_project.survey(wish.sources)

    def toolchain(self, sources: Sources) -> list[Toolchain]:
        return python_project.toolchain(sources)

    def imported(self, code: str, *, script: bool) -> Iterable[str]:
        return imports_in(code, script=script)

    def own_files(self, name: str) -> str:
        return rf"/{name.replace('.', '/')}(/.*)?\.py$"

    def declared(self, code: str) -> list[str]:
        return requirements_in(code)

    def in_image(self, extras: Extras) -> set[str]:
        return {self.canonical(re.split(r"[^\w.-]", spec)[0]) for spec in extras.wheels}

    def canonical(self, name: str) -> str:
        return re.sub(r"[-_.]+", "-", name).lower()

    def tidy(self, spec: str) -> str:
        return re.sub(r" ?([=<>~!,]) ?", r"\1", spec.strip())


def _pip_conf() -> dict[str, str]:
    home, own = Path.home(), user_config_path("pip", appauthor=False, roaming=True)
    places = [Path("/etc/pip.conf"), home / ".pip/pip.conf", home / ".config/pip/pip.conf"]
    places += [own / "pip.conf", own / "pip.ini", Path(os.environ.get("PIP_CONFIG_FILE", ""))]
    parser = configparser.RawConfigParser(strict=False)
    with suppress(configparser.Error, UnicodeError):
        parser.read(places, encoding="utf-8-sig")
    sections = filter(parser.has_section, ["global", "install"])
    return {key.replace("_", "-"): value for each in sections for key, value in parser.items(each)}
