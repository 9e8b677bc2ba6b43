"""What git tracks and ignores in a folder. Git is never run: its settings can name commands."""

import re
from collections.abc import Mapping
from copy import copy
from os.path import isfile, lexists  # Unlike Path's, these do not raise where they may not look.
from pathlib import Path

from pathspec import GitIgnoreSpec

from onyx.workspace.tree import Stamp, parent_of, stamp_of

_SUBMODULE = 0o160000


class Git:
    """Paths are relative to the root, and a folder's ends with a slash."""

    def __init__(self, root: Path) -> None:
        self.top = next(filter(_is_repository, (root, *root.parents)), root)
        self.is_checkout = _is_repository(self.top)
        self.prefix = "".join(f"{part}/" for part in root.relative_to(self.top).parts)
        """The root's path from the top of its repository."""
        self._texts: dict[str, tuple[str, str]] = {}
        """For each folder, the rules from outside the tree and those of its .gitignore."""
        self._rules: dict[str, GitIgnoreSpec] = {}
        self._overrides: dict[str, str] = {}
        self._variant: Git | None = None
        self._tracked: set[str] = set()
        self._ignored: dict[str, bool] = {}
        self._stamps: dict[Path, Stamp | None] = {}
        self.unreadable: list[str] = []
        """The indexes that could not be read."""
        self._enter("")

    @property
    def is_current(self) -> bool:
        """Whether the files that it has read, or looked for, are as they were."""
        return all(stamp_of(path) == stamp for path, stamp in self._stamps.items())

    def tracks(self, path: str) -> bool:
        """Whether it is a tracked file, or a folder that has one."""
        self._enter(parent_of(path := self.prefix + path))
        return path in self._tracked

    def ignores(self, path: str) -> bool:
        """Whether an ignore rule matches it. The nearest .gitignore that has an opinion decides."""
        if path not in self._ignored:
            folder = whole = self.prefix + path
            verdict = None
            while folder and verdict is None:
                rules = self._rules_of(folder := parent_of(folder))
                verdict = rules.check_file(whole.removeprefix(folder)).include
            self._ignored[path] = bool(verdict)
        return self._ignored[path]

    def with_rules(self, texts: Mapping[str, str]) -> "Git":
        """The same, but with these texts for the .gitignore files of these folders."""
        overrides = {self.prefix + folder: text for folder, text in texts.items()}
        if not overrides:
            return self
        if not (self._variant and self._variant._overrides == overrides):
            self._variant = variant = copy(self)
            variant._overrides, variant._rules, variant._ignored = overrides, {}, {}
            variant._variant = None
        return self._variant

    def _rules_of(self, folder: str) -> GitIgnoreSpec:
        if folder not in self._rules:
            self._enter(folder)
            outer, own = self._texts[folder]
            lines = f"{outer}\n{self._overrides.get(folder, own)}".splitlines()
            self._rules[folder] = GitIgnoreSpec.from_lines(filter(_is_pattern, lines))
        return self._rules[folder]

    def _enter(self, folder: str) -> None:
        """Reads the folder's rules, and its index if it is a repository or a submodule."""
        if folder in self._texts:
            return
        if folder:
            self._enter(parent_of(folder))
        place = self.top / folder
        outer = [] if folder else [Path.home() / ".config/git/ignore"]
        if git_dir := self._git_dir(place):
            self._read_index(folder, git_dir)
            outer.append(git_dir / "info/exclude")
        self._texts[folder] = "\n".join(map(self._text, outer)), self._text(place / ".gitignore")

    def _git_dir(self, place: Path) -> Path | None:
        """In a submodule or a further work tree, .git is a file that names it."""
        if not lexists(git := place / ".git"):
            self._stamps[git] = None
            return None
        return place / self._text(git).removeprefix("gitdir:").strip() if isfile(git) else git

    def _read_index(self, folder: str, git_dir: Path) -> None:
        from dulwich.index import read_index  # Slow to import, and most calls have no project.

        self._stamps[git_dir / "index"] = stamp_of(git_dir / "index")
        try:
            for index in filter(isfile, [git_dir / "index", *git_dir.glob("sharedindex.*")]):
                with index.open("rb") as file:
                    for entry in read_index(file):
                        name = folder + entry.name.decode(errors="surrogateescape")
                        self._track(f"{name}/" if entry.mode == _SUBMODULE else name)
        except Exception:  # A damaged index raises whatever the parser runs into.
            self.unreadable.append(str(git_dir / "index"))

    def _track(self, path: str) -> None:
        while path and path not in self._tracked:
            self._tracked.add(path)
            path = parent_of(path)

    def _text(self, path: Path) -> str:
        self._stamps[path] = stamp_of(path)
        return path.read_text("utf-8-sig", "replace") if isfile(path) else ""


def _is_repository(folder: Path) -> bool:
    return isfile(folder / ".git") or isfile(folder / ".git/HEAD")


def _is_pattern(line: str) -> bool:
    """Whether the line is well formed. Git passes over one that is not."""
    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True
