"""A workspace apart from its sandbox, so that it can be kept, and laid out in another."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from onyx.model import FOLDER, File, link_to
from onyx.sandbox.files import make_writable
from onyx.sandbox.processes import open_files
from onyx.util.background import in_thread
from onyx.util.units import smallest_first, within
from onyx.workspace.history import History, version_of
from onyx.workspace.in_sandbox import InSandbox, batched
from onyx.workspace.products import Origins
from onyx.workspace.project import Project
from onyx.workspace.tree import folders_holding, folders_of
from onyx.workspace.workspace import Workspace

Files = dict[str, File]
"""By relative path. A folder's ends in a slash."""


@dataclass(frozen=True)
class Snapshot:
    own: Files = field(default_factory=dict)
    """All that is not just as in the project."""
    base: Files = field(default_factory=dict)
    """The project's version of what has been edited or deleted."""
    unseen: frozenset[str] = frozenset()
    """What cannot be copied: files that are unreadable, too deep, or sparse and too large."""
    origins: Origins = field(default_factory=Origins)
    history: History = field(default_factory=History)
    project: Project | None = None
    """What `base` is from, unless this was read from disk."""
    record: object = None
    """The workspace's record as it was, by which a call that changed nothing is known."""

    def edits(self, now: Project | None, wanted: Callable[[str], object]) -> dict[str, File | None]:
        """The wanted paths that the session alone has changed. None is a deletion."""
        hosts = now.files if now else {}
        return {
            path: self.own.get(path)
            for path in filter(wanted, sorted({*self.base, *self.own}))
            if version_of(self.base.get(path)) == version_of(hosts.get(path))
        }


async def take_snapshot(workspace: Workspace, last: Snapshot | None) -> Snapshot:
    """It reads no file. The contents stay in the sandbox, until that is next thawed."""
    await workspace.links.read_targets(workspace.sandbox, lambda _: True)
    return await in_thread(_snapshot, workspace, last, asyncio.get_running_loop())


async def lay_out(
    snapshot: Snapshot, workspace: Workspace, now: Project | None
) -> dict[str, set[int]]:
    """Makes the workspace the same as the snapshot, by sending what differs.

    Its project is then the snapshot's, and has yet to follow the host to `now`. Returns the open
    files that are no longer at their paths, each with the processes that had locked it.
    """
    project = snapshot.project or (now and await in_thread(_as_it_was, now, snapshot))
    hosts = project.files if project else {}
    wanted = {path: file for path, file in hosts.items() if path not in snapshot.base}
    wanted |= snapshot.own
    await workspace.links.read_targets(workspace.sandbox, lambda _: True)
    present, unseen = await in_thread(_contents, workspace, asyncio.get_running_loop())
    if locked := [path for path, mode in workspace.folders.items() if mode & 0o700 != 0o700]:
        root = workspace.sandbox.spec.container.workdir
        await make_writable(workspace.sandbox, [f"{root}/{path}" for path in locked])
    removed = [path for path in present if path not in wanted]
    differing = {
        path: file
        for path, file in wanted.items()
        if path in locked or not (path in unseen or _is_as_wanted(present.get(path), file))
    }
    touched = {path for path in [*removed, *differing] if path in workspace.known}
    opened = await open_files(workspace.sandbox) if touched else {}
    in_place = {
        path
        for path in touched.intersection(opened, differing)
        if differing[path].kind == "file" and workspace.known[path].mode & 0o200
    }
    await workspace.remove(removed)
    await _write(workspace, differing, in_place)
    workspace.project, workspace.history = project, snapshot.history
    workspace.adopt(snapshot.origins)
    return {path: opened[path] for path in touched.intersection(opened) - in_place}


def _snapshot(
    workspace: Workspace, last: Snapshot | None, loop: asyncio.AbstractEventLoop
) -> Snapshot:
    project, links = workspace.project, workspace.links
    hosts, targets = project.files if project else {}, {path: links.version(path) for path in links}
    missing = workspace.unseen | workspace.unlisted
    record = workspace, dict(workspace.known), dict(workspace.folders), targets, missing, hosts
    if last and last.record == record:
        return replace(last, project=project)
    files, unseen = _contents(workspace, loop)
    own = {path: file for path, file in files.items() if not _is_same(file, hosts.get(path))}
    base = {
        path: file
        for path, file in hosts.items()
        if path in own or not (path in files or path in unseen)
    }
    return Snapshot(own, base, unseen, workspace.origins, workspace.history, project, record)


def _contents(
    workspace: Workspace, loop: asyncio.AbstractEventLoop
) -> tuple[Files, frozenset[str]]:
    """What can be copied, and the paths of what cannot."""
    sandbox, unseen = workspace.sandbox, workspace.unseen | workspace.unlisted
    readable = {p: info for p, info in workspace.known.items() if info.digest and p not in unseen}
    # A copy of a sparse file or of a hard link takes room that the original did not.
    fitting = within(smallest_first(readable), sandbox.spec.container.disk)
    files: Files = {path: InSandbox.of(info, sandbox, loop) for path, info in fitting.items()}
    for path in workspace.links:
        if (link := workspace.links.version(path)) and link.content:
            files[path] = link_to(link.content)
        elif link:
            unseen.add(path)
    files |= dict.fromkeys(folders_holding(files), FOLDER)
    files |= {path: replace(FOLDER, mode=mode) for path, mode in workspace.folders.items()}
    return files, frozenset(unseen | workspace.known.keys() - fitting.keys())


def _as_it_was(now: Project, snapshot: Snapshot) -> Project:
    """The project that a kept snapshot was made on, as far as its edits depend on that."""
    own = snapshot.own
    taken = folders_holding(own).union(own)

    def is_newer(path: str) -> bool:
        """Whether the session has something in its place, which it could not have had then."""
        as_files = (each.removesuffix("/") for each in [path, *folders_of(path)])
        return path in own or f"{path}/" in taken or any(each in own for each in as_files)

    files = {path: file for path, file in now.files.items() if not is_newer(path)}
    for path, file in snapshot.base.items():
        files[path] = now.files[path] if _is_same(file, now.files.get(path)) else file
    return now.with_files(files)


def _is_same(file: File, other: File | None) -> bool:
    if not other or file.kind != other.kind:
        return False
    if file.kind == "link":
        return file.link == other.link
    return file.mode == other.mode and file.digest == other.digest


def _is_as_wanted(present: File | None, wanted: File) -> bool:
    """Times count, since builds go by them. A project's file has the time of its arrival."""
    return bool(present and _is_same(present, wanted) and wanted.modified in ("", present.modified))


async def _write(workspace: Workspace, files: Files, in_place: set[str]) -> None:
    """Folders go last, since their modes may forbid writing."""
    groups = defaultdict[tuple[bool, bool, bool], Files](dict)
    for path, file in files.items():
        groups[file.kind == "folder", path in in_place, bool(file.modified)][path] = file
    for (_, is_in_place, _), group in sorted(groups.items()):
        await workspace.add(batched(group), in_place=is_in_place)
