"""Go's modules, from a module proxy."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from platformdirs import user_config_path

from onyx import Installer
from onyx.installer.imports import Imports
from onyx.installer.project import Manifests, Order, Wish
from onyx.installer.site import HostSetup, OwnSetup, Site, environment

_IMPORTS = r"""^[ \t]*+import\b[ \t]*+(\([^)]*+|[^\n]*+)"""
_TEXT = r"""//[^\n]*+ | /\*(?:[^*]|\*(?!/))*+ | `[^`]*+`?"""
# Go takes `latest`, a branch or `>v1` for a version too.
_WITH_A_VERSION = r"""(?<![\w.~/\\-])([\w~-]*+[.\\][\w.~/\\-]++)["` \t\r]++[\w<>\\]"""


class ModuleProxy(Site):
    package_url = r"([^@]+/[^@]+)/@(?:v/(v.+)\.(?:mod|zip|info))?"
    metadata = r".*\.(?:mod|info)"

    def own_setup(self, mirror: str) -> OwnSetup:
        return OwnSetup(re.findall(r"https?://[^,|\s]+", mirror or _go_env().get("goproxy", "")))

    def fetch_variables(self, setup: HostSetup) -> Mapping[str, str]:
        """A mirror need not pass on the checksum database."""
        own = _go_env()
        return {
            "GOSUMDB": own.get("gosumdb") or ("off" if setup.mirrors else ""),
            "GONOSUMDB": own.get("gonosumdb") or own.get("goprivate", ""),
        }

    def spec_at(self, url: str) -> str | None:
        name = super().spec_at(url)
        return name and re.sub("!(.)", lambda letter: letter[1].upper(), name)


class GoProject(Manifests):
    def order(self, wish: Wish) -> Order:
        sources = wish.sources
        order = Order(sources.folder, sources.copies(self.readable), is_locked=True)
        top = sources.at("")
        for path in top.matching(r"(?:.*/)?go\.(?:mod|work)"):
            text = re.sub("//.*", "", top.text(path))
            order.own |= set(re.findall(r'(?m)^module\s+"?([^\s"]+)', text))
            order.add_names(path, re.findall(_WITH_A_VERSION, text))
        order.variables = wish.users
        return order


class GoImports(Imports):
    suffixes = (".go",)

    def found(self, code: str, *, script: bool) -> Iterable[str]:
        code = code if script else re.sub(_TEXT, " ", code, flags=re.VERBOSE)
        lists = re.findall(_IMPORTS, code, re.MULTILINE)
        paths = (path for each in lists for path in re.findall(r'"([\w./~-]{1,200})"', each))
        return [module for path in paths for module in self.modules(path)[:1]]

    def own_files(self, name: str) -> str:
        return rf"/vendor/{re.escape(name)}/"

    def modules(self, path: str) -> list[str]:
        """The well-known modules that the path is in. A later major version is another module."""
        parts = path.split("/")
        depths = range(min(len(parts), 8), 0, -1)
        prefixes = (
            "/".join(parts[:n]) for n in depths if not re.match(r"v\d+$", "".join(parts[n : n + 1]))
        )
        return [prefix for prefix in prefixes if prefix in self.providers]


class Go(Installer):
    name, example = "go", "gopkg.in/yaml.v3@v3.0.1"
    urls = ("https://proxy.golang.org/", "https://storage.googleapis.com/proxy-golang-org-prod/")
    requirement = r"((?:[a-z0-9][a-z0-9-]*\.)+[a-z]+(?:/[\w~-][\w.~-]*)*)(?:@\w[\w.+-]*)?"
    commands = ("go",)
    symptoms = {
        "progress": r"downloading \S+ v\S+",
        "error": r"go: (?!downloading|added|upgraded|no module dep)|verifying|\s+\S+: reading",
        "unknown": r"40[34] |410 Gone|no matching versions|unknown revision|invalid version"
        "|malformed",
        "wrong_hash": "checksum mismatch",
        "no_package": r"(?:no required module provides|cannot find module providing) package "
        r"([\w./~-]{1,200}\w)",
        "not_installed": "go: downloading|missing go.sum entry",
    }
    site = ModuleProxy(urls, "go_proxy")
    project = GoProject(["go.mod", "go.sum", "go.work.sum"], top=r"go\.work")
    imports: GoImports = GoImports(Path(__file__).with_name("imports.toml"))

    def variables(self, gate: str, authority: str) -> Mapping[str, str]:
        return {"GOPROXY": gate}

    def tidy(self, spec: str) -> str:
        """Takes a well-known module's package for the module, and a version without its v."""
        path, at, version = spec.strip().partition("@")
        return (
            next(iter(self.imports.modules(path)), path)
            + at
            + re.sub(r"^(?=\d+(\.|$))", "v", version)
        )


def _go_env() -> dict[str, str]:
    """The variables, over what `go env -w` has set."""
    written = {}
    with suppress(OSError):
        path = user_config_path("go", appauthor=False, roaming=True) / "env"
        pairs = (
            line.partition("=") for line in path.read_text("utf-8-sig", "replace").splitlines()
        )
        written = {key.strip().lower(): value.strip() for key, _, value in pairs}
    return {**written, **environment()}
