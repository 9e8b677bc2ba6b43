"""Decides which of a project's files are copied."""

from os.path import isfile
from pathlib import Path

from onyx.languages.leftovers import Leftovers
from onyx.util.words import any_of
from onyx.workspace.git import Git
from onyx.workspace.tree import parent_of
from onyx.workspace.withheld import (
    GENERATED,
    IGNORED,
    SECRET,
    has_secret_name,
    in_secrets_folder,
    is_template,
    is_tool_settings,
)

_SOURCE = any_of(
    """
    *.py *.pyi *.js *.[cm]js *.jsx *.ts *.[cm]ts *.tsx *.vue *.svelte *.go *.rs *.java *.kt *.scala
    *.[ch] *.cc *.[ch]pp *.[ch]xx *.cs *.rb *.php *.swift *.proto
    """
)


class Filter:
    """Judges the paths in one project. A folder's path ends with a slash."""

    def __init__(self, root: Path, git: Git, leftovers: Leftovers) -> None:
        self._root, self._git, self._leftovers = root, git, leftovers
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
        if self._leftovers.is_cache(path) or (path.endswith("/") and self._is_generated(path)):
            reason = GENERATED
        elif not (reason or is_template(path)) and self._git.ignores(path):
            reason = IGNORED
        if path.endswith("/"):
            self._folders[path] = reason
        return reason

    def _is_generated(self, path: str) -> bool:
        if self._git.tracks(path):
            return False
        folder, known = self._root / path, self._leftovers
        # Deeper in a tree, a folder called "build" is as likely to be source.
        if folder.name in known.outputs and (
            folder.parent == self._root or _has_any(folder.parent, known.manifests)
        ):
            return True
        # A tool may also have been run in the source's own folder.
        return _has_any(folder, known.markers) and not _has_any(folder, known.manifests)


def _has_any(folder: Path, names: list[str]) -> bool:
    return any(isfile(folder / name) for name in names)
