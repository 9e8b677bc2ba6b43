"""Brings a session's copy of a project up to date with the host, and keeps its own edits."""

from contextlib import suppress
from dataclasses import dataclass, field

from onyx.model import DriverRefused, File
from onyx.sandbox.files import move
from onyx.sandbox.protocol import TMP
from onyx.util.background import in_thread
from onyx.util.words import short_list
from onyx.workspace.applied import nearest_offers, rebase_offers, with_left_out, with_line_ends
from onyx.workspace.edits import find_edits
from onyx.workspace.history import version_of
from onyx.workspace.libgit import Files, merge
from onyx.workspace.libgit_process import GitFailed
from onyx.workspace.project import Project
from onyx.workspace.temporary import ASIDE
from onyx.workspace.tree import folders_holding, folders_of
from onyx.workspace.withheld import SECRET
from onyx.workspace.workspace import Workspace

_ASIDE = f"{TMP}/{ASIDE}"

_Wanted = dict[str, File | None]
"""What the workspace is to have at each path."""


@dataclass
class _Update:
    write: dict[str, File] = field(default_factory=dict)
    remove: list[str] = field(default_factory=list)
    displaced: list[str] = field(default_factory=list)
    """The session's files that give way to a file or a folder of the host's."""


async def follow_host(workspace: Workspace, now: Project) -> tuple[list[str], list[str]]:
    """Merges in what has changed on the host. Returns warnings, and the paths in conflict.

    In a conflict the host wins, since the user's tree is what the diff has to fit.
    """
    then, history = workspace.project, workspace.history
    assert then
    changed = await in_thread(_changed_on_host, then, now)
    edited = [path for path in changed if not history.has_offered(path, now.files.get(path))]
    applied = await in_thread(nearest_offers, history, edited, then.files, now.files)
    wanted, conflicts = await _merged(workspace, then, now, changed, applied)
    warnings = [each for each in now.warnings if each not in then.warnings and SECRET in each]
    if changed:
        update = await in_thread(_update_for, workspace, now, wanted, changed)
        if conflicts := sorted({*conflicts, *update.displaced}):
            warnings.append(
                "Changed both on the host and in the session, and the host's version was kept: "
                f"{short_list(conflicts, 30)}.{await _set_aside(workspace, conflicts)}"
            )
        await workspace.remove(update.remove)
        await workspace.add(update.write)
    own = [path for path in edited if path not in applied]
    rebased = await in_thread(rebase_offers, history, own, then.files, now.files)
    for path in changed:
        history.catch_up(path, now.files.get(path), rebased.get(path, []))
    workspace.project = now
    return warnings, conflicts


def _changed_on_host(then: Project, now: Project) -> list[str]:
    """What is still there, but withheld from now on, has not changed."""
    before, after = then.files, now.files
    gone = [path for path in before.keys() - after.keys() if not now.holds_back(path)]
    new = [p for p, file in after.items() if (old := before.get(p)) is not file and old != file]
    return sorted(gone + new)


async def _merged(
    workspace: Workspace, then: Project, now: Project, changed: list[str], applied: Files
) -> tuple[_Wanted, list[str]]:
    """What the workspace is to have, and the conflicts. Git is asked only if both sides differ."""
    paths = [path for path in changed if not path.endswith("/")]
    theirs: _Wanted = {path: now.files.get(path) for path in paths}
    base = {p: workspace.history.base(p, then.files.get(p), theirs[p]) for p in paths}
    news = {
        path: file for path, file in theirs.items() if version_of(file) != version_of(base[path])
    }
    contested = [
        path
        for path, file in news.items()
        if (path in applied or not workspace.has(path, base[path]))
        and not workspace.has(path, file)
    ]
    if not contested:
        return news, []

    # The other changes of both sides go along, since they may be where a file was moved to.
    edits = await in_thread(find_edits, workspace, then)
    untouched = {path: then.files.get(path) for path in [*edits.changed, *edits.if_moved]}
    base, theirs = untouched | base, untouched | theirs
    ours = await workspace.read(base)
    if all(path in ours or not workspace.version(path) for path in base):
        with suppress(GitFailed):
            trees = _present(base), ours, _present(theirs)
            files, conflicts = await in_thread(_merge, *trees, applied)
            return {p: (theirs if p in conflicts else files).get(p) for p in base}, conflicts
    return news, contested


def _merge(
    base: dict[str, File], ours: dict[str, File], theirs: dict[str, File], applied: Files
) -> tuple[dict[str, File], list[str]]:
    """Merges from an offer where the user has applied it and edited on."""
    theirs = theirs | with_left_out(applied, base, theirs)
    for path, offer in applied.items():
        base[path] = with_line_ends(offer, theirs[path])
        if path in ours and base[path] is not offer:
            ours[path] = with_line_ends(ours[path], theirs[path])
    return merge(base, ours, theirs)


async def _set_aside(workspace: Workspace, paths: list[str]) -> str:
    """Copies the session's versions to a folder that has no others, and says where they are."""
    if not (files := await workspace.read(paths)):
        return ""
    where = f" The session's is in {_ASIDE}/."
    if number := workspace.history.times_set_aside:
        with suppress(DriverRefused):  # A program has removed them.
            await move(workspace.sandbox, _ASIDE, f"{_ASIDE}-{number}")
            where += f" What was there is now in {_ASIDE}-{number}/."
    workspace.history.times_set_aside += 1
    await workspace.sandbox.write({f"{_ASIDE}/{path}": file for path, file in files.items()})
    return where


def _update_for(workspace: Workspace, now: Project, wanted: _Wanted, changed: list[str]) -> _Update:
    """The writes and removals that get there. A file and a folder of one name cannot both stay."""
    todo = {path: file for path, file in wanted.items() if not workspace.has(path, file)}
    write, gone = _present(todo), {path for path, file in todo.items() if not file}
    staying = {*workspace.known, *workspace.links, *write} - gone
    hosts = {path for path in write if path in now.files}
    hosts_folders = folders_holding(hosts)
    displaced = {
        path
        for path in (staying - hosts if any(not workspace.version(p) for p in write) else ())
        if f"{path}/" in hosts_folders or any(each[:-1] in hosts for each in folders_of(path))
    }
    staying -= displaced
    write = {path: file for path, file in write.items() if path in staying}
    remove = gone | displaced | {f"{path}/" for path in write if not workspace.version(path)}

    folders = [path for path in changed if path.endswith("/")]
    in_use = folders_holding(p for p in staying if not workspace.ignores(p)) if folders else set()
    for folder in folders:
        if any(each[:-1] in staying for each in [folder, *folders_of(folder)]):
            continue
        if folder in now.files:
            write[folder] = now.files[folder]
        elif folder not in in_use:
            remove.add(folder)
    work = [path for path in displaced if not workspace.ignores(path)]
    return _Update(dict(sorted(write.items())), sorted(remove), work)


def _present(files: _Wanted) -> dict[str, File]:
    return {path: file for path, file in files.items() if file}
