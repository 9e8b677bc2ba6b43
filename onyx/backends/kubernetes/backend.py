"""Starts pods, and sees that none is left behind."""

import asyncio
import math
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from onyx.backends import Capacity
from onyx.backends.kubernetes import proof, replicas, starting
from onyx.backends.kubernetes.cluster import Cluster, Refused
from onyx.backends.kubernetes.lockdown import CACHE, ROLE, TOGETHER, check_spec, pod_spec
from onyx.backends.kubernetes.pod import Pod
from onyx.backends.owner import SERVER, is_dead, new_owner
from onyx.config.schema import Settings
from onyx.model import ContainerSpec, ImageSpec, Mount, Unavailable
from onyx.util.background import BackgroundTasks
from onyx.util.deadline import Deadline
from onyx.util.log import log

# A cluster's size says nothing of this replica's share. `concurrency` under [engine] does.
_CAPACITY = Capacity(cpus=8, memory=math.inf)
_SWEEP_SECONDS = 60


class KubernetesBackend:
    def __init__(
        self, settings: Settings, probe: ContainerSpec, make_room: starting.MakeRoom
    ) -> None:
        """`probe` is a container with Python, for the pods that test the cluster."""
        self._settings, self._waived = settings.kubernetes, settings.engine.waive
        self._probe, self._make_room = probe, make_room
        self._cluster = Cluster(self._settings.namespace)
        self._labels = new_owner()
        self._in_use: dict[str, Pod | None] = {}
        self._proof: asyncio.Task[None] | None = None
        self._removals, self._tasks = BackgroundTasks(), BackgroundTasks()
        self._claims: dict[str, list[str]] = {}
        """The access modes of those that are known to be there."""
        self._taken_over, self._taking_over = set[str](), asyncio.Lock()
        self.process_cap: int | None = None

    async def connect(self) -> Capacity:
        if not self._proof or (self._proof.done() and self._proof.exception()):
            self._proof = self._tasks.start(self._prove())
        await asyncio.shield(self._proof)
        return _CAPACITY

    async def check(self) -> None:
        await self._cluster.find(SERVER, limit=1)
        await self.connect()

    async def check_sharing(self, folder: Path) -> None:
        await replicas.check_sharing(self._cluster, folder)

    async def has(self, image: ImageSpec) -> bool:
        return True  # The operator has pushed it, and the node pulls it.

    async def provide(self, spec: ContainerSpec, deadline: Deadline) -> None:
        check_spec(spec)

    async def start(
        self, spec: ContainerSpec, command: Sequence[str], *, is_spare: bool = False
    ) -> Pod:
        await self.connect()
        check_spec(spec)
        mounts = [each for each in spec.mounts if await self._can_mount(each)]
        start = self._try_to_start if is_spare else self._start
        return await start(replace(spec, mounts=tuple(mounts)), command, "sandbox")

    async def close(self) -> None:
        await self._tasks.cancel()
        for name, pod in list(self._in_use.items()):
            pod.discard() if pod else self._release(name)
        await self._removals.finish(5)

    async def _can_mount(self, mount: Mount) -> bool:
        """A volume is the claim of its name. If there is none, there is also nothing to read."""
        try:
            if mount.source not in self._claims:
                claim = await self._cluster.claim(mount.source)
                self._claims[mount.source] = claim["spec"]["accessModes"]
        except Refused as error:
            if mount.writable:
                raise Unavailable(
                    f"Packages need the claims and the role that deploy/kubernetes has. {error}"
                ) from None
            return False
        if not mount.writable:
            await self._take_over(mount)
        return True

    async def _take_over(self, mount: Mount) -> None:
        """Has a writer mount it first, since a volume that is in use cannot change hands."""
        async with self._taking_over:
            if mount.source not in self._taken_over:
                writer = replace(self._probe, mounts=(mount._replace(writable=True),))
                (await self._start(writer, proof.COMMAND, "sandbox")).discard()
                self._taken_over.add(mount.source)

    async def _start(self, spec: ContainerSpec, command: Sequence[str], role: str) -> Pod:
        start = partial(self._try_to_start, spec, command, role, self._make_room)
        return await starting.within_quota(start, self._make_room)

    async def _try_to_start(
        self,
        spec: ContainerSpec,
        command: Sequence[str],
        role: str,
        make_room: starting.MakeRoom | None = None,
    ) -> Pod:
        name = f"onyx-{uuid.uuid4().hex[:16]}"
        labels = self._labels | {ROLE: role, "onyx.language": spec.image.name[:63]}
        pod_wanted = pod_spec(spec, command, self._settings)
        if any("ReadWriteMany" not in self._claims[each.source] for each in spec.mounts):
            labels[CACHE], pod_wanted["affinity"] = "yes", TOGETHER
        manifest = {"metadata": {"name": name, "labels": labels}, "spec": pod_wanted}
        expires = time.monotonic() + self._settings.deadline
        self._in_use[name] = None
        creating = self._removals.start(self._cluster.create(manifest))
        try:
            await asyncio.shield(creating)
            await starting.until_running(self._cluster, name, make_room)
            stream = await self._cluster.attach(name)
        except BaseException:
            creating.add_done_callback(lambda _: self._release(name))
            raise
        pod = Pod(self._cluster, name, stream, expires, partial(self._release, name))
        self._in_use[name] = pod
        return pod

    async def _prove(self) -> None:
        """Tests the cluster. The listener is not labelled a sandbox, so no policy shields it."""
        starts = [self._start(self._probe, proof.COMMAND, role) for role in ("sandbox", "listener")]
        started = await asyncio.gather(*starts, return_exceptions=True)
        pods = [each for each in started if isinstance(each, Pod)]
        try:
            for failure in started:
                if isinstance(failure, BaseException):
                    raise failure
            sandbox, listener = pods
            address = (await self._cluster.read(listener.name))["status"]["podIP"]
            await proof.prove_no_network(sandbox, listener, address)
            if "processes" not in self._waived:
                self.process_cap = await proof.process_cap(sandbox)
                if not self.process_cap:
                    raise Unavailable(
                        f"This cluster lets a pod start {proof.MOST_PROCESSES:,} processes. "
                        "Set the kubelet's podPidsLimit, or do without by setting "
                        'waive = ["processes"] under [engine] in images.toml.'
                    )
        finally:
            for pod in pods:
                pod.discard()
        log.info("the cluster isolates sandboxes", process_cap=self.process_cap)
        self._tasks.start(self._sweep_for_ever())

    def _release(self, name: str) -> None:
        if name in self._in_use:
            del self._in_use[name]
            self._removals.start(self._cluster.delete(name))

    async def _sweep_for_ever(self) -> None:
        while True:
            with suppress(Unavailable):
                for pod in filter(self._is_orphan, await self._cluster.find(SERVER)):
                    self._removals.start(self._cluster.delete(pod["metadata"]["name"]))
            await asyncio.sleep(_SWEEP_SECONDS)

    def _is_orphan(self, pod: dict[str, Any]) -> bool:
        labels = pod["metadata"]["labels"]
        if labels[SERVER] == self._labels[SERVER]:
            return pod["metadata"]["name"] not in self._in_use
        # A dead server's pods end by themselves but stay listed. A live one's are gone by then.
        age = time.time() - datetime.fromisoformat(pod["metadata"]["creationTimestamp"]).timestamp()
        ended = pod["status"]["phase"] in ("Succeeded", "Failed")
        overdue = age > pod["spec"].get("activeDeadlineSeconds", math.inf)
        return is_dead(labels) or (ended and overdue)
