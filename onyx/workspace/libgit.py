"""Has libgit2 make patches and merges. It is given copies of files.

Of the user's repository it reads only the settings and attributes for line ends.

It runs as a process of its own, so that a large or hostile file cannot hold up or crash the
server. Each function here waits for that process, and so belongs in a thread.
"""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import IO

from onyx.model import File
from onyx.util.units import MIB
from onyx.workspace.libgit_process import answer_to
from onyx.workspace.spool import Spool
from onyx.workspace.tree import HostLink

Files = Mapping[str, File]

_SECONDS, _SLOWEST = 60, 2 * MIB  # A second.
_REGULAR, _LINK = 0o100000, 0o120000


def make_patch(
    old: Files, new: Files, if_moved: Files, top: Path, spool: Spool
) -> tuple[File, dict[str, str]]:
    """The patch, and for each file of `if_moved` that it has, the deleted one that it came from."""
    with _answer("patch", [old, new, if_moved], str(top)) as (answer, _):
        moved, size = json.loads(answer.readline()), os.fstat(answer.fileno()).st_size
        return spool.store(iter(lambda: answer.read(MIB), b""), size - answer.tell()), moved


def merge(
    base: Files, ours: Files, theirs: Files, *, theirs_win: bool = False
) -> tuple[dict[str, File], list[str]]:
    """The merged files, and the paths that are in conflict."""
    with _answer("theirs" if theirs_win else "merge", [base, ours, theirs]) as (answer, given):
        entries, conflicts = json.load(answer)

    def file(mode: int, content: int | str) -> File:
        found = given[content] if isinstance(content, int) else File(content.encode("latin-1"))
        return found if mode == _LINK else replace(found, mode=mode - _REGULAR)

    return {path: file(*entry) for path, entry in entries.items()}, conflicts


@contextmanager
def _answer(job: str, trees: list[Files], top: str = "") -> Iterator[tuple[IO[bytes], list[File]]]:
    """Runs the worker. Gives its output, and the files in the order that it numbers them."""
    distinct = {_key(file): file for tree in trees for file in tree.values()}
    numbers = {key: number for number, key in enumerate(distinct)}
    listings = [{p: (_mode(f), numbers[_key(f)]) for p, f in tree.items()} for tree in trees]
    blobs = [_as_blob(file) for file in distinct.values()]
    sizes = [blob.size for blob in blobs]
    head = json.dumps([job, top, sizes, listings]).encode() + b"\n"
    question = chain([head], *(blob.blocks() for blob in blobs))
    with answer_to(question, _SECONDS + sum(sizes) / _SLOWEST) as answer:
        yield answer, list(distinct.values())


def _key(file: File) -> tuple[str, str]:
    return file.kind, _as_blob(file).digest


def _mode(file: File) -> int:
    return _LINK if file.kind == "link" else _REGULAR + (0o755 if file.executable else 0o644)


def _as_blob(file: File) -> File:
    """What git keeps of it. For a link, that is its target as the host has it."""
    if file.kind != "link":
        return file
    target = file.on_host if isinstance(file, HostLink) else file.link
    return File(target.encode(errors="surrogateescape"))
