"""Creates a pod and waits for it, and asks for room if the quota or the nodes are full."""

import asyncio
import re
import time
from collections.abc import Callable
from typing import Any

from onyx.backends.kubernetes.cluster import Cluster, Refused
from onyx.model import Unavailable

MakeRoom = Callable[[], bool]
"""Ends something that can do without its pods, and says whether there was any."""

_PATIENCE = 40
# Room takes a moment to show. And a pod that can never fit must not cost everyone theirs.
_ROOM_SECONDS, _MOST_ASKED = 2, 3
_HOPELESS = ("ErrImageNeverPull", "ErrImagePull", "ImagePullBackOff", "InvalidImageName")
_NODES_FULL = re.compile(r"Unschedulable .*(Insufficient|Too many pods)")


async def create(cluster: Cluster, manifest: dict[str, Any], make_room: MakeRoom) -> None:
    for _ in range(_MOST_ASKED):
        try:
            return await cluster.create(manifest)
        except Refused as error:
            if "exceeded quota" not in str(error):
                raise
        make_room()
        await asyncio.sleep(_ROOM_SECONDS)
    return await cluster.create(manifest)


async def until_running(cluster: Cluster, name: str, make_room: MakeRoom) -> None:
    began, asked, ask_at = time.monotonic(), 0, 0.0
    while (status := (await cluster.read(name))["status"])["phase"] != "Running":
        cause, now = _cause_in(status), time.monotonic()
        if cause.startswith(_HOPELESS):
            raise Unavailable(
                f"The pod cannot get its image ({cause}). Run `onyx pull`, then push the image "
                "to the registry named under [kubernetes] or load it onto the nodes."
            )
        if status["phase"] != "Pending":
            raise Unavailable(f"The pod ended as it started ({cause}).")
        if now - began > _PATIENCE:
            raise Unavailable(
                f"The pod is still downloading or waiting for room ({cause}). Call again."
            )
        if _NODES_FULL.match(cause) and asked < _MOST_ASKED and now > ask_at and make_room():
            asked, ask_at = asked + 1, now + _ROOM_SECONDS
        await asyncio.sleep(0.1)


def _cause_in(status: dict[str, Any]) -> str:
    """The cluster's reason and message for a pod that is not running."""
    [state] = [each["state"] for each in status.get("containerStatuses", ())] or [{}]
    detail = (
        state.get("waiting")
        or state.get("terminated")
        or (status.get("conditions") or [status])[-1]
    )
    return f"{detail.get('reason', '')} {detail.get('message', '')}".strip().rstrip(".")
