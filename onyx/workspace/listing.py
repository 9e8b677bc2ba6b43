"""The text that `{"list": FOLDER}` in `files` stands for: the user's files, the newest first."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from onyx.languages.leftovers import Leftovers
from onyx.model import BadRequest, File
from onyx.util.units import KIB
from onyx.util.words import printable
from onyx.workspace.browse import Browser
from onyx.workspace.filter import Filter
from onyx.workspace.git import Git
from onyx.workspace.host_files import HostFiles
from onyx.workspace.roots import folders_to_list, real, system_trees
from onyx.workspace.tree import open_carefully, parent_of
from onyx.workspace.withheld import holds_private_key

_MOST_LISTS, _MOST_FILES = 10, 5000
_WALK_SECONDS, _SECONDS = 1.1, 1.6
_ESCAPES = str.maketrans({"\t": r"\t", "\n": r"\n", "\r": r"\r"})
_KEY_BYTES = 16 * KIB  # A larger file is not opened, since it may have to come from a cloud drive.


class Found(NamedTuple):
    modified: float
    size: int
    path: str

    def __str__(self) -> str:
        path = printable(self.path).translate(_ESCAPES)
        return f"{_local_time(self.modified)}\t{self.size}\t{path}"


Lines = tuple[list[Found], str]
"""A list's lines, and why they are not all, if they are not."""


def listings_of(asked: Mapping[str, str], lines_for: Callable[[str], Lines]) -> HostFiles:
    """Under each name, the list of its folder."""
    if len(asked) > _MOST_LISTS:
        raise BadRequest(f"`files` has {len(asked):,} lists, and the limit is {_MOST_LISTS}.")
    listed = HostFiles()
    for name, folder in asked.items():
        found, cut = lines_for(folder)
        lines = ["modified\tbytes\tpath", *map(str, sorted(found, reverse=True))]
        if cut:
            lines.append(f"{name} is cut: {cut}. List a subfolder for the rest.")
            listed.warnings.append(lines[-1])
        listed.files[name] = File("".join(f"{line}\n" for line in lines).encode())
    return listed


def lines_under(name: str, roots: Sequence[Path], leftovers: Leftovers) -> Lines:
    """It walks, so it belongs in a thread."""
    until, folders = time.monotonic() + _SECONDS, folders_to_list(name, roots, leftovers)
    browser = Browser(folders, system_trees(folders), leftovers, _WALK_SECONDS)
    found, judge = sorted(_files(browser), reverse=True), _Judge(folders, leftovers)
    # With one root, a relative path can mean only one file.
    prefix = _with_slash(real(roots[0])) if len(roots) == 1 else ""
    lines, cut = list[Found](), ""
    for file in found:
        if time.monotonic() > until:
            cut = f"there was time for only {len(lines):,} files"
            break
        if judge.may_list(file):
            if len(lines) >= _MOST_FILES:
                cut = f"it has only the newest {_MOST_FILES:,} files"
                break
            path = file.path.removeprefix(prefix).replace(os.sep, "/")
            lines.append(file._replace(path=path))
    if browser.is_cut:
        cut = "there was no time to look at every file, so even new ones may be missing"
    return lines, cut


class _Judge:
    """Applies a project's rules. That is slow, so only a file that would be listed is judged."""

    def __init__(self, folders: Sequence[Path], leftovers: Leftovers) -> None:
        innermost_first = sorted(folders, key=lambda each: -len(each.parts))
        self._reasons = {
            _with_slash(each): cache(Filter(each, Git(each), leftovers).reason)
            for each in innermost_first
        }

    def may_list(self, file: Found) -> bool:
        top = next(each for each in self._reasons if file.path.startswith(each))
        path, reason = file.path.removeprefix(top).replace(os.sep, "/"), self._reasons[top]
        if ((folder := parent_of(path)) and reason(folder)) or reason(path):
            return False
        if not 0 < file.size <= _KEY_BYTES:
            return True
        with suppress(OSError), open_carefully(Path(file.path)) as opened:
            return not holds_private_key(opened.read(_KEY_BYTES))
        return False


def _files(browser: Browser) -> Iterator[Found]:
    for entry in browser:
        if entry.is_file(follow_symlinks=False):
            try:
                status = entry.stat(follow_symlinks=False)
            except OSError:
                continue
            yield Found(status.st_mtime, status.st_size, entry.path)


def _with_slash(folder: Path) -> str:
    return str(folder).removesuffix(os.sep) + os.sep


def _local_time(seconds: float) -> str:
    try:
        return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))
    except (OSError, OverflowError):  # Windows has no dates before 1970.
        return "unknown"
