"""Runs inside a pod, never on the host: probe.py listen HOST | reach HOST | threads MOST."""

import _thread
import os
import socket
import sys
import time

PORT = 8000


def reach(host: str) -> bool:
    try:
        socket.create_connection((host, PORT), 1.5).close()
    except OSError:
        return False
    return True


def listen(host: str) -> None:
    """Says twice a second whether it can reach itself at the pod's address."""
    with socket.create_server(
        (host, PORT), family=socket.AF_INET6 if ":" in host else socket.AF_INET
    ) as server:
        while True:
            print(reach(host), flush=True)
            server.accept()[0].close()
            time.sleep(0.5)


def threads(most: int) -> int:
    """How many tasks exist when another is refused, or 0 if that many were all allowed."""
    _thread.stack_size(1 << 18)  # Small, but arm64 takes no less than 128 KiB.
    for _ in range(most):
        try:
            _thread.start_new_thread(time.sleep, (60,))
        except RuntimeError:
            processes = filter(str.isdigit, os.listdir("/proc"))  # noqa: PTH208
            return sum(len(os.listdir(f"/proc/{pid}/task")) for pid in processes)  # noqa: PTH208
    return 0


if __name__ == "__main__":
    what, argument = sys.argv[1:]
    if what == "listen":
        listen(argument)
    print(reach(argument) if what == "reach" else threads(int(argument)), flush=True)
    os._exit(0)
