"""A snapshot of a directory on the host, which is only ever read."""

from pathlib import Path

from onyx.config.schema import Limits
from onyx.model import BadRequest, File, FileInfo
from onyx.util.units import show_size
from onyx.workspace.tree import UNCOPYABLE, Tree, mode_for_copy, open_carefully
from onyx.workspace.withheld import SECRET, Filter, holds_private_key


class Project:
    def __init__(self, root: Path, limits: Limits) -> None:
        """Reads the whole tree, so it belongs in a thread."""
        self._filter = Filter(root)
        tree = Tree(root, self._filter.reason)
        _check_size(tree, limits)
        self.files = dict(tree.skeleton)
        self.infos: dict[str, FileInfo] = {}
        """The regular files among them."""
        for path in tree.sizes:
            self._read(tree, path)
        self.warnings = tree.warnings("the copy")
        self._held_back = {path: why for why, paths in tree.withheld.items() for path in paths}

    def withholds(self, path: str) -> str | None:
        """Why a file of this name would have been kept out of the copy, if it would."""
        if path in self.infos:
            return None
        parts = path.split("/")
        steps = [*("/".join(parts[:depth]) + "/" for depth in range(1, len(parts))), path]
        reasons = (self._held_back.get(step) or self._filter.reason(step) for step in steps)
        return next(filter(None, reasons), None)

    def _read(self, tree: Tree, path: str) -> None:
        try:
            with open_carefully(tree.root / path) as file:
                copy = File(file.read(tree.sizes[path]) or b"", mode_for_copy(file))
        except OSError:
            tree.withheld[UNCOPYABLE].append(path)
            return
        if holds_private_key(copy.content):
            tree.withheld[SECRET].append(path)
        else:
            self.files[path], self.infos[path] = copy, FileInfo.of(path, copy)


def _check_size(tree: Tree, limits: Limits) -> None:
    count, total = len(tree.sizes), sum(tree.sizes.values())
    if total <= limits.project and count <= limits.project_files:
        return
    weigh, show = (int, show_size) if total > limits.project else (lambda _: 1, "{:,} files".format)
    largest = ", ".join(f"{name} ({show(weight)})" for name, weight in tree.largest_parts(weigh))
    raise BadRequest(
        f"`project` has {count:,} files and {show_size(total)}; the limits are "
        f"{limits.project_files:,} and {show_size(limits.project)}. The largest parts are "
        f"{largest}. Name a subfolder, or list what is not needed in .gitignore."
    )
