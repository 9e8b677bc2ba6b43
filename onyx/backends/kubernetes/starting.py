"""Waits for a pod to start, and asks for room if the quota or the nodes are full."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from typing import Any

from kubernetes.utils import parse_quantity

from onyx.backends.kubernetes.cluster import Cluster, Refused
from onyx.backends.kubernetes.pod import Pod
from onyx.model import Unavailable

MakeRoom = Callable[[], bool]
"""Ends something that can do without its pods, and says whether there was any."""

_PATIENCE = 40
# Room takes a moment to show, and someone else may take it.
_ROOM_SECONDS, _MOST_ASKED = 2, 3
_HOPELESS = ("ErrImageNeverPull", "ErrImagePull", "ImagePullBackOff", "InvalidImageName")
_QUOTA_FULL = re.compile(r"exceeded quota.* requested: (\S+), used.* limited: (\S*\w)")
_NODES_FULL = re.compile(r"Unschedulable .*(Insufficient|Too many pods)")


async def within_quota(start: Callable[[], Awaitable[Pod]], make_room: MakeRoom) -> Pod:
    for _ in range(_MOST_ASKED):
        try:
            return await start()
        except Refused as error:
            if not _is_for_want_of_room(str(error)):
                raise
        make_room()
        await asyncio.sleep(_ROOM_SECONDS)
    return await start()


async def until_running(cluster: Cluster, name: str, make_room: MakeRoom | None) -> None:
    """Without `make_room`, it does not wait for room either."""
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
        is_full = _NODES_FULL.match(cause)
        if now - began > _PATIENCE or (is_full and not make_room):
            raise Unavailable(
                f"The pod is still downloading or waiting for room ({cause}). Call again."
            )
        if is_full and make_room and asked < _MOST_ASKED and now > ask_at and make_room():
            asked, ask_at = asked + 1, now + _ROOM_SECONDS
        await asyncio.sleep(0.1)


def _is_for_want_of_room(refusal: str) -> bool:
    """Whether a quota refused a pod that it would take if it were empty."""
    if not (parts := _QUOTA_FULL.search(refusal)):
        return False
    asked, limits = (dict(each.split("=") for each in part.split(",")) for part in parts.groups())
    return all(parse_quantity(asked[key]) <= parse_quantity(limits[key]) for key in limits)


def _cause_in(status: dict[str, Any]) -> str:
    """The cluster's reason and message for a pod that is not running."""
    [state] = [each["state"] for each in status.get("containerStatuses", ())] or [{}]
    detail = (
        state.get("waiting")
        or state.get("terminated")
        or (status.get("conditions") or [status])[-1]
    )
    return f"{detail.get('reason', '')} {detail.get('message', '')}".strip().rstrip(".")
