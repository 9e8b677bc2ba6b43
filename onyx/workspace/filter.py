"""Decides which of a project's files are copied."""

from os.path import isfile
from pathlib import Path

from onyx.workspace.git import Git
from onyx.workspace.tree import parent_of
from onyx.workspace.withheld import (
    GENERATED,
    IGNORED,
    SECRET,
    any_of,
    has_secret_name,
    in_secrets_folder,
    is_litter,
    is_template,
    is_tool_settings,
)

MARKERS = ("pyvenv.cfg", "CMakeCache.txt", "CACHEDIR.TAG")
"""Files with which a tool marks a folder as its own."""

_BUILD_FOLDERS = ("build", "dist", "target")
_MANIFESTS = (
    *("package.json", "Cargo.toml", "pyproject.toml"),
    *("setup.py", "pom.xml", "CMakeLists.txt"),
)
_SOURCE = any_of(
    """
    *.py *.pyi *.js *.[cm]js *.jsx *.ts *.[cm]ts *.tsx *.vue *.svelte *.go *.rs *.java *.kt *.scala
    *.[ch] *.cc *.[ch]pp *.[ch]xx *.cs *.rb *.php *.swift *.proto
    """
)


class Filter:
    """Judges the paths in one project. A folder's path ends with a slash."""

    def __init__(self, root: Path, git: Git) -> None:
        self._root, self._git = root, git
        self._folders: dict[str, str | None] = {"": None}

    def reason(self, path: str) -> str | None:
        """Why the path is withheld, if it is."""
        tracked = self._git.tracks(path)
        if has_secret_name(path) and not (tracked and is_tool_settings(path)):
            return SECRET
        if in_secrets_folder(path) and not (tracked and (path[-1] == "/" or _SOURCE.match(path))):
            return SECRET
        return None if tracked else self._if_untracked(path)

    def _if_untracked(self, path: str) -> str | None:
        if path in self._folders:
            return self._folders[path]
        reason = self._if_untracked(parent_of(path))
        if is_litter(path) or (path.endswith("/") and self._is_generated(path)):
            reason = GENERATED
        elif not (reason or is_template(path)) and self._git.ignores(path):
            reason = IGNORED
        if path.endswith("/"):
            self._folders[path] = reason
        return reason

    def _is_generated(self, path: str) -> bool:
        if self._git.tracks(path):
            return False
        # Deeper in a tree, a folder called "build" is as likely to be source.
        if (folder := self._root / path).name in _BUILD_FOLDERS:
            manifests = (folder.parent / name for name in _MANIFESTS)
            if folder.parent == self._root or any(map(isfile, manifests)):
                return True
        is_marked = any(isfile(folder / name) for name in MARKERS)
        return is_marked and not isfile(folder / "CMakeLists.txt")  # CMake can build in the source.
