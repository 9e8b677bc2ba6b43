"""One pod, seen through its attach stream."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed
from websockets.protocol import State

from onyx.backends import STDERR, STDOUT, Stream
from onyx.backends.kubernetes.cluster import Cluster
from onyx.model import Unavailable

_STDIN = b"\0"
_FRAME = 1 << 18


@dataclass(eq=False)
class Pod:
    _cluster: Cluster
    name: str
    _stream: ClientConnection
    expires: float
    _remove: Callable[[], None]
    _discarded: bool = False

    @property
    def alive(self) -> bool:
        return self._stream.state is State.OPEN and not self._discarded

    async def send(self, data: bytes) -> None:
        try:
            for at in range(0, len(data), _FRAME):
                await self._stream.send(_STDIN + data[at : at + _FRAME])
        except ConnectionClosed as error:
            raise ConnectionError(error) from error

    async def receive(self, seconds: float | None) -> tuple[int, bytes] | None:
        try:
            await asyncio.sleep(0)  # A flood must not keep the event loop to itself.
            async with asyncio.timeout(seconds):
                frame = await self._stream.recv(decode=False)
        except TimeoutError:
            return None
        except ConnectionClosed as error:
            raise ConnectionError(error) from error
        return (frame[0], frame[1:]) if frame and frame[0] in (STDOUT, STDERR) else None

    async def attach(self, argv: Sequence[str]) -> Stream:
        raise Unavailable("`functions` and `packages` work only on the Docker backend.")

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

    def discard(self) -> None:
        self._discarded = True
        self._stream.transport.abort()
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
