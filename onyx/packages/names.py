"""What may be asked for: a registry's names and versions, and never a URL, path or option."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from onyx.errors import BadRequest
from onyx.words import some

_CONDITION = r"(?:===?|~=|!=|<=?|>=?)[\w.*+!-]+"
_SPECS = {
    "pip": re.compile(
        rf"([a-z0-9][\w.-]*)(?:\[[\w.,-]+\])?(?:{_CONDITION}(?:,{_CONDITION})*)?", re.I | re.A
    ),
    "npm": re.compile(
        r"((?:@\w[\w.-]*/)?[a-z0-9][\w.-]*)(?:@[\w^~<>=*][\w.^~<>=*|+ -]*)?", re.I | re.A
    ),
}
_EXAMPLES = {"pip": '"pandas" or "numpy==2.2.*"', "npm": '"lodash" or "lodash@4"'}
_ARCHIVE = re.compile(r"\.(whl|zip|tgz|tbz|txz|tlz|tar|tar\.\w+)$", re.IGNORECASE)
_MOST = 50

INSTALLERS = tuple(_SPECS)


def parse_packages(installer: str, specs: Iterable[str]) -> dict[str, str]:
    """Each requirement under its package's name."""
    wanted = {}
    for given in specs:
        spec = (
            re.sub(r" ?([=<>~!,]) ?", r"\1", given.strip()) if installer == "pip" else given.strip()
        )
        match = _SPECS[installer].fullmatch(spec) if len(spec) < 200 else None
        if not match or _ARCHIVE.search(match[1]) or _ARCHIVE.search(spec):
            raise BadRequest(
                f"{given[:200]!r} is not a package. Give a registry name and perhaps a version, "
                f"such as {_EXAMPLES[installer]}; URLs, paths and options are not taken."
            )
        name = _canonical(installer, match[1])
        wanted[name] = name + spec[match.end(1) :]
    if len(wanted) > _MOST:
        raise BadRequest(f"{len(wanted)} packages were named, and the limit is {_MOST}.")
    return wanted


def check_allowed(installer: str, names: Iterable[str], allowed: Sequence[str]) -> None:
    for name in names:
        if not any(fnmatchcase(name, _canonical(installer, pattern)) for pattern in allowed):
            raise BadRequest(
                f"The operator does not allow the package {name!r}, "
                f"only: {some(allowed, 50) or 'none'}."
            )


def _canonical(installer: str, name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower() if installer == "pip" else name
