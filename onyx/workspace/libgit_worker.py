"""A program that makes one patch or one merge with libgit2, in a repository that is in memory.

libgit.py is the other side. Its input is a line of JSON and then the files' contents, end to end.
Its output is a line of JSON and then any patch.
"""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, BinaryIO, NamedTuple

import pygit2
from pygit2.enums import (
    ConfigLevel,
    DeltaStatus,
    DiffFind,
    DiffOption,
    FileMode,
    MergeFavor,
    ObjectType,
    RepositoryOpenFlag,
)

_MOVES_AT_ONCE = 100  # Finding them takes quadratic time.
_USUAL_EFFORT, _ANY_EFFORT = 1000, 10**6  # How many files each new one is compared with.
_SPACE_BEFORE_SLASH = re.compile(rb"\Adiff --git a/(.* /.*) b/\1\n")  # Git reads it only in quotes.
_TEXT = True, False, "auto", "input"  # The values of that attribute that git knows.
_NEVER_IN_TEXT = re.compile(rb"\0|\r(?!\n)")
_CONTROL = re.compile(rb"[\x01-\x07\x0b\x0e-\x19\x1c-\x1f\x7f]|\x1a(?!\Z)")
_USERS_SETTINGS = {
    level: pygit2.settings.search_path[level]
    for level in (ConfigLevel.SYSTEM, ConfigLevel.XDG, ConfigLevel.GLOBAL)
}


class Entry(NamedTuple):
    id: pygit2.Oid
    mode: FileMode


Tree = dict[str, Entry]


class Objects(pygit2.OdbBackend):
    """libgit2's store. It calls these methods."""

    def __init__(self) -> None:
        super().__init__()
        self._objects: dict[pygit2.Oid, tuple[int, bytes]] = {}

    def write_cb(self, oid: pygit2.Oid, data: bytes, kind: int) -> None:
        self._objects[oid] = kind, data

    def read_cb(self, oid: pygit2.Oid) -> tuple[int, bytes]:
        return self._objects[oid]

    def read_header_cb(self, oid: pygit2.Oid) -> tuple[int, int]:
        kind, data = self._objects[oid]
        return kind, len(data)

    def exists_cb(self, oid: pygit2.Oid) -> bool:
        return oid in self._objects

    def refresh_cb(self) -> None:
        return


