"""What Onyx has to know about a package registry."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cached_property
from urllib.parse import unquote

from onyx.config.schema import PackageSettings
from onyx.installers.host import HostSetup, OwnSetup, completed
from onyx.installers.import_table import import_table
from onyx.installers.order import Order, Sources, Toolchain, Wish
from onyx.model import BadRequest, Extras
from onyx.util.scripts import read_script
from onyx.util.words import without_passwords

_ARCHIVE = re.compile(r"\.(whl|zip|tgz|tbz|txz|tlz|tar|tar\.\w+)$", re.IGNORECASE)
MOST_PACKAGES = 50


class Installer(ABC):
    name: str
    examples: str
    requirement: str
    """Matches a name, as group 1, and perhaps a version. Never a URL, a path or an option."""
    sources: tuple[str, ...]
    """The suffixes of files that import its packages."""
    commands: frozenset[str]
    """The programs that speak to the registry."""

    manifests: str
    """Matches the names of the files that make a folder a project."""
    manifest_names: str
    readable: str
    """Matches the paths of all that `order` and `toolchain` may read."""
    exact_toolchain = ""
    """Prints the compiler's exact release, if only that one can use what `build` makes."""
    beside_script: tuple[str, ...] = ()
    """The files that its script finds in /onyx/installer while it fetches."""
    isolating = "(?!)"
    """Matches in a script that makes an environment which lacks the image's own packages."""
    lends_files = False
    """Whether its script has a `lend` step."""

    # What to look for in the script's output.
    progress: str | None = None
    error: str
    unknown: str

    # The registry

    public: tuple[str, ...]
    """How its public addresses start. The first is the index, for which a mirror stands in."""
    pages: str = "(?!)"
    """Matches the paths in the index that are pages about packages, and not their files."""
    package_url: str
    """Matches the path in a package's address. Its groups are the name and the version."""
    exactly = "@"
    """What goes between a name and its exact version."""

    @property
    def index(self) -> str:
        return self.public[0]

    @cached_property
    def script(self) -> str:
        """Shell functions, one for each step. packages/steps.sh lists them."""
        return read_script(__package__, f"scripts/{self.name}.sh")

    @property
    def files(self) -> dict[str, str]:
        return {name: read_script(__package__, f"scripts/{name}") for name in self.beside_script}

    @abstractmethod
    def own_setup(self, settings: PackageSettings) -> OwnSetup:
        """Reads images.toml, then the environment, then the package manager's own files."""

    def host_setup(self, settings: PackageSettings) -> HostSetup:
        return completed(self.own_setup(settings), settings)

    @abstractmethod
    def variables(self, gate: str, authority: str) -> Mapping[str, str]:
        """What makes its tools use the gate at this address, and trust this certificate file."""

    def fetch_variables(self, setup: HostSetup) -> Mapping[str, str]:
        """What the fetching step has to know of the operator's set-up. Never a login."""
        return {
            "mirror": without_passwords(f"{setup.mirrors[0].rstrip('/')}/") if setup.mirrors else ""
        }

    def canonical_url(self, url: str) -> str:
        """The one spelling of an address that the registry has several of."""
        return url

    def spec_at(self, url: str) -> str | None:
        """The package that a public address is about, with the version if it has one."""
        path = unquote(url).split("/", 3)[-1] if url.startswith(self.public) else ""
        match = re.match(self.package_url, path)
        return self.exactly.join(filter(None, match.groups())) if match else None

    def is_page(self, url: str) -> bool:
        return bool(re.fullmatch(re.escape(self.index) + self.pages, url))

    def root_of(self, mirror: str) -> str:
        """The folder under which a mirror keeps its pages and files."""
        return mirror

    def as_public(self, page: bytes, mirror: str) -> bytes:
        """A mirror's page, with the public registry's links."""
        return page

    def page_of(self, url: str) -> str | None:
        """The path of the page that says where a mirror has this public file."""
        return None

    def locate(self, url: str, page: bytes, source: str) -> str | None:
        """Where that page, which came from `source`, says that the file is."""
        return None

    # A project

    @abstractmethod
    def order(self, wish: Wish) -> Order:
        """What the real tool is to be given, to get a project's packages."""

    def survey(self, wish: Wish) -> list[str] | None:
        """If only the project's own code can say what it needs, the packages for asking it."""
        return None

    def toolchain(self, sources: Sources) -> list[Toolchain]:
        """What the project asks of its toolchain's version, from the most to the least exact."""
        return []

    def has_manifest(self, paths: Iterable[str], folder: str = "") -> bool:
        return any(map(re.compile(f"{re.escape(folder)}(?:{self.manifests})").fullmatch, paths))

    # A program

    @abstractmethod
    def imported(self, code: str, *, script: bool) -> Iterable[str]:
        """The names that this source imports, or the source that this shell script quotes."""

    @abstractmethod
    def own_files(self, name: str) -> str:
        """A pattern for the paths, each with a slash in front, of a module of this name."""

    def declared(self, code: str) -> list[str]:
        """The requirements that this source states."""
        return []

    # Names

    def in_image(self, extras: Extras) -> set[str]:
        """The packages among an image's extras."""
        return set()

    @cached_property
    def providers(self) -> dict[str, list[str]]:
        """For each well-known import, the packages that have it. The first is the usual one."""
        table = import_table(self.name).providers
        return {name: list(map(self.canonical, packages)) for name, packages in table.items()}

    def canonical(self, name: str) -> str:
        """The one spelling of a name that the registry takes in several."""
        return name

    def tidy(self, spec: str) -> str:
        """The requirement without spaces that mean nothing."""
        return spec.strip()

    def usual(self, name: str) -> str:
        """The requirement that a name stands for by itself."""
        return name + import_table(self.name).usual.get(name, "")

    def split(self, given: str) -> tuple[str, str]:
        """A requirement's name and the rest of it. Raises `BadRequest` for anything else."""
        spec = self.tidy(given)
        match = re.fullmatch(self.requirement, spec, re.I | re.A) if len(spec) < 200 else None
        if not match or _ARCHIVE.search(match[1]) or _ARCHIVE.search(spec):
            raise BadRequest(
                f"{given[:200]!r} is not a package. Give a registry name and perhaps a "
                f"version, such as {self.examples}; URLs, paths and options are not taken."
            )
        return self.canonical(match[1]), spec[match.end(1) :]

    def parse(self, specs: Iterable[str]) -> dict[str, str]:
        """Each requirement under its package's name. A well-known import means its package."""
        wanted = {}
        for given, rest in map(self.split, specs):
            name = self._package_meant(given, versioned=bool(rest))
            wanted[name] = name + rest if rest else self.usual(name)
        if len(wanted) > MOST_PACKAGES:
            raise BadRequest(
                f"{len(wanted)} packages were named, and the limit is {MOST_PACKAGES}."
            )
        return wanted

    def matches(self, name: str, patterns: Iterable[str]) -> bool:
        return any(fnmatchcase(name, self.canonical(pattern)) for pattern in patterns)

    @cached_property
    def _packages_by_import(self) -> dict[str, str]:
        return {self.canonical(name): packages[0] for name, packages in self.providers.items()}

    def _package_meant(self, name: str, *, versioned: bool) -> str:
        """The package that a name stands for, which may be one that programs import."""
        if versioned and name in import_table(self.name).homonyms:
            return name
        return self._packages_by_import.get(name, name)
