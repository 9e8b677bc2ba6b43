"""What a project's own files ask for: its packages, for `"."`, and its toolchain."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from onyx.config.schema import PackageSettings
from onyx.installer import Installer
from onyx.installer.project import Manifests, Order, Wish, commands_in
from onyx.installer.sources import Sources
from onyx.languages.language import Language
from onyx.model import BadRequest, File, OnyxError
from onyx.run.resolve.needs import Needs
from onyx.util.background import in_thread
from onyx.util.units import KIB, MIB, within
from onyx.util.words import short_list
from onyx.workspace.products import Products
from onyx.workspace.project import Project
from onyx.workspace.snapshot import Snapshot

_TASKS = {"make": r"(GNUm|M|m)akefile", "just": r"[Jj]ustfile"}


async def files_to_come(
    manifests: Manifests,
    given: Mapping[str, File],
    project: Project | None,
    snapshot: Snapshot,
    language: Language,
) -> dict[str, File]:
    """The files that the workspace is about to have. Of a session's, only manifests are read."""
    is_readable = re.compile(manifests.readable).fullmatch

    def read_edits() -> dict[str, File | None]:
        products, edits = Products(snapshot.origins, language.leftovers), dict[str, File | None]()
        for path, file in snapshot.edits(project, is_readable).items():
            if not products.has(path, project):
                with suppress(OnyxError):  # Its sandbox has just been lost.
                    edits[path] = File(file.read(), file.mode, file.kind) if file else None
        return edits

    edits = await in_thread(read_edits) if snapshot.own or snapshot.base else {}
    unread = dict.fromkeys(snapshot.origins.given, File())
    files = {**unread, **(project.files if project else {}), **edits, **given}
    return {path: file for path, file in files.items() if file and file.kind == "file"}


def toolchains_for(
    language: Language, needs: Needs, files: Mapping[str, File]
) -> tuple[list[Language], list[str]]:
    """The versions that suit the project, the default first, and a warning if a wish is unmet."""
    assert language.installer
    choices, warnings = [language, *language.versions.values()], list[str]()
    sources = Sources(files, (), _path_of(next(iter(needs.folders), ".")))
    try:
        with sources.naming_faults():
            wishes = language.installer.project.toolchain(sources)
    except BadRequest:  # The call may be the one to mend it.
        wishes = []
    for wish in reversed(wishes if language.version_name[:1].isdigit() else []):
        if fitting := [each for each in choices if wish.accepts(each.version_name)]:
            choices = fitting
        else:
            warnings = [f"{wish.source} asks for {wish.text[:60]}, which is not on offer."]
    return choices, [f"{each} It ran on {choices[0].version}." for each in warnings]


def wishes_of(
    needs: Needs, language: Language, settings: PackageSettings, files: Mapping[str, File]
) -> list[Wish]:
    """One for each folder that `packages` names."""
    assert language.installer
    manifests, usual = language.installer.project, language.installer.imports.usual
    site = language.installer.site
    registries = [*site.urls, *site.setup(settings).mirrors]
    is_readable = re.compile(manifests.readable).fullmatch
    readable = within({p: files[p] for p in files if is_readable(p)}, 2**40, 32 * MIB)
    script, wishes = _with_what_it_starts(needs.scripts, files), []
    for name, folder in needs.folders.items():
        if not manifests.is_in(readable, _path_of(name)):
            place = "the working directory" if name == "." else "that folder"
            raise BadRequest(
                f'`packages` has "{name}", but {place} has no {manifests.described}. Pass one in '
                "`files`, name the folder that has one as `project`, or name the packages."
            )
        later = {each: spec for each, spec in needs.named.items() if each not in folder.over}
        versioned = {n: spec for n, spec in (language.packages | later).items() if spec != usual(n)}
        sources = Sources(readable, files.keys(), _path_of(name))
        extras = re.findall(r"\w[\w.-]*", folder.extras)
        wishes.append(Wish(sources, script, needs.has_program, extras, versioned, registries))
    return wishes


def with_orders(needs: Needs, installer: Installer, wishes: list[Wish]) -> tuple[Needs, list[str]]:
    """The needs with their orders, and without the names that give way to those. And warnings."""
    orders, named = list[Order](), dict(needs.named)
    for wish in wishes:
        with wish.sources.naming_faults():
            orders.append(order := installer.project.order(wish))
        order.names -= order.own
        for name in order.names.intersection(named).difference(wish.overridden):
            del named[name]
    left_out = short_list([each for order in orders for each in order.left_out], 20)
    warnings = [f"Declared, but not fetched: {left_out}."] if left_out else []
    asked = sorted({pair for order in orders for pair in order.versioned.items()})
    if differing := [name for (name, _), (other, _) in pairwise(asked) if name == other]:
        names = short_list(differing)
        warnings.append(
            f"The folders differ on {names}. Outside a virtual environment, the last wins."
        )
    return replace(needs, named=named, orders=tuple(orders)), warnings


def _path_of(folder: str) -> str:
    """It ends with a slash, unless it is the top."""
    return f"{folder}/".removeprefix("./")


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
