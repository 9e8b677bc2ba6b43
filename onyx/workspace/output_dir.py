"""Finds a run's files a place in the output directory, under names that the host allows."""

import re
import secrets
import tempfile
import time
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from onyx.util.words import cause_of

# What would mean a folder, a drive, a stream or a device on some host.
_DEVICES = r"con|conin\$|conout\$|prn|aux|nul|com[\d¹²³]|lpt[\d¹²³]"
_UNSAFE = re.compile(
    rf'[\\:*?"<>|\x00-\x1f]|[. ]$|^(?=({_DEVICES}) *(\.|$))|^(?=(\.git|git~1)$)', re.IGNORECASE
)
SHORT_NAME = 40
STAMP = "%Y%m%d-%H%M%S-"
_REMOVED = "its folder was removed meanwhile"


class Where(NamedTuple):
    """Where the user finds a saved file."""

    saved_to: str | None = None
    url: str | None = None

    def __str__(self) -> str:
        return f"<{self.url}>" if self.url else f"{self.saved_to}"


class OutputFolder:
    """The folder of one run or one session. It is made when there is something to save."""

    label, gives_links = "the output directory", False

    def __init__(self, root: Path) -> None:
        self._root = root
        self._path: Path | None = None

    def create(self, name: str) -> Path:
        """Makes a new, empty file in it. If the user has removed the folder, it gets another."""
        if not (self._path and self._path.is_dir()):
            self._root.mkdir(parents=True, exist_ok=True)
            stamp = time.strftime(STAMP)
            self._path = Path(tempfile.mkdtemp(prefix=stamp, dir=self._root))
        return create_in(self._path, name)

    def recount(self) -> None:
        """Finds out how much room it has, if that is limited. It belongs in a thread."""

    def make_room(self, size: int, *, is_spare: bool) -> None:
        """Raises `OSError` if that many more bytes are not allowed."""

    def remove(self, path: Path) -> None:
        path.unlink()

    def where(self, path: Path) -> Where:
        """Raises `FileNotFoundError` if the file has been removed."""
        path.lstat()
        return Where(str(path))


class SavedFile:
    """A file on its way into the folder. A failure is noted, since its source has to be read on."""

    def __init__(self, folder: OutputFolder, name: str, *, is_spare: bool = False) -> None:
        """One that `is_spare` is not to take the room of what a program has made."""
        self._folder, self._name, self._is_spare = folder, name, is_spare
        self.path: Path | None = None
        """Where it is, from its first write until any failure."""
        self.where = Where()
        """Set by `finish`."""
        self.size = 0
        self.failure = ""

    def write(self, data: bytes) -> None:
        if self.failure:
            return
        try:
            self.path = self.path or self._folder.create(self._name)
            self._folder.make_room(len(data), is_spare=self._is_spare)
            with self.path.open("r+b") as file:
                file.seek(self.size)
                self.size += file.write(data)
        except FileNotFoundError:
            self.give_up(_REMOVED)
        except OSError as error:
            self.give_up(cause_of(error))

    def finish(self) -> None:
        """Sees that it is still there, and notes where the user finds it."""
        try:
            self.where = self._folder.where(self.path) if self.path else Where()
        except OSError:
            self.give_up(_REMOVED)

    def give_up(self, why: str) -> None:
        """Removes what there is of it, which also makes room for the next."""
        if self.path:
            with suppress(OSError):
                self._folder.remove(self.path)
        self.path, self.where, self.failure = None, Where(), self.failure or why


def create_in(folder: Path, name: str) -> Path:
    """Makes a new, empty file in the folder, as near to this relative path as the host allows.

    A path that is too long, or whose folder's name a file has taken, gives way to a short name.
    """
    parts = name.split("/")
    with suppress(OSError, ValueError):
        return _create_numbered(folder.joinpath(*(_UNSAFE.sub("_", part) for part in parts)))
    return _create_numbered(folder / _UNSAFE.sub("_", parts[-1][-SHORT_NAME:]))


def _create_numbered(wanted: Path) -> Path:
    """Creates the file, with a number if the name is taken, as by an earlier result."""
    wanted.parent.mkdir(parents=True, exist_ok=True)
    # Trying every number for each of many such names would take quadratic time.
    numbers = chain(range(2, 100), count(secrets.randbelow(10**9)))
    numbered = (wanted.with_name(f"{wanted.stem} ({n}){wanted.suffix}") for n in numbers)
    free = next(path for path in chain([wanted], numbered) if not path.exists())
    free.touch(exist_ok=False)
    return free
