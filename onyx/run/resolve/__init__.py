"""Resolves a request to a plan, and gets all that the plan needs but a sandbox."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from onyx.backends import Backend, Capacity
from onyx.config.schema import expand_home
from onyx.languages.catalog import Catalog
from onyx.languages.language import Language
from onyx.model import BadRequest
from onyx.run.request import Request
from onyx.run.request.files import check_folders
from onyx.run.resolve.declared import files_to_come, toolchains_for
from onyx.run.resolve.earlier import Earlier
from onyx.run.resolve.input import Input, cases_of, own_files, stdin_of
from onyx.run.resolve.needs import Needs, needs_of
from onyx.run.resolve.plan import Plan
from onyx.run.resolve.supply import Supplier
from onyx.util.background import in_thread
from onyx.util.deadline import Deadline
from onyx.util.words import short_list
from onyx.workspace.hosted import HostedFiles
from onyx.workspace.project import Project
from onyx.workspace.roots import locate
from onyx.workspace.snapshot import Snapshot
from onyx.workspace.user_files import UserFiles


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
        hosted: HostedFiles | None = None,
    ) -> Plan:
        """`language` is what the request names. Its session or project may pick another version."""
        snapshot, is_named = earlier.snapshot or Snapshot(), bool((request.version or "").strip())
        is_first = earlier.settled.version_of(language) is None
        language = _in_session(language, earlier, is_named=is_named)
        needs = needs_of(request, language, self.catalog, earlier.settled.needs_of(language))
        root = self._root(request, earlier)
        given, warnings = await self._input(request, language, hosted)
        project = await _project(root, language, snapshot)
        await connect(self.supplier.backend, deadline)

        files, choices = {}, [language] if is_named else [language, *language.versions.values()]
        if language.installer and (needs.folders or (project and is_first)):
            manifests = language.installer.project
            files = await files_to_come(manifests, given.files, project, snapshot, language)
            if is_first and not is_named:
                choices, unmet = toolchains_for(language, needs, files)
                warnings += unmet

        builds = bool(needs.folders or (request.shell and root))
        draft = Plan(
            settings=self.catalog.settings,
            language=await self.at_hand(choices[0], request.code, earlier),
            other_versions=tuple(each.variant for each in choices[1:]),
            caller=caller,
            hosted=hosted,
            code=request.code,
            shell=bool(request.shell),
            args=tuple(request.args or ()),
            cases=cases_of(request),
            seconds=_seconds(request, language, builds=builds),
            input=given,
            project=project,
            in_session=earlier.in_session,
            functions=request.functions or {},
            needs=needs,
        )
        if (request.timeout or 0) > draft.seconds:
            warnings.append(f"The timeout was lowered to the maximum, {draft.seconds:g} s.")
        warnings += _kept_versions(needs, language, earlier)
        supplied, lacking = await self.supplier.supply(draft, files, earlier, deadline)
        return replace(draft, needs=supplied, warnings=(*language.warnings, *warnings, *lacking))

    async def at_hand(self, language: Language, code: str, earlier: Earlier) -> Language:
        """Its interim form while the rest is missing, unless the code seems to need the rest."""
        if not (interim := language.interim):
            return language
        if not earlier.is_interim and await self.supplier.backend.has(language.image):
            return language
        tools = (
            rf"(?<![\w.]){re.escape(tool)}\b" for tool in language.settings.extras.documents.tools
        )
        signs = "|".join([language.symptom("documents"), *tools])
        meant = re.sub(language.symptom("plain_word"), "", code)
        return language if re.search(signs, meant) else interim

    def _root(self, request: Request, earlier: Earlier) -> Path | None:
        """The project's folder. A `Path` needs no root, since a model cannot have written one."""
        name, roots = str(request.project or "").strip(), self.catalog.settings.files.project_roots
        if isinstance(request.project, Path):
            roots = (expand_home(request.project).absolute(),)
            name = str(roots[0])
        settled = earlier.settled.root
        if name:
            root = locate(name, roots, self.catalog.leftovers)
        elif isinstance(settled, str):
            try:
                root = locate(settled, roots, self.catalog.leftovers)
            except BadRequest as error:
                raise BadRequest(f"This session's project is out of reach. {error}") from None
        else:
            return settled
        if earlier.snapshot and root != (settled and Path(settled)):
            start = f"with {settled}" if settled else "without a project"
            raise BadRequest(f"This session began {start}. Use another session for this project.")
        return root

    async def _input(
        self, request: Request, language: Language, hosted: HostedFiles | None
    ) -> tuple[Input, list[str]]:
        """Its input with the files that it names by path, and warnings of what was withheld."""
        named, limits = request.files or {}, language.limits
        places = {name: each for name, each in named.items() if isinstance(each, Mapping)}
        own = UserFiles(self.catalog.settings.files.project_roots, self.catalog.leftovers, hosted)

        def gather() -> tuple[Input, list[str]]:
            found = own.gather(places, limits)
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
    version = earlier.settled.version_of(language)
    if not is_named:
        return language.versions.get(version or "", language)
    if earlier.has_sandbox and version != language.version_name:
        raise BadRequest(
            f'This session began with version "{version}". Use another name for this version.'
        )
    return language


async def _project(root: Path | None, language: Language, snapshot: Snapshot) -> Project | None:
    limits, leftovers = language.limits, language.leftovers
    return await in_thread(Project, root, limits, leftovers, snapshot.project) if root else None


def _seconds(request: Request, language: Language, *, builds: bool) -> float:
    """Its time limit. One that may build a project gets longer, unless the call has said."""
    limits = language.limits
    usual = max(limits.timeout, limits.build_timeout) if builds else limits.timeout
    return min(request.timeout or usual, limits.max_timeout)


def _kept_versions(needs: Needs, language: Language, earlier: Earlier) -> list[str]:
    """A warning if a runtime that holds variables may have loaded another version of a package."""
    before = {**language.packages, **earlier.settled.needs_of(language).named}
    changed = short_list([n for n in before if needs.named.get(n, before[n]) != before[n]])
    if changed and earlier.has_variables:
        return [f"If already imported, {changed} keeps its old version until a new session."]
    return []
