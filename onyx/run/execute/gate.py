"""The gate as a call's script has it: its own set's record, and nothing else."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from onyx.installer.project import commands_in
from onyx.packages.cache import PackageCache
from onyx.run.resolve.plan import Plan
from onyx.sandbox.sandbox import Sandbox


@asynccontextmanager
async def gate_for(
    plan: Plan, sandbox: Sandbox, cache: PackageCache, missed: list[str]
) -> AsyncIterator[list[str]]:
    """Gives the words to put before the command, and adds to `missed` what it asked for in vain."""
    installer, settings = plan.language.installer, plan.settings.packages
    if not (installer and _has_use_for_it(plan)):
        yield []
        return
    from onyx.packages.gate.gate import Gate  # Slow to import, and most calls have no use for it.
    from onyx.packages.gate.registry import Registry

    async with AsyncExitStack() as stack:
        registry = None
        if settings.live and plan.takes_packages:
            registry = await stack.enter_async_context(Registry(installer.site, settings))
        record = partial(cache.record, plan.language, sandbox.packages)
        gate = Gate(installer, record if sandbox.packages else None, registry)
        yield await stack.enter_async_context(gate.opened_in(sandbox))
    missed += gate.refused


def _has_use_for_it(plan: Plan) -> bool:
    """Opening it costs a process, which a script that starts no package manager is spared."""
    installer, is_live = plan.language.installer, plan.settings.packages.live
    if not (installer and plan.is_script and plan.language.settings.network == "none"):
        return False
    if not (plan.package_set or (is_live and plan.takes_packages)):
        return False
    return bool(plan.package_set.orders or commands_in(plan.needs.scripts) & {*installer.commands})
