"""Walks the user's folders for names alone. Unlike a copy, it may stop half way."""

import os
import time
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from onyx.languages.leftovers import Leftovers
from onyx.workspace.withheld import reason_by_name


class Browser:
    """Yields each file and folder, the top first, and follows no link.

    It passes over what is hidden, and the folders that are withheld by name or are to be avoided.
    """

    def __init__(
        self,
        folders: Sequence[Path],
        avoided: Collection[Path],
        leftovers: Leftovers,
        seconds: float,
    ) -> None:
        self._folders, self._leftovers = deque(map(str, folders)), leftovers
        self._seen = {*self._folders, *map(str, avoided)}
        self._until = time.monotonic() + seconds
        self.is_cut = False
        """Whether its time ran out."""

    def __iter__(self) -> Iterator[os.DirEntry[str]]:
        while self._folders:
            with suppress(OSError), os.scandir(self._folders.popleft()) as entries:
                for entry in entries:
                    if time.monotonic() > self._until:
                        self.is_cut = True
                        return
                    if entry.name.startswith((".", "~$")):
                        continue
                    if entry.is_file(follow_symlinks=False):
                        yield entry
                    elif entry.is_dir(follow_symlinks=False) and self._may_enter(entry):
                        self._folders.append(entry.path)
                        yield entry

    def _may_enter(self, folder: os.DirEntry[str]) -> bool:
        if folder.path in self._seen or reason_by_name(self._leftovers, f"{folder.name}/"):
            return False
        return os.name != "nt" or os.path.realpath(folder.path) == folder.path  # Not a junction.
