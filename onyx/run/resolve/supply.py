"""Settles which packages a call gets, and has them and its image ready."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from onyx.backends import Backend
from onyx.installer import names
from onyx.installer.project import Wish
from onyx.model import BadRequest, File, OnyxError
from onyx.packages.cache import PackageCache, sandbox_with
from onyx.packages.package_set import PackageSet
from onyx.run.pool import Pool
from onyx.run.resolve.declared import wishes_of, with_orders
from onyx.run.resolve.earlier import Earlier
from onyx.run.resolve.needs import Needs, check_permitted, implied_packages, imports_of
from onyx.run.resolve.plan import Plan
from onyx.util.background import in_thread
from onyx.util.deadline import Deadline, Late
from onyx.util.units import KIB

_RETRY_SECONDS, _MOST_SURVEYS = 300, 256

Supplied = tuple[Needs, list[str]]
"""What has been got, and warnings of what has not."""


@dataclass(frozen=True)
class Supplier:
    backend: Backend
    packages: PackageCache
    pool: Pool
    _failures: dict[object, tuple[float, str]] = field(default_factory=dict)
    """When and why fetching for imports failed, so that an offline host does not try every time."""
    _surveys: dict[object, str] = field(default_factory=dict)
    """What projects have said of their needs, by their caller and their manifests."""

    async def supply(
        self,
        draft: Plan,
        files: Mapping[str, File],
        earlier: Earlier,
        deadline: Deadline,
    ) -> Supplied:
        """Gets what the call names, what `files` declare and what its code imports.

        If a session's manifest fails, the call runs with what it had, as it may be the mending one.
        """
        own = earlier.snapshot.own if earlier.snapshot else {}
        try:
            needs, warnings = await self._declared(draft, files, deadline)
            needs, more = await self._with_imports(draft, needs, own, deadline)
        except BadRequest as error:
            if earlier.settled.version_of(draft.language) is None or not draft.needs.folders:
                raise
            warnings = [f"It ran with the session's earlier packages. {str(error).strip()}"]
            needs, more = await self._with_imports(draft, draft.needs, own, deadline)
        return needs, warnings + more

    async def provide(self, draft: Plan, needs: Needs, deadline: Deadline) -> None:
        """Gets the image, and just these packages."""
        language, settings, wanted = draft.language, draft.settings, draft.set_for(needs)
        check_permitted(needs.declared | dict(wanted.packages), language, settings)
        for order in needs.orders:
            check_permitted({name: name for name in order.nearby - order.own}, language, settings)
        if any(order.is_unread for order in needs.orders) and (
            settings.packages.allow is not None or not settings.packages.enabled
        ):
            raise BadRequest(
                "The operator does not allow every package, and Onyx cannot tell which this "
                "project's files ask for. Name each in `packages` instead."
            )
        await self.backend.provide(language.sandbox.container, deadline)
        if wanted and not self.packages.has(wanted):
            # The call's sandbox can start while they are fetched.
            self.pool.keep_warm(sandbox_with(settings.packages, language.sandbox))
            await self.packages.provide(wanted, deadline)

    async def _declared(
        self, draft: Plan, files: Mapping[str, File], deadline: Deadline
    ) -> Supplied:
        installer, wishes, warnings = draft.language.installer, [], []
        if not (installer and draft.needs.folders):
            return draft.needs, []
        settings = draft.settings.packages
        for wish in await in_thread(wishes_of, draft.needs, draft.language, settings, files):
            worked, said = await self._survey(draft, wish, files, deadline)
            wishes.append(replace(wish, surveyed=said) if worked else wish)
            if not worked:
                warnings.append(f"The project's build could not say what it needs: {said}")
        needs, more = await in_thread(with_orders, draft.needs, installer, wishes)
        return needs, warnings + more

    async def _survey(
        self, draft: Plan, wish: Wish, files: Mapping[str, File], deadline: Deadline
    ) -> tuple[bool, str]:
        """Has the project's own code say what it needs, if nothing else can."""
        language, sources = draft.language, wish.sources
        assert language.installer
        with sources.naming_faults():
            specs = language.installer.project.survey(sources)
        if specs is None or not draft.takes_packages:
            return True, ""
        digests = frozenset((path, file.digest) for path, file in sources.files.items())
        root = draft.project and draft.project.root
        key = draft.caller, root, language.image.label, sources.folder, digests
        if key not in self._surveys:
            tools = PackageSet(language, names.parse(language.installer, specs))
            check_permitted(tools.packages, language, draft.settings)
            await self.backend.provide(language.sandbox.container, deadline)
            worked, said = await self.packages.survey(tools, files, sources.folder, deadline)
            if not worked:
                return False, said
            self._surveys[key] = said
            for old in list(self._surveys)[:-_MOST_SURVEYS]:
                del self._surveys[old]
        return True, self._surveys[key]

    async def _with_imports(
        self, draft: Plan, needs: Needs, own: Collection[str], deadline: Deadline
    ) -> Supplied:
        """Also gets what the code imports. If that fails it runs anyway, as it may not need it."""
        warnings = []
        if implied := await implied_by(draft, needs, own):
            wider, now = needs.with_implied(implied), time.monotonic()
            key = draft.set_for(wider).key, draft.other_versions
            for old in [k for k, (at, _) in self._failures.items() if now - at > _RETRY_SECONDS]:
                del self._failures[old]
            try:
                if key not in self._failures:
                    await self.provide(draft, wider, deadline)
                    return wider, []
            except OnyxError as error:
                if isinstance(error, Late) or key[0] == draft.set_for(needs).key:
                    raise
                self._failures[key] = time.monotonic(), str(error).strip()
            warnings = [f"It ran without the packages for its imports. {self._failures[key][1]}"]
        await self.provide(draft, needs, deadline)
        return needs, warnings


async def implied_by(draft: Plan, needs: Needs, own: Collection[str]) -> dict[str, str]:
    """The packages for its imports. `own` are the paths that its session has."""
    language, files, project = draft.language, draft.input.files, draft.project

    def find() -> dict[str, str]:
        if not (imported := imports_of(draft.code, files, language, draft.shell)):
            return {}
        paths = [*files, *own, *(project.files if project else ())]
        built = (name for order in needs.orders for name in order.own)
        named = {*built, *needs.declared, *needs.named, *language.packages}
        return implied_packages(imported, named, paths, language, draft.settings)

    if not language.installer:
        return {}
    is_quick = len(draft.code) < 4 * KIB and not (files or project or own)
    return find() if is_quick else await in_thread(find)  # A thread costs a millisecond.
