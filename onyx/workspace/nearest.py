"""Answers a path that is not there with the names that the caller may have meant."""

import os
import re
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import islice
from pathlib import Path, PurePosixPath

from onyx.languages.leftovers import Leftovers
from onyx.workspace.withheld import reason_by_name

_SHOWN, _MOST, _SECONDS = 10, 10_000, 1


def nearest_names(asked: str, folders: Sequence[Path], leftovers: Leftovers) -> list[Path]:
    """The files and folders under these whose names are most like the one asked for."""
    wanted = PurePosixPath(asked[-200:].replace("\\", "/").casefold())
    words = set(re.findall(r"[^\W_]{3,}", wanted.stem))
    matcher = SequenceMatcher(b=wanted.name)

    def likeness(path: Path) -> float:
        matcher.set_seq1(name := path.name.casefold())
        return sum(word in name for word in words) + matcher.ratio()

    return sorted(islice(_walk(folders, leftovers), _MOST), key=likeness, reverse=True)[:_SHOWN]


def _walk(roots: Sequence[Path], leftovers: Leftovers) -> Iterator[Path]:
    """Yields what is neither hidden nor withheld, the top first, for as long as there is time."""
    folders, until = deque(roots), time.monotonic() + _SECONDS
    seen = set(roots)
    while folders and time.monotonic() < until:
        with suppress(OSError), os.scandir(folders.popleft()) as entries:
            for entry in entries:
                path, is_folder = Path(entry.path), entry.is_dir(follow_symlinks=False)
                hidden = entry.name.startswith((".", "~$")) or entry.is_symlink()
                name = f"{entry.name}/" if is_folder else entry.name
                if hidden or path in seen or reason_by_name(leftovers, name):
                    continue
                seen.add(path)
                yield path
                if is_folder and path.resolve() == path:  # Not a junction.
                    folders.append(path)
