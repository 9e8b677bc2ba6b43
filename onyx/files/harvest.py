"""Brings back what a run left: its value, files, pictures and diff."""

import re
from functools import partial
from pathlib import Path

from onyx.background import in_thread
from onyx.files.diff import as_text, project_diff
from onyx.files.output_dir import save
from onyx.files.workspace import Changes, Workspace
from onyx.run.result import OutputFile, Picture, Result
from onyx.sandbox.capture import clip
from onyx.sandbox.survey import Entry, fetch
from onyx.units import KIB, MIB
from onyx.words import some

_LISTED = 100
_INLINE, _INLINE_IN_ALL = 8 * KIB, 32 * KIB
_PICTURES, _PICTURE_BYTES = 20, 32 * MIB
_VALUE_BYTES = 4 * MIB
_PICTURE = re.compile(r".*\.(png|jpe?g)", re.IGNORECASE)


async def harvest(
    workspace: Workspace, changes: Changes, result: Result, output_dir: Path | None
) -> None:
    """Fills in `result`, with a warning for whatever is left out."""
    sandbox, warn = workspace.sandbox, result.warnings.append
    listed = dict(list(changes.files.items())[:_LISTED])
    figures = {
        name: entry for name, entry in sorted(changes.notes.items()) if name.startswith("figure")
    }
    pictures = _distinct(figures, changes.files)
    shown = _within(dict(list(pictures.items())[:_PICTURES]), _PICTURE_BYTES)
    small = {path: entry for path, entry in listed.items() if entry.size <= _INLINE}
    inline = _within(small, _INLINE_IN_ALL)
    value = _within(
        {name: entry for name, entry in changes.notes.items() if name == "value"}, _VALUE_BYTES
    )

    read = await fetch(sandbox, [*value.values(), *shown.values(), *inline.values()])
    saved = {}
    if output_dir and (keep := changes.files | pictures):
        saved = await save(sandbox, keep, output_dir, warn)

    if value and value["value"].path in read:
        limit = sandbox.language.limits.output
        result.value = clip(read[value["value"].path], limit)
        result.truncated |= value["value"].size > limit
    result.pictures = [
        Picture(name, read[each.path]) for name, each in shown.items() if each.path in read
    ]
    result.files = [
        OutputFile(
            path=path,
            size=entry.size,
            text=as_text(read[entry.path]) if path in inline and entry.path in read else None,
            saved_to=saved.get(path),
        )
        for path, entry in (
            listed | {name: figures[name] for name in figures if name in saved}
        ).items()
    ]

    if workspace.project and sandbox.alive:
        result.diff = await _diff(workspace, result)

    if unlisted := len(changes.files) - len(listed):
        warn(f"{unlisted:,} more files are not listed.")
    if unshown := [name for name in pictures if name not in shown]:
        warn(f"Too many or too large to show: {some(unshown)}.")
    lost = [
        file.path
        for file in result.files
        if file.text is None
        and not _PICTURE.fullmatch(file.path)
        and f"+++ b/{file.path}\n" not in (result.diff or "")
    ]
    if lost and not output_dir:
        warn(
            f"Too large or not text, so only listed: {some(lost)}. "
            "With an output directory, Onyx saves such files for the user."
        )
    if changes.others:
        warn(f"Links, special files and odd names are not returned: {some(changes.others)}.")
    if not changes.complete:
        warn("Some files could not be read or listed.")


async def _diff(workspace: Workspace, result: Result) -> str:
    """From the project as it was copied, so that it applies to the host's tree after any call."""
    assert workspace.project
    before = workspace.project.entries
    changed = {
        path: entry
        for path, entry in workspace.known.items()
        if not (entry.same_as(before.get(path)) and entry.executable == before[path].executable)
        and not workspace.project.withholds(path)
        and path not in workspace.built
    }
    wanted = _within({path: each for path, each in changed.items() if each.size <= MIB}, 8 * MIB)
    read = await fetch(workspace.sandbox, list(wanted.values()))
    after = {
        path: (read[each.path], each.executable)
        for path, each in wanted.items()
        if each.path in read
    }
    deleted = before.keys() - workspace.known.keys()
    diff, left_out = await in_thread(partial(project_diff, workspace.project.files, after, deleted))
    if left_out := sorted({*left_out, *(changed.keys() - after.keys())}):
        result.warnings.append(
            f"Too large, not text or once a link, so not in the diff: {some(left_out)}."
        )
    return diff


def _distinct(figures: dict[str, Entry], files: dict[str, Entry]) -> dict[str, Entry]:
    """Each picture once, in the order drawn, under its file's name if it has one."""
    written = {path: entry for path, entry in files.items() if _PICTURE.fullmatch(path)}
    by_content = {
        entry.digest or name: (name, entry) for name, entry in (figures | written).items()
    }
    return dict(by_content.values())


def _within(entries: dict[str, Entry], budget: int) -> dict[str, Entry]:
    kept = {}
    for path, entry in entries.items():
        if entry.size <= budget:
            kept[path] = entry
            budget -= entry.size
    return kept
