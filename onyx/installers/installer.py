"""What Onyx has to know about a package registry."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from onyx.config.schema import PackageSettings
from onyx.installers.import_table import import_table
from onyx.model import BadRequest, Extras, OnyxError, Unavailable
from onyx.util.words import without_passwords

_ARCHIVE = re.compile(r"\.(whl|zip|tgz|tbz|txz|tlz|tar|tar\.\w+)$", re.IGNORECASE)
MOST_PACKAGES = 50


class HostSetup(NamedTuple):
    """How the operator's own installer reaches its registry."""

    variables: dict[str, str]
    proxy: str | None
    certificates: str | None


class Installer(ABC):
    name: str
    registry: str
    examples: str
    requirement: str
    """Matches a name, as group 1, and perhaps a version. Never a URL, a path or an option."""

    script: str
    """Installs "$@" into $draft without running any package's code. It is part of fetch.sh."""
    build: str = "false"
    """Builds what is in the working directory, offline, and prints the product.

    `script` asks for that by laying it out in $draft, printing "Needs building: NAME" and exiting
    with 3. It then runs again, with the product as built/NAME if the build has worked.
    """
    probe: str = "false"
    """Succeeds if "$@" could be installed for the toolchain's version $version."""
    files: Mapping[str, str] = {}
    """Files that the script needs beside it."""
    links: Mapping[str, str] = {}
    """Links that a workspace needs for programs to find the packages, and their targets."""

    sources: tuple[str, ...]
    """The suffixes of files that import its packages."""

    # What to look for in the script's output.
    progress: str | None = None
    error: str
    unreachable: str
    unknown: str
    by_url: str = "is named by URL"

    @abstractmethod
    def host_setup(self, settings: PackageSettings, environment: Mapping[str, str]) -> HostSetup:
        """Reads images.toml, then the environment (in lower case), then the installer's files."""

    @abstractmethod
    def imported(self, code: str, *, script: bool) -> Iterable[str]:
        """The names that this source imports, or the source that this shell script quotes."""

    @abstractmethod
    def own_files(self, name: str) -> str:
        """A pattern for the paths, each with a slash in front, of a module of this name."""

    def declared(self, code: str) -> list[str]:
        """The requirements that this source states."""
        return []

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

    def parse(self, specs: Iterable[str]) -> dict[str, str]:
        """Each requirement under its package's name."""
        wanted = {}
        for given in specs:
            spec = self.tidy(given)
            match = re.fullmatch(self.requirement, spec, re.I | re.A) if len(spec) < 200 else None
            if not match or _ARCHIVE.search(match[1]) or _ARCHIVE.search(spec):
                raise BadRequest(
                    f"{given[:200]!r} is not a package. Give a registry name and perhaps a "
                    f"version, such as {self.examples}; URLs, paths and options are not taken."
                )
            rest = spec[match.end(1) :]
            name = self._package_meant(self.canonical(match[1]), versioned=bool(rest))
            wanted[name] = name + rest
        if len(wanted) > MOST_PACKAGES:
            raise BadRequest(
                f"{len(wanted)} packages were named, and the limit is {MOST_PACKAGES}."
            )
        return wanted

    def matches(self, name: str, patterns: Iterable[str]) -> bool:
        return any(fnmatchcase(name, self.canonical(pattern)) for pattern in patterns)

    def failure(self, specs: Iterable[str], said: str) -> OnyxError:
        """The error for a fetch that failed, from what the script said."""
        filled = filter(str.strip, without_passwords(said).splitlines())
        lines = [line for line in filled if "log of this run" not in line]
        errors = [line for line in lines if re.match(f"ERROR|{self.error}", line)] or lines[-4:]
        what = f"Could not fetch {', '.join(specs)}"
        details = "\n".join(line[:300] for line in errors[:4])
        if cause := next((line for line in lines if re.search(self.unreachable, line)), None):
            return Unavailable(
                f"{what}: the registry cannot be reached.\n{cause[:500]}\n"
                "Check the index, proxy and certificates under [packages] in images.toml."
            )
        if re.search(self.by_url, said):
            reason = "a dependency is named by URL, which is never followed"
            return BadRequest(f"{what}: {reason}.\n{details}\n")
        if re.search(self.unknown, said):
            reason = "no such package or version, or no prebuilt one"
            return BadRequest(f"{what}: {reason}.\n{details}\n")
        return Unavailable(f"{what}.\n{details}\n")

    @cached_property
    def _packages_by_import(self) -> dict[str, str]:
        return {self.canonical(name): packages[0] for name, packages in self.providers.items()}

    def _package_meant(self, name: str, *, versioned: bool) -> str:
        """The package that a name stands for, which may be one that programs import."""
        if versioned and name in import_table(self.name).homonyms:
            return name
        return self._packages_by_import.get(name, name)


def options_in(environment: Mapping[str, str], prefix: str) -> dict[str, str]:
    """The variables with this prefix, under the names of the options that they set."""
    return {
        name.removeprefix(prefix).replace("_", "-"): value
        for name, value in environment.items()
        if name.startswith(prefix)
    }
