"""Reads requirements as an installer spells them."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from onyx.installer import Installer
from onyx.model import BadRequest

MOST_PACKAGES = 50

_ARCHIVE = re.compile(r"\.(whl|zip|tgz|tbz|txz|tlz|tar|tar\.\w+)$", re.IGNORECASE)


def split(installer: Installer, given: str) -> tuple[str, str]:
    """A requirement's name and the rest of it. Raises `BadRequest` for anything else."""
    spec = installer.tidy(given)
    match = re.fullmatch(installer.requirement, spec, re.I | re.A) if len(spec) < 200 else None
    if not match or spec.startswith("-") or _ARCHIVE.search(match[1]) or _ARCHIVE.search(spec):
        example = f', such as "{installer.example}"' if installer.example else ""
        raise BadRequest(
            f"{given[:200]!r} is not a package. Give a registry name and perhaps a "
            f"version{example}; URLs, paths and options are not taken."
        )
    return installer.canonical(match[1]), spec[match.end(1) :]


def parse(installer: Installer, specs: Iterable[str]) -> dict[str, str]:
    """Each requirement under its package's name. A well-known import means its package."""
    wanted = {}
    for given, rest in (split(installer, spec) for spec in specs):
        name = installer.imports.package_meant(given, versioned=bool(rest))
        wanted[name] = name + rest if rest else installer.imports.usual(name, given)
    if len(wanted) > MOST_PACKAGES:
        raise BadRequest(f"{len(wanted)} packages were named, and the limit is {MOST_PACKAGES}.")
    return wanted


def matches(installer: Installer, name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, installer.canonical(pattern)) for pattern in patterns)
