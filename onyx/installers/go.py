"""Go's modules, from a module proxy."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

from platformdirs import user_config_path

from onyx.config.schema import PackageSettings
from onyx.installers.host import HostSetup, OwnSetup, environment
from onyx.installers.installer import Installer
from onyx.installers.order import Order, Wish

_IMPORTS = r"""^[ \t]*+import\b[ \t]*+(\([^)]*+|[^\n]*+)"""
_TEXT = r"""//[^\n]*+ | /\*(?:[^*]|\*(?!/))*+ | `[^`]*+`?"""


class Go(Installer):
    name, examples = "go", '"github.com/google/uuid" or "gopkg.in/yaml.v3@v3.0.1"'
    requirement = r"((?:[a-z0-9][a-z0-9-]*\.)+[a-z]+(?:/[\w~-][\w.~-]*)*)(?:@\w[\w.+-]*)?"
    sources, commands = (".go",), frozenset({"go"})
    manifests, manifest_names = r"go\.(?:mod|work)", "go.mod"
    readable = r"(?:.*/)?go\.(?:mod|sum|work|work\.sum)"
    progress = r"downloading \S+ v\S+"
    error = r"go: (?!downloading|added|upgraded|no module dep)|verifying|\s+\S+: reading"
    unknown = r"40[34] |410 Gone|no matching versions|unknown revision|invalid version|malformed"
    public = ("https://proxy.golang.org/", "https://storage.googleapis.com/proxy-golang-org-prod/")
    package_url = r"([^@]+/[^@]+)/@(?:v/(v.+)\.(?:mod|zip|info))?"

    def own_setup(self, settings: PackageSettings) -> OwnSetup:
        listed = settings.go_proxy or _go_env().get("goproxy", "")
        proxies = [url.rstrip("/") + "/" for url in re.findall(r"https?://[^,|\s]+", listed)]
        return OwnSetup([] if proxies == [self.index] else proxies)

    def variables(self, gate: str, authority: str) -> Mapping[str, str]:
        return {"GOPROXY": gate}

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

    def order(self, wish: Wish) -> Order:
        sources = wish.sources
        order = Order(sources.folder, sources.copies(self.readable), is_locked=True)
        for text in map(sources.text, sources.matching(r"(?:.*/)?go\.(?:mod|work)")):
            order.own |= set(re.findall(r'(?m)^module\s+"?([^\s"]+)', text))
            order.names |= set(re.findall(r'(?<![\w.~/-])([\w.~/-]++)"?[ \t]++"?v\d', text))
        order.variables = wish.users
        return order

    def tidy(self, spec: str) -> str:
        """Takes a well-known module's package for the module, and a version without its v."""
        path, at, version = spec.strip().partition("@")
        return next(iter(self._modules(path)), path) + at + re.sub(r"^(?=\d+(\.|$))", "v", version)

    def imported(self, code: str, *, script: bool) -> Iterable[str]:
        code = code if script else re.sub(_TEXT, " ", code, flags=re.VERBOSE)
        lists = re.findall(_IMPORTS, code, re.MULTILINE)
        paths = (path for each in lists for path in re.findall(r'"([\w./~-]{1,200})"', each))
        return [module for path in paths for module in self._modules(path)[:1]]

    def own_files(self, name: str) -> str:
        return rf"/vendor/{re.escape(name)}/"

    def _modules(self, path: str) -> list[str]:
        """The well-known modules that the path is in. A later major version is another module."""
        parts = path.split("/")
        depths = range(min(len(parts), 8), 0, -1)
        prefixes = (
            "/".join(parts[:n]) for n in depths if not re.match(r"v\d+$", "".join(parts[n : n + 1]))
        )
        return [prefix for prefix in prefixes if prefix in self.providers]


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
