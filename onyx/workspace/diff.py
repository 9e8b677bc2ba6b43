"""Gives a result the patch from the host's tree to the sandbox's, whole or not at all."""

import re

from onyx.model import BadRequest, File, Unavailable
from onyx.util.background import in_thread
from onyx.util.units import MIB, show_size
from onyx.util.words import no_diff, printable, short_list
from onyx.workspace.edits import Edits, find_edits, is_outside, withheld_work
from onyx.workspace.history import Patch
from onyx.workspace.libgit import make_patch
from onyx.workspace.libgit_process import GitFailed
from onyx.workspace.output_dir import OutputFolder, SavedFile
from onyx.workspace.outputs import Outputs
from onyx.workspace.project import Project
from onyx.workspace.sync import follow_host
from onyx.workspace.workspace import Workspace

_LARGEST = 32 * MIB  # That a result holds in memory.
_TOO_LARGE = f"it is over {show_size(_LARGEST)}"
# What leads out of the project, or into git's own folder under any name that a host has for it.
_FORBIDDEN = re.compile(
    r"(^|[/\\])(\.\.?|(\.git|git~1)[. ]*(:[^/\\]*)?)([/\\]|$)|^/|//|/$|\0", re.IGNORECASE
)


class NoDiff(Exception):
    """Says why the diff cannot be whole."""


async def add_diff(workspace: Workspace, outputs: Outputs) -> None:
    """Puts the diff among the outputs, or else a warning that says why not and what has changed."""
    assert workspace.project
    edits = await in_thread(find_edits, workspace, workspace.project)
    outputs.changed = _paths(edits)
    try:
        if not workspace.sandbox.alive:
            raise NoDiff("the sandbox has ended")
        if not await in_thread(workspace.project.is_current, [*edits.changed, *edits.if_moved]):
            edits = await _with_hosts_edits(workspace, workspace.project, outputs)
        project = workspace.project
        patch = await _patch(workspace, project, edits, saving=bool(outputs.folder))
        outputs.changed = _paths(edits, *patch.moved)
        await in_thread(_check_it_applies, project, [*edits.changed, *patch.moved])
        unseen = await in_thread(withheld_work, workspace, project)
        if names := short_list(
            [p for p in unseen if p not in edits.changed and p not in patch.moved]
        ):
            outputs.remarks.append(
                f"In a folder of secrets or build output, so not in the diff: {names}."
            )
        if outputs.folder and patch.file.size:
            await in_thread(_save, patch, outputs.folder, outputs)
        if patch.file.size > _LARGEST:
            raise NoDiff(_TOO_LARGE)
        outputs.diff = (await in_thread(patch.file.read)).decode()
    except (NoDiff, GitFailed, BadRequest, Unavailable) as reason:
        outputs.remarks.append(no_diff(str(reason), outputs.changed))


async def _with_hosts_edits(workspace: Workspace, project: Project, outputs: Outputs) -> Edits:
    """Merges what the user has saved during the run, which the diff would otherwise undo."""
    now = await in_thread(project.again)
    warnings, conflicts = await follow_host(workspace, now)
    outputs.remarks += warnings
    await workspace.changes()
    if conflicts:
        raise NoDiff(f"the user changed {short_list(conflicts)} during the run")
    assert workspace.project
    return await in_thread(find_edits, workspace, workspace.project)


async def _patch(workspace: Workspace, project: Project, edits: Edits, *, saving: bool) -> Patch:
    _check_all_is_seen(workspace, project)
    history, known = workspace.history, workspace.known
    old = {path: project.files[path] for path in edits.changed if path in project.files}
    growth = sum(known[path].size for path in edits.changed if path in known)
    if not saving and growth - sum(file.size for file in old.values()) > _LARGEST:
        raise NoDiff(_TOO_LARGE)
    if not (history.latest and history.latest.between == (edits, old)):
        new = await workspace.read(edits.present)
        if unread := short_list([path for path in edits.present if path not in new]):
            raise NoDiff(f"{unread} could not be read")
        file, moved = await in_thread(_make, project, old, new, edits)
        history.latest = Patch(file, (edits, old), moved)
        history.offer({path: new.get(path) for path in [*edits.changed, *moved]})
        history.moved.update(moved)
    return history.latest


def _make(
    project: Project, old: dict[str, File], new: dict[str, File], edits: Edits
) -> tuple[File, dict[str, str]]:
    """The patch, with its paths from the root of the repository."""
    if not edits.changed:
        return File(), {}
    if names := short_list([path for path in new if path not in old and _FORBIDDEN.search(path)]):
        raise NoDiff(f"git does not take the name of {names}")
    if_moved = {path: new[path] for path in edits.if_moved}
    trees = old, {path: file for path, file in new.items() if path not in if_moved}, if_moved
    before, after, perhaps = ({project.prefix + p: f for p, f in tree.items()} for tree in trees)
    file, moved = make_patch(before, after, perhaps, project.top, project.spool)
    start = len(project.prefix)
    return file, {path[start:]: source[start:] for path, source in moved.items()}


def _check_all_is_seen(workspace: Workspace, project: Project) -> None:
    if workspace.complaint:
        raise NoDiff(f"not every file could be listed ({workspace.complaint})")
    unseen = [path for path in workspace.unseen if not is_outside(workspace, project, path)]
    if names := short_list(sorted(unseen)):
        raise NoDiff(f"{names} could not be read")


def _check_it_applies(project: Project, paths: list[str]) -> None:
    """`git apply` would find such a place taken only after it had deleted files."""
    added = [path for path in paths if path not in project.files]
    if names := short_list([path for path in added if project.is_in_the_way(path)]):
        raise NoDiff(f"the host cannot take {names}: the place is taken, or the name not allowed")


def _paths(edits: Edits, *moved: str) -> tuple[str, ...]:
    return tuple(printable(path) for path in sorted([*edits.changed, *moved]))


def _save(patch: Patch, folder: OutputFolder, outputs: Outputs) -> None:
    """Saves the patch, unless an earlier call has saved this very one."""
    if patch.saved:
        patch.saved.finish()
    if not (patch.saved and patch.saved.path):
        patch.saved = saved = SavedFile(folder, "changes.patch")
        for block in patch.file.blocks():
            saved.write(block)
        saved.finish()
        if saved.failure:
            outputs.remarks.append(f"The patch could not be saved ({saved.failure}).")
    outputs.diff_saved_to = patch.saved.where.saved_to or patch.saved.where.url
