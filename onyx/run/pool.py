"""Starts sandboxes ahead of their calls. Each is handed out once and never comes back."""

import asyncio
import time
from collections import defaultdict
from contextlib import suppress

from onyx.backends import Backend
from onyx.config.schema import PoolSettings
from onyx.model import SandboxSpec, Unavailable
from onyx.sandbox.sandbox import Sandbox
from onyx.util.background import BackgroundTasks
from onyx.util.log import log

_REPLY_SECONDS = 0.01
_QUIET_PATIENCE = 3
_RETRY_PATIENCE = 10  # After a slower failure, a second try could outlast the client.


class Pool:
    def __init__(self, backend: Backend, settings: PoolSettings, quiet: asyncio.Event) -> None:
        self._backend, self._settings, self._quiet = backend, settings, quiet
        self._spares: defaultdict[SandboxSpec, list[asyncio.Task[Sandbox]]] = defaultdict(list)
        self._refills: dict[SandboxSpec, asyncio.Task[None]] = {}
        self._tasks = BackgroundTasks()
        self._closed = False

    async def take(self, spec: SandboxSpec) -> Sandbox:
        """Hands out a spare, even one that is still starting, or else a new sandbox."""
        spares, began = self._spares[spec], time.monotonic()
        while spares:
            spare = spares.pop(0)
            if not spare.done():
                try:
                    return await _await_spare(spare)
                except Unavailable as error:
                    if time.monotonic() - began > _RETRY_PATIENCE:
                        raise
                    log.info("replacing a spare", cause=str(error))
            elif _is_ready(spare):
                if spare.result().alive:
                    return spare.result()
                spare.result().discard()
        return await Sandbox.start(self._backend, spec)

    def retire(self, sandbox: Sandbox) -> None:
        """Destroys a used sandbox and starts another, once the reply is on its way."""
        asyncio.get_running_loop().call_later(_REPLY_SECONDS, sandbox.discard)
        self.keep_warm(sandbox.spec)

    def keep_warm(self, spec: SandboxSpec) -> None:
        """Refills the spares of this kind soon, and restarts its idle time."""
        if self._settings.size and not self._closed:
            if refill := self._refills.get(spec):
                refill.cancel()
            self._refills[spec] = self._tasks.start(self._refill(spec))

    async def close(self) -> None:
        self._closed = True
        for spec in self._spares:
            self._empty(spec)
        await self._tasks.cancel()

    async def _refill(self, spec: SandboxSpec) -> None:
        spares = self._spares[spec]
        # Starting a container takes CPU from the reply on its way out, and from other calls.
        await asyncio.sleep(_REPLY_SECONDS)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._quiet.wait(), _QUIET_PATIENCE)
        for spare in filter(_is_ready, list(spares)):
            await spare.result().keep_alive(self._settings.idle)
        while len(spares) < self._settings.size:
            spares.append(self._tasks.start(self._start_spare(spec)))
        await asyncio.sleep(self._settings.idle)
        self._empty(spec)

    async def _start_spare(self, spec: SandboxSpec) -> Sandbox:
        sandbox = await Sandbox.start(self._backend, spec)
        await sandbox.keep_alive(self._settings.idle)
        return sandbox

    def _empty(self, spec: SandboxSpec) -> None:
        spares = self._spares[spec]
        for spare in spares:
            if _is_ready(spare):
                spare.result().discard()
            spare.cancel()
        spares.clear()


def _is_ready(spare: asyncio.Task[Sandbox]) -> bool:
    return spare.done() and not spare.cancelled() and not spare.exception()


async def _await_spare(spare: asyncio.Task[Sandbox]) -> Sandbox:
    try:
        return await spare
    except asyncio.CancelledError:
        if _is_ready(spare):  # It arrived just as its caller left.
            spare.result().discard()
        raise