class Repository:
    def __init__(self, top: str) -> None:
        """`top` is the folder in which a patch is to apply."""
        _look_for_settings(users=False)  # They can change the format.
        self._top = top
        self._objects, self._odb, self._git = Objects(), pygit2.Odb(), pygit2.Repository()
        self._odb.add_backend(self._objects, 1)
        self._git.set_odb(self._odb)

    def add(self, content: bytes) -> pygit2.Oid:
        return self._odb.write(ObjectType.BLOB, content)

    def read(self, oid: pygit2.Oid) -> bytes:
        return self._objects.read_cb(oid)[1]

    def patch(self, old: Tree, new: Tree, *, as_read: bool = False) -> Iterator[bytes]:
        """Each file's part. Text that is not UTF-8 is given as binary, so that it is a string.

        `git apply` checks a binary part against the file as it reads it, which may be with other
        line ends. With `as_read`, the old files are so already.
        """
        diff = cache(lambda flags: self._diff(old, new, flags | DiffOption.SHOW_BINARY))

        def part(number: int, flags: DiffOption) -> bytes:
            patch = diff(flags)[number]
            assert patch
            return patch.data

        # Where a link and a file swap, `git apply` needs the deletion first.
        deltas = enumerate(diff(DiffOption.NORMAL).deltas)
        for number, delta in sorted(deltas, key=lambda each: _order(each[1])):
            # For a binary file that has only another name or mode, it would write a faulty hunk.
            same = delta.old_file.id == delta.new_file.id
            text = part(number, DiffOption.FORCE_TEXT if same else DiffOption.NORMAL)
            text = text if _is_text(text) else part(number, DiffOption.FORCE_BINARY)
            source, target = delta.old_file.path, delta.new_file.path
            is_checked = b"\nGIT binary patch\n" in text and delta.status != DeltaStatus.ADDED
            if is_checked and not as_read and (read := self._converted(source, old[source])):
                after = {} if delta.status == DeltaStatus.DELETED else {target: new[target]}
                yield from self._rewrite({source: read}, after)
            else:
                yield _SPACE_BEFORE_SLASH.sub(rb'diff --git "a/\1" "b/\1"\n', text)

    def moves(self, old: Tree, new: Tree, effort: int) -> dict[str, str]:
        """Where each file went that was moved, and perhaps edited too."""
        deltas = self._diff(old, new, DiffOption.NORMAL, effort).deltas
        renamed = (each for each in deltas if each.status == DeltaStatus.RENAMED)
        return {each.old_file.path: each.new_file.path for each in renamed}

    def merge(self, trees: list[Tree], favor: MergeFavor) -> tuple[Tree, set[str]]:
        """The merged files, and the paths that are in conflict."""
        base, ours, theirs = map(self._tree, trees)
        index = self._git.merge_trees(base, ours, theirs, favor)
        merged = {str(each.path): Entry(each.id, each.mode) for each in index}
        conflicts: set[str] = set()
        for sides in index.conflicts or ():
            paths = {str(side.path) for side in sides if side}
            entries = [Entry(side.id, side.mode) for side in sides if side]
            if len(paths) == 1 and (entry := _content_and_mode(entries)):
                merged[paths.pop()] = entry
            else:
                conflicts |= paths
        return _without(merged, conflicts), conflicts

    def _converted(self, path: str, entry: Entry) -> Entry | None:
        """The file as the host's git reads it, if that is with LF in place of CRLF."""
        content = self.read(entry.id)
        if entry.mode == FileMode.LINK or b"\r\n" not in content:
            return None
        if not _is_converted(self._top, path, content):
            return None
        return Entry(self.add(content.replace(b"\r\n", b"\n")), entry.mode)

    def _rewrite(self, read: Tree, new: Tree) -> list[bytes]:
        """Parts that have git write the file, even if it is to be just what git has read."""
        steps = [(read, {}), ({}, new)] if read == new else [(read, new)]
        return [part for step in steps for part in self.patch(*step, as_read=True)]

    def _diff(
        self, old: Tree, new: Tree, flags: DiffOption, effort: int = _USUAL_EFFORT
    ) -> pygit2.Diff:
        diff = self._tree(old).diff_to_tree(self._tree(new), flags)
        diff.find_similar(DiffFind.FIND_RENAMES, rename_limit=effort)
        return diff

    def _tree(self, entries: Tree) -> pygit2.Tree:
        index = pygit2.Index()
        for path, entry in sorted(entries.items()):
            index.add(pygit2.IndexEntry(path, *entry))
        return self._git[index.write_tree(self._git)].peel(pygit2.Tree)


def write_patch(git: Repository, old: Tree, new: Tree, if_moved: Tree, out: BinaryIO) -> None:
    """Writes which files of `if_moved` are deleted ones in a new place, and then the patch."""
    deleted, added = _without(old, new), _without(new, old)
    exact, moved = _exact_moves(deleted, added), {}
    if if_moved:
        deleted, added = _without(deleted, exact), _without(added, exact.values())
        moved = _exact_moves(deleted, if_moved)
        exact |= moved
        deleted = _without(deleted, moved)
        deleted = _without(deleted, git.moves(deleted, added, _USUAL_EFFORT))
        moved |= git.moves(deleted, _without(if_moved, moved.values()), _ANY_EFFORT)
        new |= {path: if_moved[path] for path in moved.values()}

    _write_line({path: source for source, path in moved.items()}, out)
    out.writelines(git.patch(_without(old, exact), _without(new, exact.values())))
    pairs = sorted(exact.items())
    for start in range(0, len(pairs), _MOVES_AT_ONCE):
        some = pairs[start : start + _MOVES_AT_ONCE]
        out.writelines(git.patch({a: old[a] for a, _ in some}, {b: new[b] for _, b in some}))


def write_merge(
    git: Repository, trees: list[Tree], given: list[pygit2.Oid], favor: MergeFavor, out: BinaryIO
) -> None:
    """Writes each file's mode with the number of its content, or with the content if it is new."""
    merged, conflicts = git.merge(trees, favor)
    numbers = {oid: number for number, oid in enumerate(given)}
    files = {
        path: [mode, numbers[oid] if oid in numbers else git.read(oid).decode("latin-1")]
        for path, (oid, mode) in merged.items()
    }
    _write_line([files, sorted(conflicts)], out)


