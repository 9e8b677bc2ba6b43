"""Makes the engine's named pipe, on Windows, behave as a socket does.

The SDK's own raises errors that are no `OSError`, takes the end of a stream for one, reads without
waiting in `recv`, and uses a connection again after the engine has closed it.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pywintypes
import win32pipe
from docker.transport.npipeconn import NpipeHTTPAdapter, NpipeHTTPConnection
from docker.transport.npipesocket import NpipeSocket
from urllib3 import HTTPConnectionPool

_DISCONNECTED = 233


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except pywintypes.error as error:
        if error.winerror == _DISCONNECTED:
            raise BrokenPipeError(error.strerror) from error
        raise OSError(None, error.strerror, None, error.winerror) from error


class _Pipe(NpipeSocket):
    def connect(self, address: str, retry_count: int = 0) -> None:
        with _as_os_errors():
            super().connect(address, retry_count)

    def send(self, string: Any, flags: int = 0) -> int:
        with _as_os_errors():
            return int(super().send(string, flags))

    def recv_into(self, buf: Any, nbytes: int = 0) -> int:
        with suppress(BrokenPipeError), _as_os_errors():
            return int(super().recv_into(buf, nbytes))
        return 0

    def recv(self, bufsize: int, flags: int = 0) -> Any:
        buffer = bytearray(bufsize)
        return bytes(buffer[: self.recv_into(buffer)])


class _Connection(NpipeHTTPConnection):
    sock: Any

    def connect(self) -> None:
        pipe = _Pipe()
        pipe.settimeout(self.timeout)
        pipe.connect(self.npipe_path)
        self.sock = pipe

    @property
    def is_connected(self) -> bool:
        with suppress(pywintypes.error):
            return bool(self.sock) and not win32pipe.PeekNamedPipe(self.sock._handle, 0)[1]
        return False


class _Pool(HTTPConnectionPool):
    def __init__(self, path: str, seconds: int, size: int) -> None:
        super().__init__("localhost", maxsize=size)
        self._path, self._seconds = path, seconds

    def _new_conn(self) -> Any:
        return _Connection(self._path, self._seconds)


class PipeAdapter(NpipeHTTPAdapter):
    def __init__(self, replaced: NpipeHTTPAdapter) -> None:
        super().__init__(replaced.npipe_path)
        self._pool = _Pool(replaced.npipe_path, replaced.timeout, replaced.max_pool_size)

    def get_connection(self, url: Any, proxies: Any = None) -> Any:
        return self._pool
