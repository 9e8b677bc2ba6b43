"""Decides which of the host's directories may be copied."""

import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from onyx.model import BadRequest
from onyx.workspace.withheld import is_litter, is_secret

# Nothing inside a tree is a project. A folder is none itself, but may hold some.
if sys.platform == "win32":
    _SYSTEM_TREES = ["Windows", "Program Files", "Program Files (x86)", "ProgramData"]
    _SYSTEM_FOLDERS = ["Users"]
else:
    _SYSTEM_TREES = [
        *("bin", "boot", "dev", "etc", "lib", "lib64", "proc", "run", "sbin", "sys"),
        *("usr/bin", "usr/lib", "usr/sbin", "usr/share", "var/log", "System", "Library"),
    ]
    _SYSTEM_FOLDERS = [
        *("usr", "usr/local", "var", "var/lib", "opt", "srv", "mnt", "media", "tmp"),
        *("root", "home", "Users", "Volumes"),
    ]
_HOME_TREES = (".config", ".local", "Library", "AppData")
_WINDOWS_TREES = ("SYSTEMROOT", "PROGRAMFILES", "PROGRAMDATA", "APPDATA")


def locate(name: str, roots: Sequence[Path]) -> Path:
    """The real directory that `project` names. A relative name is looked for under each root."""
    try:
        given, roots = roots, [_real(root) for root in roots]
        asked = [root / Path(name).expanduser() for root in roots]
        places = [_real(place) for place in asked if not _is_foreign_share(place, [*given, *roots])]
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


def _is_foreign_share(place: Path, roots: Sequence[Path]) -> bool:
    """Whether it is on a server that no root is on. Windows would log in there just to look."""
    own = {root.drive.lower() for root in roots}
    return place.drive.startswith("\\\\") and place.drive.lower() not in own


def _real(path: Path) -> Path:
    """The path without links, in the letter case that is on disk, which macOS does not give."""
    path = path.resolve()
    real = Path(path.anchor)
    for name in path.parts[1:]:
        real /= _name_on_disk(real, name)
    return real


def _name_on_disk(folder: Path, name: str) -> str:
    try:
        if name.swapcase() == name or not (folder / name).samefile(folder / name.swapcase()):
            return name
        alike = [each.name for each in folder.iterdir() if each.name.lower() == name.lower()]
    except OSError:
        return name
    return alike[0] if len(alike) == 1 else name


def _is_home_or_system(place: Path) -> bool:
    home, top = _real(Path.home()), Path(place.anchor)
    trees = [(top / name).resolve() for name in _SYSTEM_TREES]
    trees += [Path(os.environ[name]) for name in _WINDOWS_TREES if os.environ.get(name)]
    trees += [home / name for name in _HOME_TREES]
    # Windows keeps temporary files inside AppData.
    temporary = sys.platform == "win32" and Path(tempfile.gettempdir()).resolve() in place.parents
    return (
        home.is_relative_to(place)
        or place.parent in (top / "home", top / "Users")
        or place in [(top / name).resolve() for name in _SYSTEM_FOLDERS]
        or (any(map(place.is_relative_to, trees)) and not temporary)
    )
