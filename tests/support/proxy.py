"""A relay that a test puts in front of a real engine or registry, to make it misbehave."""

import os
import socket
import threading
import time
from contextlib import suppress

import docker


def engine_socket():
    adapter = docker.from_env().api._custom_adapter
    return adapter.socket_path


class Proxy:
    """Listens on a Unix socket, or else at an address. The target may be of either kind."""

    def __init__(self, target, path=None, address=("127.0.0.1", 0)):
        self.target, self.path, self.address = target, path and str(path), address
        self.flowing = threading.Event()
        self.flowing.set()
        self.edits = {}
        """Bytes to replace in the answers, by others of the same length."""
        self.request_edits = {}
        """The same for the requests."""
        self.delay = 0
        """Seconds that each request is held up."""
        self.hangs_up = True
        """Whether a client's leaving is passed on."""
        self._sockets, self._accepting = [], None

    def start(self):
        listener = socket.socket(socket.AF_UNIX if self.path else socket.AF_INET)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(self.path or self.address)
        listener.listen(128)
        self.address = listener.getsockname()
        self._sockets.append(listener)
        self._accepting = threading.Thread(target=self._accept, args=[listener], daemon=True)
        self._accepting.start()
        return self

    def stop(self):
        if not self._sockets:
            return
        self._sockets[0].shutdown(socket.SHUT_RDWR)
        self._accepting.join()  # It may be taking in one last client.
        sockets, self._sockets = self._sockets, []
        for each in sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()
        self.flowing.set()
        if self.path:
            os.unlink(self.path)  # noqa: PTH108

    def _accept(self, listener):
        with suppress(OSError):
            while True:
                client, _ = listener.accept()
                server = socket.socket(
                    socket.AF_UNIX if isinstance(self.target, str) else socket.AF_INET
                )
                server.connect(self.target)
                self._sockets += [client, server]
                for ends in (client, server, False), (server, client, True):
                    threading.Thread(target=self._relay, args=ends, daemon=True).start()

    def _relay(self, source, sink, answers):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                self.flowing.wait()
                time.sleep(0 if answers else self.delay)
                for old, new in (self.edits if answers else self.request_edits).items():
                    data = data.replace(old, new)
                sink.sendall(data)
        if answers or self.hangs_up:
            with suppress(OSError):
                sink.shutdown(socket.SHUT_RDWR)
