"""What Onyx has to know about a package registry."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from onyx.config.schema import PackageSettings
from onyx.model import BadRequest, OnyxError, Unavailable
from onyx.util.words import short_list, without_passwords

_ARCHIVE = re.compile(r"\.(whl|zip|tgz|tbz|txz|tlz|tar|tar\.\w+)$", re.IGNORECASE)
_MOST = 50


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
    probe: str = "false"
    """Succeeds if "$@" could be installed for the toolchain's version $version."""
    files: Mapping[str, str] = {}
    """Files that the script needs beside it."""
    links: Mapping[str, str] = {}
    """Links that a workspace needs for programs to find the packages, and their targets."""

    # What to look for in the script's output.
    progress: str | None = None
    error: str
    unreachable: str
    unknown: str

    @abstractmethod
    def host_setup(self, settings: PackageSettings, environment: Mapping[str, str]) -> HostSetup:
        """Reads images.toml, then the environment (in lower case), then the installer's files."""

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
            name = self.canonical(match[1])
            wanted[name] = name + spec[match.end(1) :]
        if len(wanted) > _MOST:
            raise BadRequest(f"{len(wanted)} packages were named, and the limit is {_MOST}.")
        return wanted

    def check_allowed(self, names: Iterable[str], allowed: Sequence[str]) -> None:
        for name in names:
            if not any(fnmatchcase(name, self.canonical(pattern)) for pattern in allowed):
                raise BadRequest(
                    f"The operator does not allow the package {name!r}, "
                    f"only: {short_list(allowed, 50) or 'none'}."
                )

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
        if re.search(self.unknown, said):
            reason = "no such package or version, or no prebuilt one"
            return BadRequest(f"{what}: {reason}.\n{details}\n")
        return Unavailable(f"{what}.\n{details}\n")


def options_in(environment: Mapping[str, str], prefix: str) -> dict[str, str]:
    """The variables with this prefix, under the names of the options that they set."""
    return {
        name.removeprefix(prefix).replace("_", "-"): value
        for name, value in environment.items()
        if name.startswith(prefix)
    }
