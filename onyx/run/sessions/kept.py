"""One session on disk. A save adds contents, and then swaps the manifest that names them."""

import errno
import os
from collections import defaultdict
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

from onyx.model import File, OnyxError
from onyx.run.resolve.earlier import Settled
from onyx.run.sessions.contents import Contents, private
from onyx.run.sessions.manifest import BLOCK, Entry, Manifest, name_for
from onyx.run.sessions.restore import MOST_NAMED, Found, restore
from onyx.run.sessions.store import MANIFEST, Store
from onyx.util.units import MIB, show_size, smallest_first
from onyx.util.words import cause_of, short_list
from onyx.workspace.in_sandbox import batched
from onyx.workspace.snapshot import Snapshot

_OFFERS_BYTES = 8 * MIB


class Kept:
    """Its methods belong in a thread. They never fail: they say what is not kept, or not back."""

    def __init__(self, store: Store, caller: str | None, name: str) -> None:
        self._store, self._key = store, (caller, name)
        self._folder: Path | None = None
        self._stored = Manifest()
        self._saved_files: object = None
        """Those of the latest snapshot that was kept whole."""

    def load(self) -> Found:
        self._forget()
        try:
            if not (held := self._store.claim(*self._key)):
                return Found(is_taken=self._store.is_taken(*self._key))
            self._stored, found = restore(held)
        except (OSError, OnyxError, ValueError, RecursionError) as error:
            cause = cause_of(error) if isinstance(error, OSError) else "it is damaged"
            account = f"None of its files is back: the kept copy cannot be read ({cause})."
            return Found(account=account)
        self._folder = held.folder
        return found

    def save(self, snapshot: Snapshot, settled: Settled) -> list[str]:
        """Returns warnings of what is not kept. What had no room is tried again at each call."""
        if snapshot.own is self._saved_files and self._renew(settled):
            return []
        if self._folder and not os.path.exists(self._folder):  # noqa: PTH110  # It was pruned.
            self._forget()
        wanted, files = _manifest(snapshot)
        wanted = wanted.with_settled(settled).but_for(snapshot.unseen, self._stored)
        causes = {}
        try:
            if self._folder or wanted.is_worth_keeping:
                causes = self._write(wanted, files)
        except OSError as error:
            causes = dict.fromkeys(wanted.differences(self._stored), cause_of(error))
            if wanted.packages != self._stored.packages:
                causes["the list of packages"] = cause_of(error)
        self._saved_files = None if causes else snapshot.own
        unseen = dict.fromkeys(snapshot.unseen, "unreadable, sparse or too deep")
        return _warnings(causes | unseen)

    def _renew(self, settled: Settled) -> bool:
        """Records a use, if all else is on disk as it should be."""
        now, stored = self._stored.with_settled(settled), self._stored
        if not self._folder:
            return not now.is_worth_keeping
        if (now.packages, now.versions) != (stored.packages, stored.versions):
            return False
        try:
            os.utime(self._folder / MANIFEST)
        except OSError:
            return False
        return True

    def _write(self, wanted: Manifest, files: dict[str, File]) -> dict[str, str]:
        """Keeps as much as there is room for. Returns why each other path is not kept."""
        if wanted == self._stored and self._folder and self._renew(wanted.settled):
            return {}
        folder = self._folder = self._folder or self._store.create(*self._key)
        contents, held, needed = Contents(folder), self._stored.sizes, wanted.sizes
        text = wanted.encode()
        overhead = len(text) + 4 * BLOCK
        missing = smallest_first({name: files[name] for name in needed.keys() - held.keys()})
        # If all fits, what it replaces can be counted as gone.
        staying = sum(size for name, size in held.items() if name in needed)
        if sum(needed.values()) + overhead > self._store.settings.store:
            staying = sum(held.values())
        failed = self._without_room(missing, staying + overhead, contents.free - overhead)
        fitting = {name: file for name, file in missing.items() if name not in failed}
        self._store.reserve(folder, staying + overhead + sum(needed[name] for name in fitting))
        try:
            causes = _by_path(failed | contents.add(batched(fitting)), wanted, self._stored)
            if causes:
                unsaved = [*wanted.unsaved, *causes]
                wanted = replace(wanted.but_for(causes, self._stored), unsaved=unsaved)
                text = wanted.encode()
            _replace(folder / MANIFEST, text)
            self._stored = wanted
        finally:
            sizes = self._stored.sizes
            contents.remove((held.keys() | missing.keys()) - sizes.keys())
            self._store.note_size(folder, sum(sizes.values()) + overhead)
        return causes

    def _without_room(self, files: dict[str, File], taken: int, free: int) -> dict[str, str]:
        """Why each that is not to be written is not. Raises if not even the manifest is."""
        limit, causes, size = self._store.settings.store, {}, 0
        too_large = f"over {show_size(limit)}, the `store` under [sessions]"
        if taken > limit:
            raise OSError(errno.EFBIG, too_large)
        for name, file in files.items():
            size += file.size + BLOCK
            if taken + size > limit:
                causes[name] = too_large
            elif size > free:
                causes[name] = "the host's disk is full"
        return causes

    def _forget(self) -> None:
        self._folder, self._stored, self._saved_files = None, Manifest(), None


def _manifest(snapshot: Snapshot) -> tuple[Manifest, dict[str, File]]:
    """Its manifest, and its contents by their names on disk."""
    files = dict[str, File]()

    def entry(path: str, file: File) -> Entry:
        files.setdefault(name_for(path, made := Entry.of(file)), file)
        return made

    offered, room = {}, _OFFERS_BYTES
    for path, versions in snapshot.history.offered.items():
        if versions and (size := sum(each.size for each in versions if each)) <= room:
            offered[path] = [entry(path, each) if each else None for each in versions]
            room -= size
    manifest = Manifest(
        own={path: entry(path, file) for path, file in snapshot.own.items()},
        base={path: entry(path, file) for path, file in snapshot.base.items()},
        origins=deepcopy(snapshot.origins),
        offered=offered,
        moved=dict(snapshot.history.moved),
        unsaved=sorted(snapshot.unseen),
    )
    return manifest, files


def _by_path(failed: dict[str, str], wanted: Manifest, stored: Manifest) -> dict[str, str]:
    """Deletions wait too, since a file that seems deleted may have moved to one that failed."""
    if not failed:
        return {}
    causes = dict.fromkeys(stored.own.keys() - wanted.own.keys(), next(iter(failed.values())))
    named = ((path, name_for(path, entry)) for path, entry in wanted.with_content())
    return causes | {path: failed[name] for path, name in named if name in failed}


def _replace(path: Path, content: bytes) -> None:
    new = path.with_suffix(".new")
    with open(new, "wb", opener=private) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    new.replace(path)


def _warnings(causes: dict[str, str]) -> list[str]:
    by_cause = defaultdict[str, list[str]](list)
    for path in sorted(causes):
        by_cause[causes[path]].append(path)
    return [
        f"These changes will not outlast the sandbox ({cause}): {short_list(paths, MOST_NAMED)}."
        for cause, paths in by_cause.items()
    ]
