"""Decides which of the host's files and directories may be copied."""

import os
import re
import sys
import tempfile
from collections.abc import Sequence
from os.path import exists, isdir, isfile  # Path's own raise where they may not look.
from pathlib import Path, PurePath
from unicodedata import normalize

from onyx.config.schema import expand_home
from onyx.languages.leftovers import Leftovers
from onyx.model import BadRequest
from onyx.workspace.nearest import nearest_names
from onyx.workspace.withheld import is_secret, reason_by_name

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


def locate(name: str, roots: Sequence[Path], leftovers: Leftovers) -> Path:
    """The real directory that `project` names. A relative name is looked for under each root."""
    what = f"`project` {name[:200]!r}"
    if not (inside := _inside(name, roots, what)):
        raise BadRequest(_outside(what, roots))
    if not (found := next(filter(isdir, inside), None)):
        raise BadRequest(f"{what} is not a directory.")
    if _is_home_or_system(found):
        raise BadRequest(f"{what} is a home or system directory. Name a project in it.")
    if _is_withheld(found, roots, leftovers):
        raise BadRequest(f"{what} is in a folder that is always withheld.")
    return found


def locate_file(name: str, roots: Sequence[Path], leftovers: Leftovers) -> Path:
    """The real file or folder that a path in `files` names, by the same rules."""
    what = f"The path {name[:200]!r} in `files`"
    if not (inside := _inside(name, roots, what)):
        advice = "The user can put the file in one of them."
        raise BadRequest(f"{_outside(what, roots)} {advice} {_nearest(name, roots, leftovers)}")
    found = next(filter(exists, inside), inside[0])
    if is_secret(PurePath(name).name) or _is_withheld(found, roots, leftovers):
        raise BadRequest(
            f"{what} is withheld: it is a secret, or in a folder that is never copied."
        )
    if _is_off_limits(found):
        raise BadRequest(f"{what} is a home or system directory, or belongs to one.")
    if not exists(found):
        raise BadRequest(f"{what} is not there. {_nearest(name, roots, leftovers)}")
    if not (isfile(found) or isdir(found)):
        raise BadRequest(f"{what} is neither a file nor a folder.")
    return found


def folders_to_list(name: str, roots: Sequence[Path], leftovers: Leftovers) -> list[Path]:
    """The real folders that a `list` in `files` names. "." is every root."""
    if name in (".", "./"):
        return [each for each in dict.fromkeys(map(real, roots)) if not _is_in_system_tree(each)]
    if not isdir(found := locate_file(name, roots, leftovers)):
        raise BadRequest(
            f"`list` takes a folder, and {name[:200]!r} is a file. Copy it with `path`."
        )
    return [found]


def system_trees(places: Sequence[Path]) -> list[Path]:
    """The folders from which nothing is copied, on the drives of these places."""
    home, tops = real(Path.home()), {each.anchor for each in places}
    trees = [Path(top, name).resolve() for top in tops for name in _SYSTEM_TREES]
    trees += [Path(os.environ[name]) for name in _WINDOWS_TREES if os.environ.get(name)]
    return trees + [home / name for name in _HOME_TREES]


def _inside(name: str, given: Sequence[Path], what: str) -> list[Path]:
    """The real places that the name may mean, as far as they are under a root."""
    try:
        roots = [real(root) for root in given]
        # An accent can be stored in two ways, which look the same.
        forms = dict.fromkeys([name, normalize("NFC", name), normalize("NFD", name)])
        meant = [expand_home(Path(form)) for form in forms]
        # Windows takes any ~name for a user's home, though it may be a file's name.
        meant += [Path(form) for form in forms if re.fullmatch(r"~[^/\\]+", form)]
        asked = [root / path for path in meant for root in roots]
        places = [real(place) for place in asked if not _is_foreign_share(place, [*given, *roots])]
    except (OSError, ValueError, RuntimeError) as error:
        raise BadRequest(f"{what} is not a usable path: {error}.") from None
    return [place for place in places if any(map(place.is_relative_to, roots))]


def _outside(what: str, roots: Sequence[Path]) -> str:
    return f"{what} is outside the allowed roots: {', '.join(str(real(r)) for r in roots)}."


def _nearest(name: str, roots: Sequence[Path], leftovers: Leftovers) -> str:
    folders = list(map(real, roots))
    found = nearest_names(name, folders, system_trees(folders), leftovers)
    near = [each for each in found if not _is_off_limits(each)]
    if not near:
        return f"There are no files yet in {' or '.join(map(str, roots))}."
    return f"The nearest names are: {', '.join(repr(each.as_posix()) for each in near)}."


def _is_withheld(place: Path, roots: Sequence[Path], leftovers: Leftovers) -> bool:
    root = max(filter(place.is_relative_to, map(real, roots)), key=lambda root: len(root.parts))
    path = place.relative_to(root.parent).as_posix()
    return bool(reason_by_name(leftovers, f"{path}/" if isdir(place) else path))


def _is_off_limits(place: Path) -> bool:
    """Whether it is a home or system directory, or hidden in one, as a shell's history is."""
    hidden = place.name.startswith(".") and isfile(place) and _is_home_or_system(place.parent)
    return hidden or _is_home_or_system(place)


def _is_foreign_share(place: Path, roots: Sequence[Path]) -> bool:
    """Whether it is on a server that no root is on. Windows would log in there just to look."""
    own = {root.drive.lower() for root in roots}
    return place.drive.startswith("\\\\") and place.drive.lower() not in own


def real(path: Path) -> Path:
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
    top = Path(place.anchor)
    return (
        real(Path.home()).is_relative_to(place)
        or place.parent in (top / "home", top / "Users")
        or place in [(top / name).resolve() for name in _SYSTEM_FOLDERS]
        or _is_in_system_tree(place)
    )


def _is_in_system_tree(place: Path) -> bool:
    trees = system_trees([place])
    # Windows keeps temporary files inside AppData.
    if (
        sys.platform == "win32"
        and (temporary := Path(tempfile.gettempdir()).resolve()) in place.parents
    ):
        trees = [tree for tree in trees if not temporary.is_relative_to(tree)]
    return any(map(place.is_relative_to, trees))
