"""The user's own files and folders, which a call names by their paths. None is held in memory."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import BinaryIO

from onyx.config.schema import Limits
from onyx.languages.leftovers import Leftovers
from onyx.model import FOLDER, BadRequest, File, StoredFile
from onyx.util.units import KIB, MIB, show_size
from onyx.workspace.roots import locate_file
from onyx.workspace.spool import Spool
from onyx.workspace.tree import UNCOPYABLE, Tree, mode_for_copy, open_carefully
from onyx.workspace.withheld import (
    SECRET,
    holds_private_key,
    holds_settings_only,
    is_tool_settings,
    reason_by_name,
)


@dataclass(frozen=True, kw_only=True)
class HostFile(StoredFile):
    """A file that has been checked, and is read again as it is sent."""

    path: Path
    shown: str = ""
    """What the caller knows it as, if not by its path."""

    def blocks(self) -> Iterator[bytes]:
        checksum = hashlib.md5(usedforsecurity=False)
        with suppress(OSError), open_carefully(self.path) as file:
            for block in _blocks(file, self.length):
                checksum.update(block)
                yield block
        if checksum.hexdigest() != self.md5:
            raise BadRequest(
                f"{self.shown or self.path} changed while it was being copied. Call again."
            )


class _HoldsKey(Exception):
    """The file holds a private key."""


@dataclass
class HostFiles:
    files: dict[str, File] = field(default_factory=dict)
    """By their paths in the workspace."""
    warnings: list[str] = field(default_factory=list)


def find_host_files(
    paths: Mapping[str, str], roots: Sequence[Path], limits: Limits, leftovers: Leftovers
) -> HostFiles:
    """Finds and checks what is to be copied to each name. It reads, so it belongs in a thread."""
    places = {name: locate_file(path, roots, leftovers) for name, path in paths.items()}
    reason = partial(reason_by_name, leftovers)
    trees = {name: Tree(place, reason) for name, place in places.items() if place.is_dir()}
    singles = {name: place for name, place in places.items() if name not in trees}
    found = HostFiles()
    try:
        sizes = [place.stat().st_size for place in singles.values()]
        check_room([*sizes, *(n for tree in trees.values() for n in tree.sizes.values())], limits)
        for name, tree in trees.items():
            found.files |= _folder(name, tree)
            found.warnings += tree.warnings(f"the copy of {tree.root}")
        for name, place in singles.items():
            found.files[place.name if name == "." else name] = _read(place)
    except _HoldsKey as error:
        raise BadRequest(f"{error} holds a private key, so it is withheld.") from None
    except OSError as error:
        raise BadRequest(f"{error.filename} cannot be read: {error.strerror}.") from None
    return found


def check_room(sizes: list[int], limits: Limits) -> None:
    # The workspace is in memory.
    room, setting = min((limits.disk, "disk"), (limits.memory, "memory"))
    if sum(sizes) > room:
        raise BadRequest(
            f"The paths in `files` hold {show_size(sum(sizes))}, and the workspace has room for "
            f"{show_size(room)}. The operator raises `{setting}` under [limits] in images.toml."
        )
    if len(sizes) > limits.project_files:
        raise BadRequest(
            f"The paths in `files` hold {len(sizes):,} files, and the limit is "
            f"{limits.project_files:,}. Name a subfolder, or have the operator raise "
            "`project_files` under [limits] in images.toml."
        )


def checked(tree: Tree, path: str, spool: Spool | None = None) -> File | None:
    """The file as it is now. One that has to be withheld is noted in the tree instead."""
    try:
        file = _read(tree.root / path, spool)
        if not is_tool_settings(path) or holds_settings_only(file.read()):
            return file
        tree.withheld[SECRET].append(path)
    except _HoldsKey:
        tree.withheld[SECRET].append(path)
    except OSError:
        tree.withheld[UNCOPYABLE].append(path)
    return None


def _folder(name: str, tree: Tree) -> dict[str, File]:
    """The folder's copy under this name."""
    files = tree.skeleton | {path: file for path in tree.sizes if (file := checked(tree, path))}
    if name == ".":
        return files
    return {f"{name}/": FOLDER} | {f"{name}/{path}": file for path, file in files.items()}


def as_it_is(path: Path, shown: str) -> File:
    """A file that its owner has handed over, so that nothing in it is withheld."""
    with path.open("rb") as file:
        mode = 0o755 if file.peek(2).startswith(b"#!") else 0o644
        checksum = hashlib.file_digest(file, partial(hashlib.md5, usedforsecurity=False))
        return HostFile(
            mode=mode, path=path, shown=shown, length=file.tell(), md5=checksum.hexdigest()
        )


def _read(path: Path, spool: Spool | None = None) -> File:
    """The file as it is now. In a spool it stays so, whatever the user does to it."""
    with open_carefully(path) as file:
        mode, size = mode_for_copy(file), os.fstat(file.fileno()).st_size
        blocks = _without_keys(_blocks(file, size), path)
        if spool:
            return spool.store(blocks, size, mode)
        checksum, length = hashlib.md5(usedforsecurity=False), 0
        for block in blocks:
            checksum.update(block)
            length += len(block)
    return HostFile(mode=mode, path=path, length=length, md5=checksum.hexdigest())


def _without_keys(blocks: Iterator[bytes], path: Path) -> Iterator[bytes]:
    seam = b""
    for block in blocks:
        if holds_private_key(seam + block):
            raise _HoldsKey(path)
        seam = block[-KIB:]
        yield block


def _blocks(file: BinaryIO, most: int) -> Iterator[bytes]:
    while most and (block := file.read(min(most, MIB))):
        most -= len(block)
        yield block
