"""Reads a kept session, and says what is back."""

from copy import deepcopy
from dataclasses import dataclass, field
from datetime import datetime

from onyx.model import File
from onyx.run.resolve.earlier import Settled
from onyx.run.sessions.contents import Contents
from onyx.run.sessions.manifest import Entry, Manifest
from onyx.run.sessions.store import MANIFEST, Held
from onyx.util.units import show_size
from onyx.util.words import short_list
from onyx.workspace.history import History
from onyx.workspace.snapshot import Snapshot
from onyx.workspace.tree import folders_holding

MOST_NAMED = 30


@dataclass(frozen=True)
class Found:
    snapshot: Snapshot | None = None
    settled: Settled = field(default_factory=Settled)
    account: str = ""
    """What is back and from when, and what is not."""
    is_taken: bool = False
    """Whether nothing is back because another server has the session."""


def restore(held: Held) -> tuple[Manifest, Found]:
    """Checks every file. The manifest that it returns has only those that are whole."""
    manifest, contents = (
        Manifest.parse((held.folder / MANIFEST).read_bytes()),
        Contents(held.folder),
    )
    damaged = {path for path, each in manifest.with_content() if not contents.is_whole(path, each)}
    # A file whose deletion could not be kept may be in the place of a folder.
    folders = folders_holding(manifest.own).union(manifest.own)
    damaged |= {path for path in manifest.own if f"{path}/" in folders}
    whole = manifest.but_for(damaged, Manifest())
    contents.keep_only(manifest.sizes)
    account = _account(whole, held.used_at, damaged)
    return whole, Found(_snapshot(whole, contents), manifest.settled, account)


def _snapshot(manifest: Manifest, contents: Contents) -> Snapshot:
    def in_memory(path: str, entry: Entry) -> File:
        """An offer is wanted for longer than it is sure to be on disk."""
        file = contents.file(path, entry)
        return File(file.read(), file.mode, file.kind, file.link)

    history = History()
    history.moved = dict(manifest.moved)
    for path, versions in manifest.offered.items():
        history.offered[path] = [in_memory(path, each) if each else None for each in versions]
    own = {path: contents.file(path, entry) for path, entry in manifest.own.items()}
    base = {path: contents.file(path, entry) for path, entry in manifest.base.items()}
    return Snapshot(own, base, origins=deepcopy(manifest.origins), history=history)


def _account(manifest: Manifest, used_at: float, damaged: set[str]) -> str:
    what = []
    if tops := sorted({"".join(path.partition("/")[:2]) for path in manifest.own}):
        size = show_size(sum(entry.size for entry in manifest.own.values()))
        what.append(f"{short_list(tops)} ({size} in all)")
    if manifest.project:
        what.append(f"its edits to {manifest.project}")
    if specs := [spec for each in manifest.packages.values() for spec in each.needs.specs.values()]:
        what.append(f"the packages [{short_list(specs)}]")
    when = datetime.fromtimestamp(used_at).astimezone().strftime("%Y-%m-%d %H:%M %z")
    said = [f"Its files are back as they were at {when}: {'; '.join(what) or 'it had none'}."]
    exceptions = {
        "Not back, since the kept copy is damaged": damaged,
        "The last changes to these had not been kept": set(manifest.unsaved),
    }
    for words, paths in exceptions.items():
        said += [f"{words}: {short_list(sorted(paths), MOST_NAMED)}."] if paths else []
    return " ".join(said)
