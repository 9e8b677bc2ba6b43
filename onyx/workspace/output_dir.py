"""Finds a run's files a place in the output directory, under names that the host allows."""

import re
import secrets
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

# What would mean a folder, a drive, a stream or a device on some host.
_DEVICES = r"con|conin\$|conout\$|prn|aux|nul|com[\d¹²³]|lpt[\d¹²³]"
_UNSAFE = re.compile(
    rf'[\\:*?"<>|\x00-\x1f]|[. ]$|^(?=({_DEVICES}) *(\.|$))|^(?=(\.git|git~1)$)', re.IGNORECASE
)
_SHORT_NAME = 40


class OutputFolder:
    """The folder of one run or one session. It is made when there is something to save."""

    def __init__(self) -> None:
        self._path: Path | None = None

    def places_for(self, names: Iterable[str], root: Path) -> dict[str, Path]:
        """Makes a new, empty file in it for each name that can have one."""
        if not (self._path and self._path.is_dir()):
            root.mkdir(parents=True, exist_ok=True)
            self._path = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=root))
        return {name: place for name in names if (place := create_in(self._path, name))}


def create_in(folder: Path, name: str) -> Path | None:
    """Makes a new, empty file in the folder, as near to this relative path as the host allows.

    A path that is too long, or whose folder's name a file has taken, gives way to a short name.
    """
    parts = name.split("/")
    for path in parts, [parts[-1][-_SHORT_NAME:]]:
        with suppress(OSError, ValueError):
            return _create_numbered(folder.joinpath(*(_UNSAFE.sub("_", part) for part in path)))
    return None


def _create_numbered(wanted: Path) -> Path:
    """Creates the file, with a number if the name is taken, as by an earlier result."""
    wanted.parent.mkdir(parents=True, exist_ok=True)
    # Trying every number for each of many such names would take quadratic time.
    numbers = chain(range(2, 100), count(secrets.randbelow(10**9)))
    numbered = (wanted.with_name(f"{wanted.stem} ({n}){wanted.suffix}") for n in numbers)
    free = next(path for path in chain([wanted], numbered) if not path.exists())
    free.touch(exist_ok=False)
    return free
