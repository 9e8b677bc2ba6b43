"""A snapshot of a directory on the host, which is only ever read."""

import os
import stat
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from onyx.config.schema import Limits
from onyx.model import FOLDER, BadRequest, File, FileInfo, link_to
from onyx.util.units import show_size
from onyx.util.words import short_list
from onyx.workspace.withheld import SECRET, Filter, holds_private_key

_UNCOPYABLE = "links that lead outside, special or unreadable files"
# A link or a pipe may have taken the file's place since it was listed.
_CAREFULLY = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


class Project:
    def __init__(self, root: Path, limits: Limits) -> None:
        """Reads the whole tree, so it belongs in a thread."""
        self.root = root
        self.files: dict[str, File] = {}
        self.infos: dict[str, FileInfo] = {}
        """The regular files among them."""
        self._filter = Filter(root)
        self._withheld: defaultdict[str, list[str]] = defaultdict(list)
        sizes = dict(self._walk(""))
        _check_size(sizes, limits)
        for path, size in sizes.items():
            self._read(path, size)
        self._held_back = {path: why for why, paths in self._withheld.items() for path in paths}

    @property
    def warnings(self) -> list[str]:
        return [
            f"Withheld from the copy ({reason}): {short_list(paths, 30)}."
            for reason, paths in self._withheld.items()
        ]

    def withholds(self, path: str) -> str | None:
        """Why a file of this name would have been kept out of the copy, if it would."""
        if path in self.infos:
            return None
        parts = path.split("/")
        steps = [*("/".join(parts[:depth]) + "/" for depth in range(1, len(parts))), path]
        reasons = (self._held_back.get(step) or self._filter.reason(step) for step in steps)
        return next(filter(None, reasons), None)

    def _walk(self, folder: str) -> Iterator[tuple[str, int]]:
        """Yields each regular file and its size, and takes in folders and links on the way."""
        try:
            children = {each.name: each.lstat() for each in sorted((self.root / folder).iterdir())}
        except OSError:
            self._withheld[_UNCOPYABLE].append(folder or "./")
            return
        for name, status in children.items():
            path = folder + name + "/" * stat.S_ISDIR(status.st_mode)
            if not name.isprintable():
                self._withheld[_UNCOPYABLE].append(ascii(path))
            elif reason := self._filter.reason(path):
                self._withheld[reason].append(path)
            elif stat.S_ISREG(status.st_mode):
                yield path, status.st_size
            elif not (target := Path(os.path.realpath(self.root / path))).is_relative_to(self.root):
                self._withheld[_UNCOPYABLE].append(path)
            elif stat.S_ISLNK(status.st_mode) or target != self.root / path:  # Or a junction.
                relative = os.path.relpath(target, self.root / folder)
                self.files[path.removesuffix("/")] = link_to(Path(relative).as_posix())
            elif stat.S_ISDIR(status.st_mode):
                self.files[path] = FOLDER
                yield from self._walk(path)
            else:
                self._withheld[_UNCOPYABLE].append(path)

    def _read(self, path: str, size: int) -> None:
        try:
            with open(
                self.root / path, "rb", opener=lambda name, flags: os.open(name, flags | _CAREFULLY)
            ) as file:
                content, mode = file.read(size) or b"", os.fstat(file.fileno()).st_mode
        except OSError:
            self._withheld[_UNCOPYABLE].append(path)
            return
        if holds_private_key(content):
            self._withheld[SECRET].append(path)
        else:
            # Windows has no mark for what is executable.
            runs = content.startswith(b"#!") if sys.platform == "win32" else mode & stat.S_IXUSR
            self.files[path] = File(content, 0o755 if runs else 0o644)
            self.infos[path] = FileInfo.of(path, self.files[path])


def _check_size(sizes: dict[str, int], limits: Limits) -> None:
    total = sum(sizes.values())
    if total <= limits.project and len(sizes) <= limits.project_files:
        return
    weights = Counter[str]()
    for path, size in sizes.items():
        weights["".join(path.partition("/")[:2])] += size if total > limits.project else 1
    show = show_size if total > limits.project else "{:,} files".format
    largest = ", ".join(f"{name} ({show(weight)})" for name, weight in weights.most_common(5))
    raise BadRequest(
        f"`project` has {len(sizes):,} files and {show_size(total)}; the limits are "
        f"{limits.project_files:,} and {show_size(limits.project)}. The largest parts are "
        f"{largest}. Name a subfolder, or list what is not needed in .gitignore."
    )
