"""One pod, seen through its attach stream."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from websockets.asyncio.client import ClientConnection

from onyx.backends.kubernetes.cluster import Cluster
from onyx.backends.kubernetes.stream import PodStream
from onyx.model import Unavailable


class Pod(PodStream):
    def __init__(
        self,
        cluster: Cluster,
        name: str,
        socket: ClientConnection,
        expires: float,
        remove: Callable[[], None],
    ) -> None:
        super().__init__(socket)
        self.name, self.expires = name, expires
        self._cluster, self._remove = cluster, remove

    async def attach(self, argv: Sequence[str]) -> PodStream:
        return PodStream(await self._cluster.attach(self.name, argv))

    async def reachable(self) -> bool:
        with suppress(Unavailable):
            return bool(await self._cluster.read(self.name))
        return False

    async def ran_out_of_memory(self) -> bool:
        # The cause reaches the pod's status a few seconds after the stream has ended.
        with suppress(Unavailable):
            for _ in range(40):
                pod = await self._cluster.read(self.name)
                if pod["status"]["containerStatuses"][0]["state"].get("terminated"):
                    return killed_for_memory(pod)
                await asyncio.sleep(0.25)
        return False

    async def met_memory_cap(self, seconds: float) -> bool:
        return False  # Kubernetes tells only of a pod that has ended.

    def discard(self) -> None:
        super().discard()
        self._remove()


def killed_for_memory(pod: dict[str, Any]) -> bool:
    """Whether the memory cap ended this pod, as on cgroup v2 it does when any process meets it.

    There the runtime can miss the cause, and report only the SIGKILL. Nothing inside can send that
    to process 1, so it was the kernel unless Kubernetes says that it ended the pod itself.
    """
    status = pod["status"]
    ended = status["containerStatuses"][0]["state"]["terminated"]
    by_kubernetes = (
        pod["metadata"].get("deletionTimestamp")
        or status.get("reason")
        or any(each["type"] == "DisruptionTarget" for each in status.get("conditions", ()))
    )
    killed = (ended.get("reason"), ended.get("exitCode")) == ("Error", 137)
    return ended.get("reason") == "OOMKilled" or (killed and not by_kubernetes)
