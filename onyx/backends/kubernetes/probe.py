"""Runs inside a pod, never on the host. It answers each line: listen, reach or threads."""

import _thread
import os
import socket
import sys
import time

PORT = 8000


def listen(host: str) -> int:
    """Opens the port for good. The kernel completes connections without any `accept`."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host, PORT), family=family).detach()


def reach(host: str) -> bool:
    try:
        socket.create_connection((host, PORT), 1.5).close()
    except OSError:
        return False
    return True


def threads(most: str) -> int:
    """How many tasks exist when another is refused, or 0 if that many were all allowed."""
    _thread.stack_size(1 << 18)  # Small, but arm64 takes no less than 128 KiB.
    for _ in range(int(most)):
        try:
            _thread.start_new_thread(time.sleep, (60,))
        except RuntimeError:
            return len(os.listdir("/proc/self/task"))  # noqa: PTH208
    return 0


if __name__ == "__main__":
    for question, argument in map(str.split, sys.stdin):
        print(globals()[question](argument), flush=True)
    os._exit(0)
