"""Argument values, in every form that clients send them."""

import json
import math
from contextlib import suppress

from onyx.errors import BadRequest


def text(name: str, value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, int | float):  # A client that parses what looks like JSON.
        return json.dumps(value)
    raise BadRequest(f"`{name}` takes text, not {type(value).__name__}.")


def strings(name: str, value: object) -> tuple[str, ...]:
    value = decoded(value)
    if value is None:
        return ()
    if not isinstance(value, list | tuple):
        raise BadRequest(f'`{name}` must be a list of strings, such as ["a", "b"].')
    return tuple(text(name, item) for item in value)


def seconds(name: str, value: object) -> float | None:
    value = decoded(value)
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < math.inf:
        raise BadRequest(f"`{name}` must be a number of seconds above 0, not {str(value)[:40]!r}.")
    return value


def decoded(value: object) -> object:
    """Some clients send lists, objects, numbers and null as JSON inside a string."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value or "null")
    return value


def encode(name: str, value: str) -> bytes:
    try:
        return value.encode()
    except UnicodeEncodeError as error:
        raise BadRequest(f"`{name}` has half a surrogate pair at index {error.start}.") from None
