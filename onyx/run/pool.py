"""Starts sandboxes ahead of their calls. Each is handed out once and never comes back."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from onyx.backends import Backend
from onyx.config.schema import PoolSettings
from onyx.model import SandboxSpec, Unavailable
from onyx.sandbox.sandbox import Sandbox, State
from onyx.util.background import BackgroundTasks
from onyx.util.log import log
from onyx.util.units import MIB

_REPLY_SECONDS = 0.01
_SHORT_CALL, _VERY_SHORT_CALL = 3, 0.2  # How long a refill, and a removal, give way.
_RETRY_PATIENCE = 10  # After a slower failure, a second try could outlast the client.
_BURST_SECONDS = 60
MOST_SPARES = 8
OVERHEAD = 8 * MIB  # The engine keeps a process for each container.
_UNMEASURED = 64 * MIB

_Spare = asyncio.Task[Sandbox]


@dataclass(eq=False)
class _Kind:
    """The spares of one spec, and the demand for them."""

    spec: SandboxSpec
    guaranteed: int
    """This many are kept whatever the memory budget says."""
    usual: int = 1
    spares: list[_Spare] = field(default_factory=list)
    calls: int = 0
    queued: int = 0
    """Those of the calls that have yet to get their turn."""
    peak: int = 0
    """The most calls at once, lately."""
    weight: int | None = None
    used_at: float = 0
    refill: asyncio.Task[None] | None = None

    @property
    def wanted(self) -> int:
        return max(self.guaranteed, self.usual, min(self.peak, MOST_SPARES))

    @property
    def bytes_each(self) -> int:
        return OVERHEAD + (self.weight or _UNMEASURED)

    def trim(self, keep: int) -> None:
        for spare in self.spares[keep:]:
            if _is_ready(spare):
                spare.result().discard()
            spare.cancel()
        del self.spares[keep:]


class Pool:
    def __init__(self, backend: Backend, settings: PoolSettings, quiet: asyncio.Event) -> None:
        self._backend, self._settings, self._quiet = backend, settings, quiet
        self._kinds: dict[SandboxSpec, _Kind] = {}
        self._tasks = BackgroundTasks()
        self._is_on = bool(settings.size)

    @contextmanager
    def expecting(self, spec: SandboxSpec) -> Iterator[Callable[[], None]]:
        """Counts a call as demand. The function that it gives says that the call has its turn."""
        kind, queued = self._kind(spec), 1
        kind.calls, kind.queued = kind.calls + 1, kind.queued + 1
        kind.peak = max(kind.peak, kind.calls)
        asyncio.get_running_loop().call_soon(self._supply_queue, kind)

        def admitted() -> None:
            nonlocal queued
            kind.queued, queued = kind.queued - queued, 0

        try:
            yield admitted
        finally:
            admitted()
            kind.calls -= 1

    async def take(self, spec: SandboxSpec, better: Sequence[SandboxSpec] = ()) -> Sandbox:
        """Hands out a spare, even one that is still starting, or else a new sandbox.

        One of the `better` kinds goes first, but only if it is ready.
        """
        for spares in (self._kinds[each].spares for each in better if each in self._kinds):
            for spare in filter(_is_ready, spares):
                if spare.result().alive:
                    spares.remove(spare)
                    return spare.result()
        kind, began = self._kind(spec), time.monotonic()
        asyncio.get_running_loop().call_soon(self._supply_queue, kind)
        while kind.spares:
            spare = kind.spares.pop(0)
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
        """Destroys a used sandbox, once the reply is on its way."""

        async def discard() -> None:
            try:  # One in which nothing runs any more can also wait for other replies.
                await self._give_way(_VERY_SHORT_CALL if sandbox.state is State.STOPPED else 0)
            finally:
                sandbox.discard()

        self._tasks.start(discard())

    def keep_warm(self, spec: SandboxSpec, usual: int = 1, *, optional: bool = False) -> None:
        """Refills the spares of this kind soon, and restarts its idle time.

        An `optional` kind has spares only as far as the memory budget goes.
        """
        if self._is_on:
            kind = self._kind(spec)
            kind.usual, kind.used_at = max(kind.usual, usual), time.monotonic()
            if optional:
                kind.guaranteed = 0
            if kind.refill:
                kind.refill.cancel()
            kind.refill = self._tasks.start(self._refill(kind))

    def drop_spares(self) -> bool:
        """Says whether there were any, other than those that failed to start."""
        spares = (each for kind in self._kinds.values() for each in kind.spares)
        had_any = any(not each.done() or _is_ready(each) for each in spares)
        for kind in self._kinds.values():
            kind.trim(0)
        return had_any

    async def close(self) -> None:
        self._is_on = False
        self.drop_spares()
        await self._tasks.cancel()

    def _kind(self, spec: SandboxSpec) -> _Kind:
        return self._kinds.get(spec) or self._kinds.setdefault(
            spec, _Kind(spec, self._settings.size)
        )

    def _supply_queue(self, kind: _Kind) -> None:
        """Starts a sandbox at once for each call that would otherwise wait for one."""
        while len(kind.spares) < min(kind.queued, kind.wanted) and self._add_spare(kind):
            self.keep_warm(kind.spec)  # So that it expires, should the call never come for it.

    async def _refill(self, kind: _Kind) -> None:
        """Starts spares one by one, and gives them back as the demand for them fades."""
        patience, idle = time.monotonic() + _SHORT_CALL, self._settings.idle
        await self._give_way(_SHORT_CALL)
        kind.spares[:] = [each for each in kind.spares if not each.done() or _is_ready(each)]
        for spare in list(filter(_is_ready, kind.spares)):
            await spare.result().keep_alive(idle)
        while True:
            if starting := [each for each in kind.spares if not each.done()]:
                await asyncio.wait(starting)
                if not all(map(_is_ready, starting)):
                    break
                await self._give_way(patience - time.monotonic())
            elif len(kind.spares) >= kind.wanted or not self._add_spare(kind):
                break
        await asyncio.sleep(min(idle, _BURST_SECONDS))
        kind.peak = kind.calls
        kind.trim(kind.wanted)
        await asyncio.sleep(idle - _BURST_SECONDS)
        kind.trim(0)

    async def _give_way(self, seconds: float) -> None:
        """The engine's work takes CPU from a reply on its way out, and from other calls."""
        await asyncio.sleep(_REPLY_SECONDS)
        if seconds > 0 and not self._quiet.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._quiet.wait(), seconds)
            await asyncio.sleep(_REPLY_SECONDS)

    def _add_spare(self, kind: _Kind) -> bool:
        """Starts one if there is room, or if kinds that were used longer ago can make room."""

        def fits() -> bool:
            held = sum(len(each.spares) * each.bytes_each for each in self._kinds.values())
            return (
                len(kind.spares) < kind.guaranteed
                or held + kind.bytes_each <= self._settings.memory
            )

        for other in sorted(self._kinds.values(), key=lambda each: each.used_at):
            if not fits() and other.used_at < kind.used_at:
                other.trim(other.guaranteed)
        if is_added := self._is_on and fits():
            kind.spares.append(self._tasks.start(self._start_spare(kind)))
        return is_added

    async def _start_spare(self, kind: _Kind) -> Sandbox:
        sandbox = await Sandbox.start(self._backend, kind.spec, is_spare=True)
        # The first to read an image's files is charged for them, so the lightest is the true one.
        kind.weight = min(filter(None, [kind.weight, sandbox.peak_memory]), default=None)
        await sandbox.keep_alive(self._settings.idle)
        return sandbox


def _is_ready(spare: _Spare) -> bool:
    return spare.done() and not spare.cancelled() and not spare.exception()


async def _await_spare(spare: _Spare) -> Sandbox:
    try:
        return await spare
    except asyncio.CancelledError:
        if _is_ready(spare):  # It arrived just as its caller left.
            spare.result().discard()
        raise
