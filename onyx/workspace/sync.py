"""Brings a session's copy of a project up to date with the host."""

from collections.abc import Callable
from dataclasses import dataclass, field

from onyx.model import File, FileInfo
from onyx.sandbox.protocol import TMP
from onyx.util.background import in_thread
from onyx.util.units import MIB, within
from onyx.util.words import short_list
from onyx.workspace.project import Project
from onyx.workspace.temporary import ASIDE
from onyx.workspace.transfer import copy_to_memory
from onyx.workspace.tree import parent_of
from onyx.workspace.withheld import SECRET
from onyx.workspace.workspace import Workspace

_ASIDE = f"{TMP}/{ASIDE}"


@dataclass
class _Update:
    write: dict[str, File] = field(default_factory=dict)
    remove: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    """Paths that both sides have changed, and not in the same way."""


async def follow_host(workspace: Workspace, now: Project) -> list[str]:
    """Sends what has changed on the host, and warns of what that overrides or withholds.

    The host wins, since the user's tree is what gets tested and what the diff has to fit.
    """
    update = await in_thread(_compare, workspace, now)
    overridden = {
        path: workspace.known[path] for path in update.conflicts if path in workspace.known
    }
    kept = await copy_to_memory(workspace.sandbox, within(overridden, 32 * MIB))
    if kept:
        await workspace.sandbox.write({_ASIDE + path: File(text) for path, text in kept.items()})
    await workspace.remove(update.remove)
    await workspace.add(update.write)
    told = workspace.project.warnings if workspace.project else []
    workspace.project, news = (
        now,
        [each for each in now.warnings if each not in told and SECRET in each],
    )
    if not update.conflicts:
        return news
    return [
        *news,
        "Changed both on the host and in the session, and the host's version was kept: "
        f"{short_list(update.conflicts, 30)}." + f" The session's is in {_ASIDE}." * bool(kept),
    ]


async def session_edits(
    workspace: Workspace, now: Project | None, wanted: Callable[[str], object]
) -> dict[str, File | None]:
    """Reads the wanted files that the session alone has changed. None is a deletion."""
    before, after = (each.files if each else {} for each in (workspace.project, now))
    own = {
        path: workspace.known.get(path)
        for path in filter(wanted, sorted({*before, *workspace.known}))
        if _same(before.get(path), after.get(path))
        and not (is_copy(workspace.known.get(path), before.get(path)) or workspace.ignores(path))
    }
    present = {path: info for path, info in own.items() if info}
    read = await copy_to_memory(workspace.sandbox, within(present, 32 * MIB))
    return {path: File(read[path]) if path in read else None for path in own}


def is_copy(info: FileInfo | None, file: File | None) -> bool:
    """Whether the sandbox has the same regular file as the host, or neither has one."""
    if not (info and file and file.kind == "file"):
        return not info and not (file and file.kind == "file")
    same = info.size == file.size and info.digest in (None, file.digest)
    return same and info.executable == file.executable


def _compare(workspace: Workspace, now: Project) -> _Update:
    assert workspace.project
    before, known, update = workspace.project.files, workspace.known, _Update()
    for path in sorted(before.keys() | now.files.keys()):
        old, new, ours = before.get(path), now.files.get(path), known.get(path)
        if _same(old, new):
            continue
        if not (is_copy(ours, old) or is_copy(ours, new)):
            update.conflicts.append(path)
        if not new:
            update.remove.append(path)
        elif not (ours and is_copy(ours, new)):
            update.write[path] = new

    # A file and a folder of one name cannot both stay. Any other folder stays for what it holds.
    gone = set(update.remove)
    for path in [each for each in known if each not in gone and each not in now.files]:
        folders, folder = [], path
        while folder := parent_of(folder):
            folders.append(folder)
        if clash := {f"{path}/", *(each[:-1] for each in folders)} & update.write.keys():
            update.conflicts.append(path)
            gone |= {each[:-1] if each.endswith("/") else f"{each}/" for each in clash}
        elif not workspace.ignores(path):
            gone -= set(folders)
    update.remove = sorted(gone)
    return update


def _same(one: File | None, other: File | None) -> bool:
    return one is other or one == other
