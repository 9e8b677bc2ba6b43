"""A snapshot of a directory on the host, which is only ever read and is never held in memory."""

import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import copy
from os.path import lexists
from pathlib import Path

from onyx.config.schema import Limits
from onyx.languages.leftovers import Leftovers
from onyx.model import BadRequest, File
from onyx.util.units import show_size
from onyx.workspace.filter import Filter
from onyx.workspace.git import Git
from onyx.workspace.host_files import checked
from onyx.workspace.spool import Spool
from onyx.workspace.tree import Stamp, Tree, folders_of, parent_of, stamp_of
from onyx.workspace.withheld import GENERATED, IGNORED, SECRET, has_secret_name


class Project:
    """Its files are copies, so that a merge has its base after the user has saved over one."""

    def __init__(
        self, root: Path, limits: Limits, leftovers: Leftovers, earlier: "Project | None" = None
    ) -> None:
        """Walks the tree, so it belongs in a thread. It reads only what `earlier` has not."""
        self._git: Git = earlier._git if earlier and earlier._git.is_current else Git(root)
        self._rules, self._filter = self._git, Filter(root, self._git, leftovers)
        self.root, self.limits, self.leftovers, began = root, limits, leftovers, time.time_ns()
        self.top, self.prefix = self._git.top, self._git.prefix
        self.is_checkout = self._git.is_checkout
        self.spool: Spool = earlier.spool if earlier else Spool()
        settled = earlier._settled if earlier else {}
        judged = settled if earlier and earlier._git is self._git else {}
        tree = Tree(root, lambda path: None if path in judged else self._filter.reason(path))
        _check_size(tree, limits)
        self.files: dict[str, File] = dict(tree.skeleton)
        """A folder's path ends with a slash."""
        self._settled: dict[str, tuple[Stamp, File]] = {}
        for path, stamp in tree.stamps.items():
            if (known := settled.get(path)) and known[0] == stamp:
                self.files[path], self._settled[path] = known[1], known
            elif file := checked(tree, path, self.spool):
                self.files[path] = file
                if stamp.is_settled(began):
                    self._settled[path] = stamp, file
        self.warnings = tree.warnings("the copy") + [
            f"{index} cannot be read, so ignore rules hold for tracked files too."
            for index in self._git.unreadable
        ]
        self._held_back = {path: why for why, paths in tree.withheld.items() for path in paths}
        self.taken_at = time.monotonic()

    def again(self) -> "Project":
        """A new snapshot of the same folder."""
        return Project(self.root, self.limits, self.leftovers, self)

    def with_files(self, files: dict[str, File]) -> "Project":
        """The same folder, as it was when it had these files."""
        other = copy(self)
        other.files, other._settled = files, {}
        return other

    def with_rules(self, texts: Mapping[str, str]) -> "Project":
        """The same, but that new files are judged by these .gitignore files, by folder."""
        if (rules := self._git.with_rules(texts)) is self._rules:
            return self
        other = copy(self)
        other._rules, other._filter = rules, Filter(self.root, rules, self.leftovers)
        return other

    def is_current(self, paths: Iterable[str]) -> bool:
        """Whether the host is sure to have at these paths what it had."""
        return all(map(self._is_current, paths))

    def withholds(self, path: str) -> str | None:
        """Why a file of this name would have been kept out of the copy, if it would."""
        if path in self.files:
            return None
        held = self._why_held_back(path)
        if held and held != IGNORED:
            return held
        return self._filter.reason(path) or (held if self.holds_back(path) else None)

    def holds_back(self, path: str) -> bool:
        """Whether the host has something at this path that is not in the copy."""
        return bool(self._why_held_back(path)) and lexists(self.root / path)

    def is_in_the_way(self, path: str) -> bool:
        """Whether a new file's place would be taken, even with all the copied files gone."""
        if self.holds_back(path) or any(each[:-1] in self._held_back for each in folders_of(path)):
            return True
        try:
            with suppress(FileNotFoundError, NotADirectoryError):
                (self.root / path).lstat()
        except OSError:  # A loop of links, or a name that the host does not allow.
            return True
        if (folder := f"{path}/") not in self.files:
            return folder in self._held_back
        inside = {each for each in self.files if each.startswith(folder)}
        empty = {each for each in inside if each.endswith("/")} - set(map(parent_of, inside))
        return bool(empty - {folder}) or any(each.startswith(folder) for each in self._held_back)

    def may_be_work(self, path: str) -> bool:
        """Whether a new file is withheld only for its folder's name, and git would show it."""
        if has_secret_name(path) or self.leftovers.is_cache(path):
            return False
        return not self._rules.ignores(path) and self.withholds(path) in (SECRET, GENERATED)

    def _is_current(self, path: str) -> bool:
        if path in self.files:
            return path in self._settled and self._settled[path][0] == stamp_of(self.root / path)
        new = [path, *(each[:-1] for each in folders_of(path) if each not in self.files)]
        return bool(self._why_held_back(path)) or not lexists(self.root / new[-1])

    def _why_held_back(self, path: str) -> str | None:
        """The reason for the path, or for a folder above it, or for a file in that one's place."""
        places = [path, *(name for each in folders_of(path) for name in (each, each[:-1]))]
        return next(filter(None, map(self._held_back.get, places)), None)


def _check_size(tree: Tree, limits: Limits) -> None:
    count, total = len(tree.sizes), sum(tree.sizes.values())
    # The workspace is in memory.
    room, setting = min((getattr(limits, key), key) for key in ("project", "disk", "memory"))
    if total <= room and count <= limits.project_files:
        return
    weigh, show = (int, show_size) if total > room else (lambda _: 1, "{:,} files".format)
    largest = ", ".join(f"{name} ({show(weight)})" for name, weight in tree.largest_parts(weigh))
    raise BadRequest(
        f"`project` has {count:,} files and {show_size(total)}; the limits are "
        f"{limits.project_files:,} and {show_size(room)}. The largest parts are {largest}. "
        f"Name a subfolder, or have the operator raise "
        f"`{setting if total > room else 'project_files'}` under [limits] in images.toml."
    )
