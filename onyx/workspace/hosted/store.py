"""Where a hosted server keeps each caller's files.

docs/hosting.md has its layout, which is a stored format. A name is only ever text: on disk a file
is called by its name's digest. Every method reads the disk, and may raise `OSError`.
"""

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
_RECOUNT_SECONDS = 1
# An upload that stalls is dropped before either, so such a part was left by a server that died.
_COUNTED_SECONDS, _ABANDONED_SECONDS = 40, 600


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
        return self._remembered(_digest(caller))

    def called(self, name: str) -> "CallerFolder":
        return self._folders.get(name) or CallerFolder(self.root / name, self.settings)

    def tidy(self) -> None:
        for folder in filter(Path.is_dir, self.root.iterdir()):
            self._remembered(folder.name).recount()

    def _remembered(self, name: str) -> "CallerFolder":
        return self._folders.setdefault(name, self.called(name))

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
    """It keeps a running count for the quota, since looking at every file can take long."""

    def __init__(self, path: Path, settings: HttpSettings) -> None:
        self.path, self._settings = path, settings
        self._counting, self._recounting = threading.Lock(), threading.Lock()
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
        self.check_room(0, files=1)
        self.label(name)
        (path := self.place_of(name)).touch(0o600, exist_ok=False)
        self.count(0, files=1)
        return path

    def delete(self, name: str) -> None:
        self.remove(path := self.place_of(name))
        path.with_suffix(".name").unlink(missing_ok=True)

    def remove(self, path: Path) -> None:
        with suppress(FileNotFoundError):
            size = path.stat().st_size
            path.unlink()
            self.count(-size, files=-1)

    def count(self, size: int, files: int = 0) -> None:
        with self._counting:
            self._bytes, self._files = self._bytes + size, self._files + files

    def check_room(self, size: int, files: int = 0) -> None:
        """Raises unless the quota has room for that much more."""
        if size > self._settings.quota:
            raise OverQuota(f"it is over your whole quota of {show_size(self._settings.quota)}")
        if self._bytes + size > self._settings.quota:
            raise OverQuota(
                f"your files would be over {show_size(self._settings.quota)}; delete some"
            )
        if files > 0 and self._files + files > MOST_FILES:
            raise OverQuota(f"you would have more than {MOST_FILES:,} files; delete some")

    def recount(self) -> None:
        """Removes what has expired, and takes in what other replicas have done. It may be slow."""
        with self._recounting:
            if time.monotonic() - self._counted_at > _RECOUNT_SECONDS:
                size, files, sizes = self._bytes, self._files, self._tidy()
                self.count(sum(sizes) - size, len(sizes) - files)
                self._counted_at = time.monotonic()

    def _tidy(self) -> list[int]:
        """Gives the sizes of the files that count."""
        sizes = []
        for path in self.path.glob("*"):
            with suppress(FileNotFoundError):
                status, is_label = path.stat(), path.suffix == ".name"
                longest = _ABANDONED_SECONDS if path.suffix else self._settings.lifetime
                if _age(status) > longest and not (is_label and path.with_suffix("").exists()):
                    path.unlink()
                elif not (is_label or (path.suffix and _age(status) > _COUNTED_SECONDS)):
                    sizes.append(status.st_size)
        return sizes

    def place_of(self, name: str) -> Path:
        return self.path / _digest(normalize("NFC", name))

    def label(self, name: str) -> None:
        """Writes the name beside the file's place, for the list."""
        self.path.mkdir(mode=0o700, exist_ok=True)
        _write_whole(self.place_of(name).with_suffix(".name"), normalize("NFC", name).encode())


class Draft:
    """An upload on its way, which no caller sees until it is committed.

    The file that it will replace does not count against it.
    """

    def __init__(self, folder: CallerFolder, name: str, declared: int) -> None:
        self._folder, self._name = folder, normalize("NFC", name)
        folder.recount()
        self._check_room(declared, files=1)
        folder.path.mkdir(mode=0o700, exist_ok=True)
        self._path = _new_part(folder.path)
        folder.count(0, files=1)

    def write(self, data: bytes) -> None:
        self._folder.recount()
        self._check_room(len(data))
        with self._path.open("r+b") as file:
            file.seek(0, os.SEEK_END)
            self._folder.count(file.write(data))

    def commit(self) -> Entry:
        _sync(self._path)
        self._folder.label(self._name)
        status, old = self._path.stat(), self._folder.find(self._name)
        path = self._path.replace(self._folder.place_of(self._name))
        if old:
            self._folder.count(-old.size, files=-1)
        return Entry(status.st_mtime_ns, status.st_size, self._name, path)

    def discard(self) -> None:
        self._folder.remove(self._path)

    def _check_room(self, size: int, files: int = 0) -> None:
        old = self._folder.find(self._name)
        self._folder.check_room(size - (old.size if old else 0), files - bool(old))


class OverQuota(OSError):
    """The caller's own limit is reached, as opposed to the disk's."""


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
