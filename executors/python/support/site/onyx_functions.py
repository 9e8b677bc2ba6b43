"""Gives a program the functions that run in the host program. The host's side has the protocol."""

from __future__ import annotations

import builtins
import contextlib
import json
import os
import socket
import threading
from collections.abc import Callable
from io import FileIO
from typing import Any

ABOUT = "/onyx/build/functions.json"
NOT_RAISED = (Exception, MemoryError)  # The launcher would take the second for the program's own.
LARGE = 256 * 1024

given: dict[str, Any] = {"names": []}
lent: list[tuple[dict[str, Any], str, object, dict[str, Any]]] = []
"""Each place that has a function, its name, the function, and whatever that hides."""
idle: list[socket.socket] = []
"""Each thread takes a connection for the length of its call."""
large_calls = threading.Semaphore(2)
"""The host holds only so much that it has yet to read."""


def renew(variables: dict[str, Any]) -> None:
    """Takes an earlier call's functions out of the variables, and puts in this call's."""
    hang_up()
    while lent:
        place, name, function, hidden = lent.pop()
        if place.get(name) is function:
            del place[name]
            place.update(hidden)
    given["names"] = []
    with contextlib.suppress(FileNotFoundError), FileIO(ABOUT) as file:
        given.update(json.load(file))
    for name in given["names"]:
        function = function_named(name)
        # The program's modules get it too, unless that would replace one of Python's own.
        for place in [variables] if hasattr(builtins, name) else [variables, vars(builtins)]:
            lent.append((place, name, function, {name: place[name]} if name in place else {}))
            place[name] = function


def function_named(name: str) -> Callable[..., Any]:
    def function(*arguments: object, **keywords: object) -> Any:
        if name not in given["names"]:
            raise NameError(f"The function {name} lasted only for the call that gave it.")
        request = json.dumps([name, arguments, keywords], allow_nan=False, ensure_ascii=False)
        with large_calls if len(request) > LARGE else contextlib.nullcontext():
            answer = ask(request.encode(errors="surrogatepass"))
        if "error" in answer:
            raise exception(*answer["error"])
        return answer["value"]

    function.__name__ = function.__qualname__ = name
    function.__module__ = "__main__"  # Where pickle will find it.
    return function


def ask(request: bytes) -> Any:
    if len(request) > given["longest"]:
        raise ValueError(f"The arguments are over the limit of {given['longest']:,} bytes.")
    connection = take_connection()
    try:
        connection.sendall(len(request).to_bytes(4, "big") + request)
        answer = receive(connection, int.from_bytes(receive(connection, 4), "big"))
    except BaseException:
        connection.close()
        raise
    idle.append(connection)
    return json.loads(answer)


def take_connection() -> socket.socket:
    with contextlib.suppress(IndexError):
        return idle.pop()
    connection = socket.socket()
    connection.settimeout(None)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.connect(("127.0.0.1", given["port"]))
    return connection


def receive(connection: socket.socket, length: int) -> bytearray:
    data = bytearray()
    while len(data) < length:
        if not (part := connection.recv(length - len(data))):
            raise ConnectionError("The host has hung up, as it does when it is sent too much.")
        data += part
    return data


def exception(name: str, message: str, *bases: str) -> Exception:
    """One of the nearest built-in type that takes a message."""
    for each in name, *bases:
        kind = getattr(builtins, each, None)
        if isinstance(kind, type) and issubclass(kind, Exception) and kind not in NOT_RAISED:
            with contextlib.suppress(TypeError):
                return kind(message if each == name else f"{name}: {message}")
    return RuntimeError(f"{name}: {message}")


def hang_up() -> None:
    while idle:
        idle.pop().close()


os.register_at_fork(after_in_child=hang_up)
