"""Recognises an earlier diff in a file that the user has also edited, before or after applying it.

Each function that asks git waits for it, and so belongs in a thread.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress

from onyx.model import File
from onyx.util.units import MIB
from onyx.workspace.history import History
from onyx.workspace.libgit import Files, merge
from onyx.workspace.libgit_process import GitFailed

_LARGEST_REBASED = MIB  # The results are held in memory.


def nearest_offers(
    history: History, paths: Iterable[str], then: Files, now: Files
) -> dict[str, File]:
    """For each edited file, the offer that it is now nearer to than to what it was."""
    found = {}
    for path in paths:
        offers = history.offered_files(path)
        if offers and _is_file(now.get(path)):
            lines = _lines(now[path])
            versions = [then.get(path, File()), *offers]
            distances = [_distance(lines, _lines(each)) for each in versions]
            if number := distances.index(min(distances)):
                found[path] = versions[number]
    return found


def with_left_out(offers: Files, then: Files, now: Files) -> dict[str, File]:
    """The host's files with the parts of the offers that the user has not taken.

    A merge from the offer would otherwise read those as undone, and drop them from the session.
    """
    paths = [path for path in offers if _is_file(then.get(path))]
    trees = [{p: with_line_ends(each[p], now[p]) for p in paths} for each in (then, offers, now)]
    return merge(*trees, theirs_win=True)[0] if paths else {}


def rebase_offers(
    history: History, paths: Iterable[str], then: Files, now: Files
) -> dict[str, list[File | None]]:
    """What each earlier diff would make of these files now, where it would still apply."""
    base, offers, theirs = dict[str, File](), dict[str, File](), dict[str, File]()
    for path in paths:
        if _is_file(then.get(path)) and _is_file(now.get(path)):
            for number, offer in enumerate(history.offered_files(path)):
                if max(offer.size, now[path].size) <= _LARGEST_REBASED:
                    name = f"{number}/{path}"
                    base[name], offers[name], theirs[name] = then[path], offer, now[path]
    merged: Mapping[str, File] = {}
    with suppress(GitFailed):  # Such a diff may then give a conflict, in which nothing is lost.
        merged = merge(base, offers, theirs)[0] if base else {}
    rebased: dict[str, list[File | None]] = {}
    for name in filter(merged.__contains__, offers):
        rebased.setdefault(name.partition("/")[2], []).append(merged[name])
    return rebased


def with_line_ends(file: File, model: File) -> File:
    """The text with the model's line ends, since `git apply` may convert those."""
    ends, wanted = _line_ends(file), _line_ends(model)
    if not (ends and wanted) or ends == wanted:
        return file
    return File(re.sub(rb"\r?\n", wanted, file.read()), file.mode)


def _line_ends(file: File) -> bytes | None:
    """CRLF if every line of a text ends so, and otherwise LF."""
    content = file.read()
    if b"\0" in content or b"\n" not in content:
        return None
    return b"\r\n" if content.count(b"\r\n") == content.count(b"\n") else b"\n"


def _is_file(file: File | None) -> bool:
    return file is not None and file.kind == "file"


def _lines(file: File) -> Counter[bytes]:
    return Counter(file.read().splitlines())


def _distance(one: Counter[bytes], other: Counter[bytes]) -> int:
    return (one - other).total() + (other - one).total()
