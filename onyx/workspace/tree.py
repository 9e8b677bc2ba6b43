"""Lists a folder on the host, without what is to stay there."""

import os
import posixpath
import re
import stat
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

from onyx.model import FOLDER, MOST_DEPTH, BadRequest, File
from onyx.util.words import short_list

UNCOPYABLE = "links that lead outside, special or unreadable files"

_HALF_A_PAIR = re.compile(r"[\ud800-\udfff]")  # Of UTF-16. Windows allows that in a name.
# A link or a pipe may have taken the file's place since it was listed.
_CAREFULLY = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


class Stamp(NamedTuple):
    """What changes when a file does, and can be had without reading it."""

    size: int
    modified: int
    changed: int
    mode: int

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        return cls(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_mode)

    def is_settled(self, now: int) -> bool:
        """Whether a later write would get another time. Some file systems count whole seconds."""
        latest = max(self.modified, self.changed)
        return now - latest > (2 * 10**9 if latest % 10**9 == 0 else 10**8)


@dataclass(frozen=True, kw_only=True)
class HostLink(File):
    on_host: str
    """Its target there, which a patch has to name."""


class Tree:
    """Paths are relative to the root, and a folder's ends with a slash."""

    def __init__(self, root: Path, reason: Callable[[str], str | None]) -> None:
        """Walks the folder, so it belongs in a thread. `reason` says why a path is withheld."""
        self.root, self._reason = root, reason
        self.skeleton: dict[str, File] = {}
        """The folders, and the links that stay inside."""
        self.withheld: defaultdict[str, list[str]] = defaultdict(list)
        self.stamps = dict(self._walk(""))
        """Of the regular files."""
        self.sizes = {path: stamp.size for path, stamp in self.stamps.items()}

    def warnings(self, copy: str) -> list[str]:
        return [
            f"Withheld from {copy} ({reason}): {short_list(paths, 30)}."
            for reason, paths in self.withheld.items()
        ]

    def largest_parts(self, weigh: Callable[[int], int]) -> list[tuple[str, int]]:
        """The heaviest entries at the top. `weigh` turns a file's size into its weight."""
        weights = Counter[str]()
        for path, size in self.sizes.items():
            weights["".join(path.partition("/")[:2])] += weigh(size)
        return weights.most_common(5)

    def _walk(self, folder: str) -> Iterator[tuple[str, Stamp]]:
        """Yields each regular file, and takes in folders and links on the way."""
        if folder.count("/") > MOST_DEPTH:
            raise BadRequest(
                f"{self.root / folder.partition('/')[0]} has folders more than {MOST_DEPTH} deep, "
                "which is the limit. Name another folder, or move those out of this one."
            )
        try:
            with os.scandir(self.root / folder) as entries:
                children = {each.name: each.stat(follow_symlinks=False) for each in entries}
        except OSError:
            self.withheld[UNCOPYABLE].append(folder or "./")
            return
        for name, status in sorted(children.items()):
            path = f"{folder}{name}/" if stat.S_ISDIR(status.st_mode) else folder + name
            if sys.platform == "win32" and _HALF_A_PAIR.search(name):
                self.withheld[UNCOPYABLE].append(ascii(path))
            elif reason := self._reason(path):
                self.withheld[reason].append(path)
            elif stat.S_ISREG(status.st_mode):
                yield path, Stamp.of(status)
            elif not (target := Path(os.path.realpath(self.root / path))).is_relative_to(self.root):
                self.withheld[UNCOPYABLE].append(path)
            elif stat.S_ISLNK(status.st_mode) or target != self.root / path:  # Or a junction.
                self.skeleton[path.removesuffix("/")] = self._link(path, target)
            elif stat.S_ISDIR(status.st_mode):
                self.skeleton[path] = FOLDER
                yield from self._walk(path)
            else:
                self.withheld[UNCOPYABLE].append(path)

    def _link(self, path: str, place: Path) -> HostLink:
        """The link as it is written, unless that way to its place would fail in a copy."""
        folder = parent_of(path)
        written = os.readlink(self.root / path).replace(os.sep, "/")  # noqa: PTH115
        climbs_out = posixpath.normpath(folder + written).split("/")[0] == ".."
        if climbs_out or Path(written).anchor:
            relative = os.path.relpath(place, self.root / folder).replace(os.sep, "/")
            return HostLink(kind="link", link=relative, on_host=written)
        return HostLink(kind="link", link=written, on_host=written)


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def folders_of(path: str) -> Iterator[str]:
    """Those that it is in, from the nearest outward."""
    while path := parent_of(path):
        yield path


def folders_holding(paths: Iterable[str]) -> set[str]:
    """Those that any of the paths is in, at any depth."""
    parents = set(map(parent_of, paths)) - {""}
    return parents.union(*map(folders_of, parents))


def parent_of(path: str) -> str:
    """The folder that it is in, with its slash, or nothing at the top."""
    return path[: path.rfind("/", 0, -1) + 1]


def stamp_of(path: Path) -> Stamp | None:
    try:
        return Stamp.of(path.stat())
    except (OSError, ValueError):
        return None


def open_carefully(path: Path) -> BinaryIO:
    return open(
        path, "rb", buffering=0, opener=lambda name, flags: os.open(name, flags | _CAREFULLY)
    )


def mode_for_copy(file: BinaryIO) -> int:
    """The mode that keeps the file executable if it is. Windows has no mark for that."""
    if sys.platform == "win32":
        runs = file.read(2) == b"#!"
        file.seek(0)
    else:
        runs = bool(os.fstat(file.fileno()).st_mode & stat.S_IXUSR)
    return 0o755 if runs else 0o644
