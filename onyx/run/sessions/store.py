"""The folder in which sessions are kept: which server has each, and which make room.

docs/sessions.md has its layout, which is a stored format.
"""

import hashlib
import json
import shutil
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from onyx.config.load import state_dir
from onyx.config.schema import SessionSettings
from onyx.util.units import MIB

if TYPE_CHECKING:
    from filelock import BaseFileLock

FORMAT, MANIFEST = 1, "manifest.json"

_DAY, _LOCK_SECONDS = 24 * 3600, 10
_LEAST = MIB // 4  # What each session counts as, so that their number is bounded too.


class Held(NamedTuple):
    used_at: float
    size: int
    folder: Path


class Store:
    """Every method reads the disk, and so belongs in a thread. Any may raise `OSError`."""

    def __init__(self, settings: SessionSettings, *, is_private: bool = False) -> None:
        """No other process gets the sessions of a private one, and they go when it closes."""
        self.root, self.settings = state_dir() / "sessions" / str(FORMAT), settings
        self._id, self._is_private = uuid.uuid4().hex[:12], is_private
        self._prefix = f"private-{self._id}-" if is_private else "session-"
        self._presence: BaseFileLock | None = None
        self._is_closed = False

    def claim(self, caller: str | None, name: str) -> Held | None:
        """The latest session of this name that no other running server has. It is now ours."""
        if not any(self.root.glob(pattern := f"{self._key(caller, name)}*")):
            return None
        with self._locked():
            for held in reversed(self._held(pattern)):
                is_saved = (held.folder / MANIFEST).exists() or (held.folder / "files").exists()
                if is_saved and not (self._has_expired(held) or self._is_anothers(held.folder)):
                    self._own(held.folder)
                    return held
        return None

    def is_taken(self, caller: str | None, name: str) -> bool:
        """Whether another running server has a session of this name."""
        if not (folders := list(self.root.glob(f"{self._key(caller, name)}*"))):
            return False
        with self._locked():
            return any(map(self._is_anothers, folders))

    def create(self, caller: str | None, name: str) -> Path:
        with self._locked():
            folder = Path(tempfile.mkdtemp(prefix=self._key(caller, name), dir=self.root))
            self._own(folder)
        return folder

    def reserve(self, folder: Path, size: int) -> None:
        """Removes the oldest sessions until this one can have that size."""
        with self._locked():
            others = [each for each in self.sessions() if each.folder != folder]
            self._remove_oldest(others, self.settings.store - max(size, _LEAST))
            self.note_size(folder, size)

    def note_size(self, folder: Path, size: int) -> None:
        with suppress(OSError):  # Without it, the size is measured.
            (folder / "size").touch(0o600)
            (folder / "size").write_text(str(size), "ascii")

    def sessions(self) -> list[Held]:
        """The oldest first."""
        return self._held(f"{self._prefix}*")

    def prune(self, *, everything: bool = False) -> list[Held]:
        """Removes what has expired or does not fit, and what killed libraries have left."""
        if not self.root.is_dir():
            return []
        with self._locked():
            private = self._held("private-*")
            left = [
                each for each in private if not self._is_running(each.folder.name.split("-")[1])
            ]
            self._remove_oldest(left, 0)
            for presence in self.root.glob("servers/*"):
                if not self._is_running(presence.name):
                    presence.unlink(missing_ok=True)
            return left + self._remove_oldest(
                self.sessions(), 0 if everything else self.settings.store
            )

    def tidy(self) -> None:
        """As `prune`, for a server that is starting. One that keeps nothing touches nothing."""
        with suppress(OSError):
            if self.settings.keep:
                self.prune()

    def check(self) -> None:
        """Raises if no session could be written."""
        with self._locked(), tempfile.TemporaryFile(dir=self.root) as file:
            file.write(b"test")

    def close(self) -> None:
        self._is_closed = True
        if self._presence:
            with suppress(OSError):
                self._remove_oldest(self.sessions() if self._is_private else [], 0)
                self._presence.release()
                Path(self._presence.lock_file).unlink()

    def _key(self, caller: str | None, name: str) -> str:
        digest = hashlib.sha256(json.dumps([caller, name]).encode()).hexdigest()
        return f"{self._prefix}{digest[:32]}-"

    def _held(self, pattern: str) -> list[Held]:
        found = []
        for folder in self.root.glob(pattern):
            with suppress(OSError):  # It has just been removed.
                dated = folder / MANIFEST if (folder / MANIFEST).exists() else folder
                found.append(Held(dated.stat().st_mtime, max(_size(folder), _LEAST), folder))
        return sorted(found)

    def _has_expired(self, held: Held) -> bool:
        return time.time() - held.used_at > self.settings.keep * _DAY

    def _remove_oldest(self, sessions: list[Held], room: int) -> list[Held]:
        total, removed = sum(each.size for each in sessions), []
        for held in sessions:
            if total > room or self._has_expired(held):
                with suppress(OSError):  # First, so that no part of a session is left to be found.
                    (held.folder / MANIFEST).unlink()
                shutil.rmtree(held.folder, ignore_errors=True)
                total -= held.size
                removed.append(held)
        return removed

    def _own(self, folder: Path) -> None:
        """A folder is a server's for as long as that holds the lock on its file in servers/."""
        if not (self.root / "servers" / self._id).exists():  # The user may have cleared the store.
            (self.root / "servers").mkdir(0o700, exist_ok=True)
            presence = _lock(self.root / "servers" / self._id)
            presence.acquire()
            self._presence = presence
        for earlier in folder.glob("owner-*"):
            earlier.unlink()
        (folder / f"owner-{self._id}").touch(0o600)

    def _is_anothers(self, folder: Path) -> bool:
        owners = {each.name.removeprefix("owner-") for each in folder.glob("owner-*")}
        return any(map(self._is_running, owners - {self._id}))

    def _is_running(self, server: str) -> bool:
        if not (presence := self.root / "servers" / server).exists():
            return False
        try:
            with _lock(presence).acquire(blocking=False):
                return False
        except TimeoutError:
            return True

    @contextmanager
    def _locked(self) -> Iterator[None]:
        if self._is_closed:
            raise OSError("Onyx has been closed")
        self.root.parent.mkdir(0o700, parents=True, exist_ok=True)
        self.root.mkdir(0o700, exist_ok=True)
        with _lock(self.root / "lock"):
            yield


def _lock(path: Path) -> "BaseFileLock":
    from filelock import FileLock  # Slow to import, and most calls have no session.

    return FileLock(path, timeout=_LOCK_SECONDS, mode=0o600, thread_local=False)


def _size(folder: Path) -> int:
    try:
        return int((folder / "size").read_text("ascii"))
    except (OSError, ValueError):
        return sum(each.stat().st_size for each in folder.rglob("*"))
