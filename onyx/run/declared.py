"""What a project's own files ask for: its packages, for `"."`, and its toolchain."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

from onyx.installers.installer import Installer
from onyx.installers.order import Order, Sources, Wish, commands_in
from onyx.model import BadRequest, File
from onyx.run.needs import extras_of, folder_of, is_folder
from onyx.run.request import Request
from onyx.util.units import KIB, MIB, within
from onyx.util.words import short_list
from onyx.workspace.project import Project
from onyx.workspace.sync import session_edits
from onyx.workspace.workspace import Workspace

_TASKS = {"make": r"(GNUm|M|m)akefile", "just": r"[Jj]ustfile"}


async def files_of(
    request: Request, project: Project | None, workspace: Workspace | None
) -> dict[str, File]:
    """The files that the workspace is about to have. Of a session's, only manifests are read."""
    installer, given = request.language.installer, request.input.files
    assert installer
    is_readable = re.compile(installer.readable).fullmatch
    edits = await session_edits(workspace, project, is_readable) if workspace else {}
    unread = dict.fromkeys(workspace.given, File()) if workspace else {}
    files = {**unread, **(project.files if project else {}), **edits, **given}
    return {path: file for path, file in files.items() if file and file.kind == "file"}


def on_its_toolchain(request: Request, files: Mapping[str, File]) -> Request:
    """The request on the version that its project asks for, or with a warning if there is none."""
    language, warnings = request.language, list(request.warnings)
    assert language.installer
    folder = next(map(folder_of, request.folders), "")
    try:
        sources = Sources(files, (), folder)
        with sources.naming_faults():
            wishes = language.installer.toolchain(sources)
    except BadRequest:  # The call may be the one to mend it.
        return request
    choices, unmet = [language, *language.versions.values()], []
    for wish in reversed(wishes if language.version_name[:1].isdigit() else []):
        if fitting := [each for each in choices if wish.accepts(each.version_name)]:
            choices = fitting
        else:
            unmet.append(f"{wish.source} asks for {wish.text[:60]}")
    if unmet:
        warnings.append(f"{unmet[-1]}, which is not on offer. It ran on {choices[0].version}.")
    return replace(request, language=choices[0], warnings=tuple(warnings))


def wishes_of(request: Request, files: Mapping[str, File]) -> list[Wish]:
    """One for each folder that `packages` names."""
    installer, names = request.language.installer, list(request.all_packages)
    assert installer
    is_readable = re.compile(installer.readable).fullmatch
    readable = within({p: files[p] for p in files if is_readable(p)}, 2**40, 32 * MIB)
    script, wishes = _with_what_it_starts(request.scripts, files), []
    for name in request.folders:
        _check_manifest(installer, readable, name)
        later = (each for each in names[names.index(name) :] if not is_folder(each))
        overridden = {
            each: request.all_packages[each]
            for each in [*later, *request.language.packages]
            if request.all_packages[each] != installer.usual(each)
        }
        sources = Sources(readable, files.keys(), folder_of(name))
        extras = extras_of(request.packages[name])
        wishes.append(Wish(sources, script, request.has_program, extras, overridden))
    return wishes


def with_orders(request: Request, wishes: list[Wish]) -> Request:
    """The request with its orders, and without the names that give way to what those declare."""
    installer, orders, packages = request.language.installer, list[Order](), dict(request.packages)
    assert installer
    for wish in wishes:
        with wish.sources.naming_faults():
            orders.append(order := installer.order(wish))
        order.names -= order.own
        for name in order.names.intersection(packages).difference(wish.overridden):
            del packages[name]
    left_out = short_list([each for order in orders for each in order.left_out], 20)
    warnings = [f"Declared, but not fetched: {left_out}."] if left_out else []
    asked = sorted({pair for order in orders for pair in order.versioned.items()})
    if differing := [name for (name, _), (other, _) in pairwise(asked) if name == other]:
        names = short_list(differing)
        warnings.append(
            f"The folders differ on {names}. Outside a virtual environment, the last wins."
        )
    return replace(
        request, packages=packages, orders=tuple(orders), warnings=(*request.warnings, *warnings)
    )


def _check_manifest(installer: Installer, files: Mapping[str, File], name: str) -> None:
    if not installer.has_manifest(files, folder_of(name)):
        place = "the working directory" if name == "." else "that folder"
        raise BadRequest(
            f'`packages` has "{name}", but {place} has no {installer.manifest_names}. '
            "Pass one in `files`, name the folder that has one as `project`, or name the packages."
        )


def _with_what_it_starts(script: str, files: Mapping[str, File]) -> str:
    """The script, and the project's own scripts that it names, which may start a tool."""
    tasks = "|".join(_TASKS[name] for name in _TASKS.keys() & commands_in(script))
    named = {word.removeprefix("./") for word in re.findall(r"[\w./-]+", script)} & files.keys()
    started = {
        path: files[path] for path in named if path.endswith(".sh") or files[path].executable
    }
    started |= {path: files[path] for path in files if tasks and re.fullmatch(tasks, path)}
    texts = (file.read().decode(errors="replace") for file in within(started, 64 * KIB).values())
    return "\n".join([script, *texts])
