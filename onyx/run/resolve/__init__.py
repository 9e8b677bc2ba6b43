"""Resolves a request to a plan, and gets all that the plan needs but a sandbox."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from onyx.backends import Backend, Capacity
from onyx.config.schema import expand_home
from onyx.languages.catalog import Catalog
from onyx.languages.language import Language
from onyx.model import BadRequest
from onyx.run.request import Request
from onyx.run.request.files import check_folders
from onyx.run.resolve.declared import files_to_come, toolchains_for
from onyx.run.resolve.input import Input, cases_of, own_files, stdin_of
from onyx.run.resolve.needs import Needs, needs_of
from onyx.run.resolve.plan import Plan
from onyx.run.resolve.supply import Supplier
from onyx.sandbox.sandbox import State
from onyx.util.background import in_thread
from onyx.util.deadline import Deadline
from onyx.util.words import short_list
from onyx.workspace.host_files import find_host_files
from onyx.workspace.project import Project
from onyx.workspace.roots import locate
from onyx.workspace.workspace import Workspace


class Earlier(NamedTuple):
    """What a session's earlier calls have settled."""

    language: Language | None = None
    root: Path | None = None
    needs: Needs = Needs()
    workspace: Workspace | None = None


@dataclass(frozen=True)
class Resolver:
    catalog: Catalog
    supplier: Supplier

    async def resolve(
        self,
        request: Request,
        language: Language,
        caller: str | None,
        earlier: Earlier,
        deadline: Deadline,
    ) -> Plan:
        """`language` is what the request names. Its session or project may pick another version."""
        workspace, is_named = earlier.workspace, bool((request.version or "").strip())
        language = _in_session(language, earlier, is_named=is_named)
        needs = needs_of(request, language, self.catalog, earlier.needs)
        root = self._root(request, earlier)
        given, warnings = await self._input(request, language)
        project = await _snapshot(root, language, workspace)
        await connect(self.supplier.backend, deadline)

        files, choices = {}, [language] if is_named else [language, *language.versions.values()]
        if language.installer and (needs.folders or (project and not workspace)):
            manifests = language.installer.project
            files = await files_to_come(manifests, given.files, project, workspace)
            if not (is_named or earlier.language):
                choices, unmet = toolchains_for(language, needs, files)
                warnings += unmet

        builds = bool(needs.folders or (request.shell and root))
        draft = Plan(
            settings=self.catalog.settings,
            language=choices[0],
            other_versions=tuple(each.variant for each in choices[1:]),
            caller=caller,
            code=request.code,
            shell=bool(request.shell),
            args=tuple(request.args or ()),
            cases=cases_of(request),
            seconds=_seconds(request, language, builds=builds),
            input=given,
            project=project,
            in_session=bool(request.session),
            needs=needs,
        )
        if (request.timeout or 0) > draft.seconds:
            warnings.append(f"The timeout was lowered to the maximum, {draft.seconds:g} s.")
        warnings += _kept_versions(needs, earlier)
        supplied, lacking = await self.supplier.supply(draft, files, workspace, deadline)
        return replace(draft, needs=supplied, warnings=(*language.warnings, *warnings, *lacking))

    def _root(self, request: Request, earlier: Earlier) -> Path | None:
        """The project's folder. A `Path` needs no root, since a model cannot have written one."""
        name, roots = str(request.project or "").strip(), self.catalog.settings.files.project_roots
        if isinstance(request.project, Path):
            roots = (expand_home(request.project).absolute(),)
            name = str(roots[0])
        root = locate(name, roots, self.catalog.leftovers) if name else earlier.root
        if earlier.workspace and root != earlier.root:
            start = f"with {earlier.root}" if earlier.root else "without a project"
            raise BadRequest(f"This session began {start}. Use another name for this project.")
        return root

    async def _input(self, request: Request, language: Language) -> tuple[Input, list[str]]:
        """Its input with the files that it names by path, and warnings of what was withheld."""
        named, limits = request.files or {}, language.limits
        paths = {name: each["path"] for name, each in named.items() if isinstance(each, Mapping)}

        def gather() -> tuple[Input, list[str]]:
            roots = self.catalog.settings.files.project_roots
            found = find_host_files(paths, roots, limits, self.catalog.leftovers)
            files = found.files | own_files(request, limits.input)
            check_folders(files)
            return Input(stdin_of(request), files), found.warnings

        reads = not all(isinstance(each, bytes) for each in named.values())
        return await in_thread(gather) if reads else gather()


async def connect(backend: Backend, deadline: Deadline) -> Capacity:
    async with deadline.limit(lambda: "The engine is still being checked. Call again."):
        return await backend.connect()


def _in_session(language: Language, earlier: Earlier, *, is_named: bool) -> Language:
    """A session keeps its version for as long as it has its sandbox."""
    if not earlier.language or (is_named and not earlier.workspace):
        return language
    if is_named and language is not earlier.language:
        raise BadRequest(
            f'This session began with version "{earlier.language.version_name}". '
            "Use another name for this version."
        )
    return earlier.language


async def _snapshot(
    root: Path | None, language: Language, workspace: Workspace | None
) -> Project | None:
    earlier = workspace.project if workspace else None
    limits, leftovers = language.limits, language.leftovers
    return await in_thread(Project, root, limits, leftovers, earlier) if root else None


def _seconds(request: Request, language: Language, *, builds: bool) -> float:
    """Its time limit. One that may build a project gets longer, unless the call has said."""
    limits = language.limits
    usual = max(limits.timeout, limits.build_timeout) if builds else limits.timeout
    return min(request.timeout or usual, limits.max_timeout)


def _kept_versions(needs: Needs, earlier: Earlier) -> list[str]:
    """A warning if a runtime that holds variables may have loaded another version of a package."""
    if not (earlier.language and earlier.workspace):
        return []
    before = {**earlier.language.packages, **earlier.needs.named}
    changed = short_list([n for n in before if needs.named.get(n, before[n]) != before[n]])
    if changed and earlier.workspace.sandbox.state is State.PAUSED:
        return [f"If already imported, {changed} keeps its old version until a new session."]
    return []
