"""Finds what a workspace has changed in its project, as a diff that fits the host's tree."""

from contextlib import suppress
from os.path import lexists

from onyx.model import BadRequest, File
from onyx.util.background import in_thread
from onyx.util.units import MIB, within
from onyx.util.words import short_list
from onyx.workspace.diff import project_diff
from onyx.workspace.project import Project
from onyx.workspace.sync import is_copy
from onyx.workspace.transfer import FileInfos, copy_to_memory
from onyx.workspace.workspace import Workspace

_LARGEST, _IN_ALL = MIB, 8 * MIB


async def diff_against_host(workspace: Workspace, project: Project, warnings: list[str]) -> str:
    """The diff, with a warning for each file that it leaves out."""
    edited, deleted = await in_thread(_edits, workspace, project)
    named = {path: info for path, info in edited.items() if info.path.endswith(path)}  # In UTF-8.
    contents = await copy_to_memory(workspace.sandbox, within(named, _IN_ALL, _LARGEST))
    before, outdated = await in_thread(_originals, project, [*contents, *deleted - workspace.links])
    shown = {path for path in contents if path not in project.files} - outdated | before.keys()
    after = {path: (contents[path], edited[path].executable) for path in shown - deleted}
    diff, left_out = await in_thread(project_diff, before, after, shown & deleted)
    if names := short_list(
        sorted({*left_out, *edited.keys() - shown, *deleted - shown} - outdated)
    ):
        warnings.append(f"Too large, not text or once a link, so not in the diff: {names}.")
    if names := short_list(sorted(outdated)):
        warnings.append(f"Changed on the host during the run, so not in the diff: {names}.")
    if names := short_list(await in_thread(_withheld_work, workspace, project)):
        warnings.append(f"In a folder of secrets or build output, so not in the diff: {names}.")
    return diff


def _withheld_work(workspace: Workspace, project: Project) -> list[str]:
    new = sorted(workspace.known.keys() - project.files.keys())
    return [
        path for path in new if not workspace.in_a_tools_folder(path) and project.may_be_work(path)
    ]


def _edits(workspace: Workspace, project: Project) -> tuple[FileInfos, set[str]]:
    """The files that are new or changed, and those that are gone."""
    edited = {
        path: info
        for path, info in workspace.known.items()
        if not is_copy(info, project.files.get(path))
        and not (workspace.ignores(path) or project.withholds(path) or path in workspace.built)
    }
    regular = {path for path, file in project.files.items() if file.kind == "file"}
    return edited, regular - workspace.known.keys()


def _originals(project: Project, paths: list[str]) -> tuple[dict[str, File], set[str]]:
    """Reads the host's version of each. Names those that are no longer as they were copied."""
    copied = {path: project.files[path] for path in paths if path in project.files}
    fitting, originals = within(copied, 2 * _IN_ALL, 2 * _LARGEST), {}
    for path, file in fitting.items():
        with suppress(BadRequest):
            originals[path] = File(file.read(), file.mode, file.kind, file.link)
    new = (path for path in paths if path not in copied and f"{path}/" not in project.files)
    arrived = {path for path in new if lexists(project.root / path)}
    return originals, fitting.keys() - originals.keys() | arrived
