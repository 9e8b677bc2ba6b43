"""Labels that say which server a container belongs to, and whether that server is dead."""

import os
import socket
import uuid
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import psutil

SERVER = "onyx.server"
_HOST, _PID = "onyx.host", "onyx.pid"


def new_owner() -> dict[str, str]:
    return {SERVER: uuid.uuid4().hex[:12], _HOST: _host(), _PID: str(os.getpid())}


def is_dead(labels: Mapping[str, str]) -> bool:
    """Whether the owner is certainly dead: it ran among this host's processes and is gone."""
    pid = labels.get(_PID, "")
    if labels.get(_HOST) != _host() or not pid.isdigit():
        return False
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
    except psutil.AccessDenied:
        return False


@cache
def _host() -> str:
    """Names the set of processes in which this one's id has a meaning."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot}-{Path('/proc/self/ns/pid').stat().st_ino}"
    except OSError:
        return uuid.uuid5(uuid.NAMESPACE_DNS, f"{socket.gethostname()}-{uuid.getnode()}").hex