def _exact_moves(deleted: Tree, added: Tree) -> dict[str, str]:
    """Pairs equal files, first those that have kept their names. libgit2 gives up on thousands."""
    moves: dict[str, str] = {}
    for parts in 2, 1, 0:
        sources = defaultdict[object, list[str]](list)
        for path, entry in _without(deleted, moves).items():
            sources[entry.id, *path.split("/")[::-1][:parts]].append(path)
        for path, entry in _without(added, moves.values()).items():
            if equal := sources.get((entry.id, *path.split("/")[::-1][:parts])):
                moves[equal.pop()] = path
    return moves


def _content_and_mode(sides: list[Entry]) -> Entry | None:
    """Merges one side's new mode with the other's new content, as libgit2 does only for text."""
    if len(sides) < 3 or any(side.mode == FileMode.LINK for side in sides):
        return None
    base, ours, theirs = sides
    if len({base.id, ours.id, theirs.id}) == 3:
        return None
    content = theirs.id if ours.id == base.id else ours.id
    return Entry(content, theirs.mode if ours.mode == base.mode else ours.mode)


def _is_converted(top: str, path: str, content: bytes) -> bool:
    """Goes by the host's attributes and settings, as gitattributes(5) describes."""
    _look_for_settings(users=True)
    try:
        git = _repository_at(top)
        names = "text", "crlf", "eol"
        text, crlf, eol = (git.get_attr(path, name) if git.workdir else None for name in names)
        if (said := next((each for each in (text, crlf) if each in _TEXT), None)) is None:
            said = eol in ("lf", "crlf") or (_has_autocrlf(git.config) and "auto")
    except (pygit2.GitError, OSError, ValueError):  # Git would not get far with these either.
        return False
    finally:
        _look_for_settings(users=False)
    return _looks_like_text(content) if said == "auto" else bool(said)


def _has_autocrlf(config: pygit2.Config) -> bool:
    name = "core.autocrlf"
    return name in config and (config[name] == "input" or config.get_bool(name))


@cache
def _repository_at(folder: str) -> pygit2.Repository:
    """Outside a repository, git still follows the user's settings."""
    try:
        return pygit2.Repository(folder, RepositoryOpenFlag.NO_SEARCH)
    except pygit2.GitError:
        return pygit2.Repository()


def _look_for_settings(*, users: bool) -> None:
    for level, places in _USERS_SETTINGS.items():
        pygit2.settings.search_path[level] = places if users else ""


def _looks_like_text(content: bytes) -> bool:
    """Git's own guess, which allows one control character to 128 others."""
    if _NEVER_IN_TEXT.search(content):
        return False
    controls, line_ends = len(_CONTROL.findall(content)), sum(map(content.count, b"\r\n"))
    return controls <= (len(content) - controls - line_ends) // 128


def _order(delta: pygit2.DiffDelta) -> tuple[str, bool]:
    return delta.new_file.path, delta.status != DeltaStatus.DELETED


def _without(tree: Tree, paths: Iterable[str]) -> Tree:
    gone = set(paths)
    return {path: entry for path, entry in tree.items() if path not in gone}


def _is_text(part: bytes) -> bool:
    return b"\0" not in part and part.decode(errors="ignore").encode() == part


def _write_line(data: Any, out: BinaryIO) -> None:
    out.write(json.dumps(data).encode() + b"\n")


def main(given: BinaryIO, out: BinaryIO) -> None:
    job, top, sizes, listings = json.loads(given.readline())
    git = Repository(top)
    ids = [git.add(given.read(size)) for size in sizes]
    trees = [
        {path: Entry(ids[number], FileMode(mode)) for path, (mode, number) in listing.items()}
        for listing in listings
    ]
    if job == "patch":
        write_patch(git, trees[0], trees[1], trees[2], out)
    else:
        favor = MergeFavor.THEIRS if job == "theirs" else MergeFavor.NORMAL
        write_merge(git, trees, ids, favor, out)


if __name__ == "__main__":
    main(sys.stdin.buffer, sys.stdout.buffer)
