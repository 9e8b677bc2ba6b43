"""Edits a folder at random. The host imports this, and a sandbox runs its text."""

import errno
import os
import shutil
from pathlib import Path
from random import Random

NAMES = ["a", "b", "c", "d e", "é世", 'q"\\', "-x", "t\tn\n", "latin\udce9", " s ", "*"]
ENDS = [b"\n", b"\n", b"\r\n", b"\xe9\n", b"\0\n"]


def snapshot(root):
    """What git would keep of each file and link."""
    found = {}
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (Path(folder, name) for name in folders + files):
            name = str(path.relative_to(root))
            if path.is_symlink():
                found[name] = ["link", os.readlink(path)]  # noqa: PTH115
            elif path.is_file():
                found[name] = [oct(path.stat().st_mode & 0o100), path.read_bytes().hex()]
    return found


def edit(root, seed, times):
    random = Random(seed)
    for _ in range(times):
        random.choice(EDITS)(Path(root), random)
        for path in sorted(snapshot(root)):
            _remove_if_loop(Path(root, path))


def _remove_if_loop(path):
    """Git cannot put a folder in the place of one."""
    try:
        path.stat()
    except OSError as error:
        if error.errno == errno.ELOOP:
            path.unlink()


def _text(random):
    end = random.choice(ENDS)
    lines = [b"line %d" % random.randrange(999) for _ in range(random.choice([0, 1, 5, 30, 30]))]
    return end.join(lines) + random.choice([end, b""])


def _remove(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _cleared_place(root, random):
    """A path at which nothing is, though a file or a folder may have been."""
    path = root
    for name in random.choices(NAMES[: random.choice([3, 11])], k=random.randint(1, 3)):
        if path.is_symlink() or not path.is_dir():
            _remove(path)
            path.mkdir()
        path /= name
    _remove(path)
    return path


def _some(root, random, *, regular=False):
    """One of the files, in a list that is empty if there are none."""
    paths = sorted(p for p, (kind, _) in snapshot(root).items() if kind != "link" or not regular)
    return [root / path for path in random.sample(paths, min(1, len(paths)))]


def create(root, random):
    _cleared_place(root, random).write_bytes(_text(random))


def link(root, random):
    _cleared_place(root, random).symlink_to(random.choice(["", "./"]) + random.choice(NAMES))


def change_a_line(root, random):
    for path in _some(root, random, regular=True):
        lines = path.read_bytes().split(b"\n")
        lines[random.randrange(len(lines))] = b"edited %d" % random.randrange(999)
        path.write_bytes(b"\n".join(lines))


def change_mode(root, random):
    for path in _some(root, random, regular=True):
        path.chmod(path.stat().st_mode ^ 0o111)


def delete(root, random):
    for path in _some(root, random):
        _remove(path if path.parent == root else random.choice([path, path.parent]))


def move(root, random):
    for path in _some(root, random):
        moved = path if path.parent == root else random.choice([path, path.parent])
        moved.rename(root / "on the way").rename(_cleared_place(root, random))


EDITS = [*[create, change_a_line] * 3, link, change_mode, delete, move, move]
