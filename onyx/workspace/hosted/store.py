"""Where a hosted server keeps each caller's files.

docs/hosting.md has its layout, which is a stored format. A name is only ever text: on disk a file
is called by its name's digest. Every method reads the disk, and may raise `OSError`.
"""

import errno
import hashlib
import os
import secrets
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from filelock import FileLock

from onyx.config.load import state_dir
from onyx.config.schema import HttpSettings
from onyx.model import ConfigError
from onyx.util.units import show_size

FORMAT = 1
MOST_FILES = 10_000
_KEY_BYTES = 32
_ABANDONED_SECONDS = 600  # An upload that stalls is dropped long before.
_RECOUNT_SECONDS = 1  # Another replica may have written meanwhile.


class Entry(NamedTuple):
    modified_ns: int
    size: int
    name: str
    path: Path


class Store:
    def __init__(self, settings: HttpSettings) -> None:
        self.root, self.settings = state_dir() / "files" / str(FORMAT), settings
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.key = self._signing_key()
        self._folders: dict[str, CallerFolder] = {}

    def of(self, caller: str) -> "CallerFolder":
        name = _digest(caller)
        return self._folders.setdefault(name, self.called(name))

    def called(self, name: str) -> "CallerFolder":
        return self._folders.get(name) or CallerFolder(self.root / name, self.settings)

    def tidy(self) -> None:
        for folder in filter(Path.is_dir, self.root.iterdir()):
            self.called(folder.name).tidy()

    def _signing_key(self) -> bytes:
        """It is made once, and kept with the files so that every server of theirs has it."""
        with FileLock(self.root / "lock"):
            if not (path := self.root / "key").exists():
                _write_whole(path, secrets.token_bytes(_KEY_BYTES))
                _sync(path)
        if len(key := path.read_bytes()) < _KEY_BYTES:
            raise ConfigError(f"{path} is too short for a key. Remove it, and Onyx makes another.")
        return key


class CallerFolder:
    def __init__(self, path: Path, settings: HttpSettings) -> None:
        self.path, self._settings = path, settings
        self._counting = threading.RLock()
        self._bytes = self._files = 0
        self._counted_at = -float("inf")

    def entries(self) -> list[Entry]:
        """Its files, the newest first."""
        found = []
        for label in self.path.glob("*.name"):
            with suppress(FileNotFoundError):
                if entry := self.find(label.read_text("utf-8", "replace")):
                    found.append(entry)
        return sorted(found, reverse=True)

    def find(self, name: str) -> Entry | None:
        try:
            status = (path := self.place_of(name)).stat()
        except FileNotFoundError:
            return None
        entry = Entry(status.st_mtime_ns, status.st_size, normalize("NFC", name), path)
        return None if _age(status) > self._settings.lifetime else entry

    def create(self, name: str) -> Path:
        """Makes a new, empty file. Raises `FileExistsError` if the name is taken."""
        self.make_room(0, files=1)
        self.label(name)
        (path := self.place_of(name)).touch(0o600, exist_ok=False)
        return path

    def delete(self, name: str) -> None:
        (path := self.place_of(name)).unlink(missing_ok=True)
        path.with_suffix(".name").unlink(missing_ok=True)

    def draft(self, replacing: Entry | None) -> "Draft":
        self.make_room(0, files=1, replacing=replacing)
        return Draft(self, replacing)

    def make_room(self, size: int, files: int = 0, replacing: Entry | None = None) -> None:
        """Counts what is about to be written against the quota, or raises if it does not fit."""
        with self._counting:
            self.check_room(size, replacing, files)
            self._bytes, self._files = self._bytes + size, self._files + files

    def check_room(self, size: int, replacing: Entry | None, files: int = 0) -> None:
        most_bytes = self._settings.quota + (replacing.size if replacing else 0)
        most_files = MOST_FILES + bool(replacing)
        with self._counting:
            is_full = self._bytes + size > most_bytes or self._files + files > most_files
            if is_full or time.monotonic() - self._counted_at > _RECOUNT_SECONDS:
                sizes = self.tidy()
                self._bytes, self._files = sum(sizes), len(sizes)
                self._counted_at = time.monotonic()
            if self._bytes + size > most_bytes:
                raise _over_quota(f"your files would be over {show_size(self._settings.quota)}")
            if files and self._files + files > most_files:
                raise _over_quota(f"you would have more than {MOST_FILES:,} files")

    def tidy(self) -> list[int]:
        """Removes what has expired or was left by a crash, and gives the sizes of the rest."""
        sizes = []
        for path in self.path.glob("*"):
            with suppress(FileNotFoundError):
                status, is_label = path.stat(), path.suffix == ".name"
                longest = _ABANDONED_SECONDS if path.suffix else self._settings.lifetime
                if _age(status) > longest and not (is_label and path.with_suffix("").exists()):
                    path.unlink()
                elif not is_label:
                    sizes.append(status.st_size)
        return sizes

    def place_of(self, name: str) -> Path:
        return self.path / _digest(normalize("NFC", name))

    def label(self, name: str) -> None:
        """Writes the name beside the file's place, for the list."""
        self.path.mkdir(mode=0o700, exist_ok=True)
        _write_whole(self.place_of(name).with_suffix(".name"), normalize("NFC", name).encode())


class Draft:
    """An upload on its way, which no caller sees until it is committed."""

    def __init__(self, folder: CallerFolder, replacing: Entry | None) -> None:
        self._folder, self._replacing = folder, replacing
        folder.path.mkdir(mode=0o700, exist_ok=True)
        self._path = _new_part(folder.path)

    def write(self, data: bytes) -> None:
        self._folder.make_room(len(data), replacing=self._replacing)
        with self._path.open("r+b") as file:
            file.seek(0, os.SEEK_END)
            file.write(data)

    def commit(self, name: str) -> Entry:
        _sync(self._path)
        self._folder.label(name)
        status = self._path.stat()
        path = self._path.replace(self._folder.place_of(name))
        return Entry(status.st_mtime_ns, status.st_size, normalize("NFC", name), path)

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)


class OverQuota(OSError):
    """The caller's own limit is reached, as opposed to the disk's."""


def _over_quota(why: str) -> OverQuota:
    return OverQuota(errno.ENOSPC, f"{why}, so delete some first")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def _age(status: os.stat_result) -> float:
    return time.time() - status.st_mtime


def _new_part(folder: Path) -> Path:
    (path := folder / f"{secrets.token_hex(16)}.part").touch(0o600)
    return path


def _write_whole(path: Path, content: bytes) -> None:
    part = _new_part(path.parent)
    try:
        part.write_bytes(content)
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())
