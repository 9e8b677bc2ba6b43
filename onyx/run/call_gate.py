"""The gate as a call's script has it: its own set's record, and nothing else."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from onyx.config.schema import Settings
from onyx.installers.order import commands_in
from onyx.packages.cache import PackageCache
from onyx.run.request import Request
from onyx.sandbox.sandbox import Sandbox


@asynccontextmanager
async def gate_for(
    request: Request, sandbox: Sandbox, cache: PackageCache, settings: Settings, missed: list[str]
) -> AsyncIterator[list[str]]:
    """Gives the words to put before the command, and adds to `missed` what it asked for in vain."""
    installer, is_live = request.language.installer, settings.packages.live
    if not (installer and _has_use_for_it(request, is_live and settings.offers_packages)):
        yield []
        return
    from onyx.packages.gate.gate import Gate  # Slow to import, and most calls have no use for it.
    from onyx.packages.gate.registry import Registry

    await sandbox.make_way_for_script()
    async with AsyncExitStack() as stack:
        registry = Registry(installer, settings.packages) if is_live else None
        if registry:
            await stack.enter_async_context(registry)
        record = partial(cache.record, request.language, sandbox.packages)
        gate = Gate(installer, record if sandbox.packages else None, registry)
        yield await stack.enter_async_context(gate.opened_in(sandbox))
    missed += gate.refused


def _has_use_for_it(request: Request, is_live: bool) -> bool:
    """Opening it costs a process, which a script that starts no package manager is spared."""
    installer = request.language.installer
    if not (installer and request.is_script and request.language.settings.network == "none"):
        return False
    if request.orders:
        return True
    return bool(
        (request.package_set or is_live) and installer.commands & commands_in(request.scripts)
    )
