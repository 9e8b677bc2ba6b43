"""Answers a path that is not there with the names that the caller may have meant."""

import re
from collections.abc import Collection, Sequence
from difflib import SequenceMatcher
from itertools import islice
from pathlib import Path, PurePosixPath

from onyx.languages.leftovers import Leftovers
from onyx.workspace.browse import Browser
from onyx.workspace.withheld import reason_by_name

_SHOWN, _MOST, _SECONDS = 10, 10_000, 1


def nearest_names(
    asked: str, folders: Sequence[Path], avoided: Collection[Path], leftovers: Leftovers
) -> list[Path]:
    """The files and folders under these whose names are most like the one asked for."""
    wanted = PurePosixPath(asked[-200:].replace("\\", "/").casefold())
    words = set(re.findall(r"[^\W_]{3,}", wanted.stem))
    matcher = SequenceMatcher(b=wanted.name)

    def likeness(path: Path) -> float:
        matcher.set_seq1(name := path.name.casefold())
        return sum(word in name for word in words) + matcher.ratio()

    entries = Browser(folders, avoided, leftovers, _SECONDS)
    paths = (Path(each) for each in entries if not reason_by_name(leftovers, each.name))
    return sorted(islice(paths, _MOST), key=likeness, reverse=True)[:_SHOWN]
