"""Gets what a call needs before it can have a sandbox: the user's files, an image and packages."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from onyx.backends import Backend
from onyx.config.schema import Settings
from onyx.installers.order import Wish
from onyx.languages.language import Language
from onyx.model import BadRequest, File, OnyxError, SandboxSpec
from onyx.packages.cache import PackageCache
from onyx.packages.package_set import PackageSet
from onyx.run.declared import files_of, on_its_toolchain, wishes_of, with_orders
from onyx.run.given_files import check_folders
from onyx.run.needs import check_permitted, implied_packages, imports_of
from onyx.run.pool import Pool
from onyx.run.request import Request
from onyx.util.background import in_thread
from onyx.util.deadline import Deadline, Late
from onyx.util.units import KIB
from onyx.workspace.host_files import find_host_files
from onyx.workspace.project import Project
from onyx.workspace.workspace import Workspace

_RETRY_SECONDS, _MOST_SURVEYS = 300, 256


@dataclass(frozen=True)
class Supplier:
    settings: Settings
    backend: Backend
    packages: PackageCache
    pool: Pool
    _failures: dict[str, tuple[float, str]] = field(default_factory=dict)
    """When and why fetching for imports failed, so that an offline host does not try every time."""
    _surveys: dict[object, tuple[bool, str]] = field(default_factory=dict)
    """What projects have said of their needs, by their caller and their manifests."""

    def spec_for(self, request: Request) -> SandboxSpec:
        """The sandbox for a call. Only one that may need the package cache gets to see it."""
        spec = request.language.sandbox
        may_add = request.session and self.settings.offers_packages
        if request.package_set or (may_add and request.language.installer):
            return self.packages.mounted_in(spec)
        return spec

    async def rehearse(self, language: Language) -> None:
        """Loads the tables and patterns that looking for a first call's imports would."""
        await self._implied(Request(language, "import os", 0), None, None)

    async def with_host_files(self, request: Request) -> Request:
        """Finds the files that the call names by path, and adds them to its input."""
        given, roots = request.input, self.settings.files.project_roots
        if not given.host_paths:
            return request
        found = await in_thread(find_host_files, given.host_paths, roots, request.language.limits)
        given.add(found.files)
        check_folders(given.files)
        return replace(request, warnings=(*request.warnings, *found.warnings))

    async def provide(self, request: Request, deadline: Deadline) -> Request:
        """Gets the image and the packages."""
        language, wanted = request.language, request.package_set
        check_permitted(_declared(request) | dict(wanted.packages), language, self.settings)
        if not self.settings.offers_packages:  # The image has all that is declared.
            request = replace(request, orders=())
        await self.backend.provide(self.spec_for(request).container, deadline)
        if request.package_set and not self.packages.has(request.package_set):
            self.pool.keep_warm(self.spec_for(request))  # It can start while they are fetched.
            await self.packages.provide(request.package_set, deadline)
        return request

    async def provide_all(
        self,
        request: Request,
        project: Project | None,
        workspace: Workspace | None,
        deadline: Deadline,
    ) -> Request:
        """Also gets what the workspace declares.

        If that fails in a session, the call runs with what it had, as it may be the one to mend it.
        """
        files, installer = {}, request.language.installer
        if installer and request.packages and self.settings.offers_packages:
            is_isolated = bool(re.search(installer.isolating, request.scripts))
            request = replace(request, is_isolated=is_isolated)
        if installer and (request.folders or (project and not workspace)):
            files = await files_of(request, project, workspace)
            request = request if request.version_is_fixed else on_its_toolchain(request, files)
        try:
            declared = await self._with_declared(request, files, deadline)
            return await self._provide_with_imports(declared, project, workspace, deadline)
        except BadRequest as error:
            if not (workspace and request.folders):
                raise
            warning = f"It ran with the session's earlier packages. {str(error).strip()}"
        request = replace(request, warnings=(*request.warnings, warning))
        return await self._provide_with_imports(request, project, workspace, deadline)

    async def _with_declared(
        self, request: Request, files: Mapping[str, File], deadline: Deadline
    ) -> Request:
        if not request.folders:
            return request
        wishes = []
        for wish in await in_thread(wishes_of, request, files):
            worked, said = await self._survey(request, wish, files, deadline)
            wishes.append(replace(wish, surveyed=said) if worked else wish)
            if not worked:
                warning = f"The project's build could not say what it needs: {said}"
                request = replace(request, warnings=(*request.warnings, warning))
        return await in_thread(with_orders, request, wishes)

    async def _survey(
        self, request: Request, wish: Wish, files: Mapping[str, File], deadline: Deadline
    ) -> tuple[bool, str]:
        """Has the project's own code say what it needs, if nothing else can."""
        language, sources = request.language, wish.sources
        assert language.installer
        with sources.naming_faults():
            needs = language.installer.survey(wish)
        if needs is None or not self.settings.offers_packages:
            return True, ""
        digests = frozenset((path, file.digest) for path, file in sources.files.items())
        key = request.caller, request.project, language.image.label, sources.folder, digests
        if key not in self._surveys:
            tools = PackageSet(language, language.installer.parse(needs))
            check_permitted(tools.packages, language, self.settings)
            await self.backend.provide(language.sandbox.container, deadline)
            answer = await self.packages.survey(tools, files, sources.folder, deadline)
            if not answer[0]:
                return answer
            self._surveys[key] = answer
            for old in list(self._surveys)[:-_MOST_SURVEYS]:
                del self._surveys[old]
        return self._surveys[key]

    async def _provide_with_imports(
        self,
        request: Request,
        project: Project | None,
        workspace: Workspace | None,
        deadline: Deadline,
    ) -> Request:
        """Also gets what the code imports. If that fails it runs anyway, as it may not need it."""
        if not (implied := await self._implied(request, project, workspace)):
            return await self.provide(request, deadline)
        wider = replace(request, packages={**implied, **request.packages})
        key, now = wider.package_set.key, time.monotonic()
        for old in [key for key, (at, _) in self._failures.items() if now - at > _RETRY_SECONDS]:
            del self._failures[old]
        if key not in self._failures:
            try:
                return await self.provide(wider, deadline)
            except Late:
                raise
            except OnyxError as error:
                if wider.package_set.key == request.package_set.key:
                    raise
                self._failures[key] = time.monotonic(), str(error).strip()
        warning = f"It ran without the packages for its imports. {self._failures[key][1]}"
        return await self.provide(replace(request, warnings=(*request.warnings, warning)), deadline)

    async def _implied(
        self, request: Request, project: Project | None, workspace: Workspace | None
    ) -> dict[str, str]:
        language, files = request.language, request.input.files

        def find() -> dict[str, str]:
            if not (imports := imports_of(request.code, files, language, request.shell)):
                return {}
            paths = [*files, *(workspace.known if workspace else ())]
            paths += project.files if project else ()
            own = {name: "" for order in request.orders for name in order.own}
            named = own | _declared(request) | request.all_packages
            return implied_packages(imports, named, paths, language, self.settings)

        if not language.installer:
            return {}
        is_quick = len(request.code) < 4 * KIB and not (files or project or workspace)
        return find() if is_quick else await in_thread(find)  # A thread costs a millisecond.


def _declared(request: Request) -> dict[str, str]:
    return {
        name: order.versioned.get(name, name)
        for order in request.orders
        for name in sorted(order.names)
    }
