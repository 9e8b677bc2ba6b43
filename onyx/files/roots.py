"""Decides which of the host's directories may be copied."""

import os
from collections.abc import Sequence
from pathlib import Path

from onyx.errors import BadRequest
from onyx.files.withheld import is_litter, is_secret

_SYSTEM_TREES = (
    "bin boot dev etc lib lib64 proc run sbin sys "
    "usr/bin usr/lib usr/sbin usr/share var/log System Library"
)
_SYSTEM_FOLDERS = "usr usr/local var var/lib opt srv mnt media tmp root home Users Volumes"
_WINDOWS_TREES = ("SYSTEMROOT", "PROGRAMFILES", "PROGRAMDATA", "APPDATA")


def locate(name: str, roots: Sequence[Path]) -> Path:
    """The real directory that `project` names. A relative name is looked for under each root."""
    try:
        roots = [root.resolve() for root in roots]
        places = [(root / Path(name).expanduser()).resolve() for root in roots]
        inside = [place for place in places if any(map(place.is_relative_to, roots))]
        found = next((place for place in inside if place.is_dir()), None)
    except (OSError, ValueError, RuntimeError) as error:
        raise BadRequest(f"`project` {name[:200]!r} is not a usable path: {error}.") from None
    if not inside:
        allowed = ", ".join(map(str, roots))
        raise BadRequest(f"`project` {name[:200]!r} is outside the allowed roots: {allowed}.")
    if not found:
        raise BadRequest(f"`project` {name[:200]!r} is not a directory.")
    if _is_home_or_system(found):
        raise BadRequest(f"`project` {name!r} is a home or system directory. Name a project in it.")
    root = max(filter(found.is_relative_to, roots), key=lambda root: len(root.parts))
    below = f"{found.relative_to(root.parent).as_posix()}/"
    if is_secret(below) or is_litter(below):
        raise BadRequest(f"`project` {name!r} is in a folder that is always withheld.")
    return found


def _is_home_or_system(place: Path) -> bool:
    home, top = Path.home().resolve(), Path(place.anchor)
    trees = [(top / name).resolve() for name in _SYSTEM_TREES.split()]
    trees += [Path(os.environ[name]) for name in _WINDOWS_TREES if os.environ.get(name)]
    trees += [home / name for name in (".config", ".local", "Library")]
    return (
        home.is_relative_to(place)
        or place.parent in (top / "home", top / "Users")
        or place in [(top / name).resolve() for name in _SYSTEM_FOLDERS.split()]
        or any(map(place.is_relative_to, trees))
    )
