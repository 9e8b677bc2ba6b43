"""Saves a run's files among its remote caller's, where each has a link."""

import secrets
import shutil
import time
from contextlib import suppress
from itertools import count
from pathlib import Path, PurePosixPath

from onyx.model import relative_path
from onyx.workspace.hosted import HostedFiles
from onyx.workspace.hosted.store import OverQuota
from onyx.workspace.output_dir import SHORT_NAME, STAMP, OutputFolder, Where

_NOT_IN_A_NAME = dict.fromkeys([*range(32), ord("\\")], "_")


class HostedFolder(OutputFolder):
    """The files of one run, whose names all start with its time."""

    label, gives_links = "the user's files", True

    def __init__(self, files: HostedFiles) -> None:
        self._files, self._names = files, dict[Path, str]()
        self._stamp = time.strftime(STAMP) + secrets.token_hex(4)

    def create(self, name: str) -> Path:
        """A name that is taken gets a number, and one that is too long gives way to a short one."""
        wanted = PurePosixPath(name.translate(_NOT_IN_A_NAME))
        with suppress(ValueError):
            return self._create_numbered(wanted)
        return self._create_numbered(PurePosixPath(wanted.name[-SHORT_NAME:]))

    def recount(self) -> None:
        with suppress(OSError):  # Saving will fail too, and say why.
            self._files.folder.recount()

    def make_room(self, size: int, *, is_spare: bool) -> None:
        reserve = self._files.store.settings.quota // 2 if is_spare else 0
        try:
            self._files.folder.check_room(size + reserve)
        except OverQuota as error:
            raise OverQuota("it would fill over half of the quota") if is_spare else error from None
        self._files.folder.count(size)

    def remove(self, path: Path) -> None:
        self._files.folder.delete(self._names[path])

    def where(self, path: Path) -> Where:
        if not (entry := self._files.folder.find(self._names[path])):
            raise FileNotFoundError(path)
        return Where(url=self._files.link_to(entry))

    def _create_numbered(self, wanted: PurePosixPath) -> Path:
        for number in count(1):
            free = wanted.with_stem(f"{wanted.stem} ({number})") if number > 1 else wanted
            name = relative_path(f"{self._stamp}/{free}")
            with suppress(FileExistsError):
                self._names[path := self._files.folder.create(name)] = name
                break
        return path


class LinkedFolder(OutputFolder):
    """A folder in the output directory, of whose files the caller also gets copies."""

    gives_links = True

    def __init__(self, folder: OutputFolder, files: HostedFiles) -> None:
        self._folder, self._own = folder, HostedFolder(files)
        self._names, self._copies = dict[Path, str](), dict[Path, Path]()

    def create(self, name: str) -> Path:
        self._names[path := self._folder.create(name)] = name
        return path

    def recount(self) -> None:
        self._own.recount()

    def where(self, path: Path) -> Where:
        where = self._folder.where(path)
        try:
            if path not in self._copies:
                self._copies[path] = self._own.create(self._names[path])
                self._own.make_room(path.stat().st_size, is_spare=False)
                shutil.copyfile(path, self._copies[path])
            return where._replace(url=self._own.where(self._copies[path]).url)
        except OSError:  # The file itself is saved.
            if copy := self._copies.pop(path, None):
                self._own.remove(copy)
            return where
