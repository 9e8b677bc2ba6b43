"""A call's arguments: taken in every form that clients send, and checked before anything runs."""

import json
import math
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from onyx.errors import BadRequest, suggest
from onyx.languages.language import Language
from onyx.languages.registry import Registry
from onyx.units import KIB, show_size

ARGUMENTS = ("language", "code", "stdin", "args", "timeout")

_ARGS_BYTES = 100 * KIB  # Linux takes 128 KiB for one argument.
_OPENING_FENCE = re.compile(r"(`{3,}|~{3,})[^`]*")


@dataclass(frozen=True)
class Request:
    language: Language
    code: str
    timeout: float
    stdin: bytes = b""
    args: tuple[str, ...] = ()
    warnings: list[str] = field(default_factory=list)


def parse_request(
    arguments: Mapping[str, object], registry: Registry, offered: Collection[str] = ARGUMENTS
) -> Request:
    given = {name: value for name, value in arguments.items() if value is not None}
    for name in given.keys() - offered:
        raise BadRequest(
            f"There is no argument {name[:100]!r}.{suggest(name, offered)} "
            f"The arguments are: {', '.join(offered)}."
        )
    for name in "language", "code":
        if name not in given:
            raise BadRequest(f"`{name}` is required.")
    language = registry.find(_text("language", given["language"]))
    limits, warnings = language.limits, list[str]()

    code, stdin = _text("code", given["code"]), given.get("stdin", b"")
    stdin = stdin if isinstance(stdin, bytes) else encode("stdin", _text("stdin", stdin))
    _check_size("`code`", len(encode("code", code)), limits.code)
    _check_size("`stdin`", len(stdin), limits.input)
    code = unwrap(code)
    if not code.strip():
        raise BadRequest("`code` is empty. Pass the program's source.")

    timeout = _seconds(given.get("timeout")) or min(limits.timeout, limits.max_timeout)
    if timeout > limits.max_timeout:
        warnings.append(f"The timeout was lowered to the maximum, {limits.max_timeout:g} s.")
        timeout = limits.max_timeout

    args = strings("args", given.get("args"))
    _check_size("`args`", sum(len(encode("args", arg)) + 1 for arg in args), _ARGS_BYTES)
    if any("\0" in arg for arg in args):
        raise BadRequest("`args` cannot hold a NUL character. Pass such data in `stdin`.")
    return Request(language, code, timeout, stdin, args, warnings)


def unwrap(code: str) -> str:
    """The source itself, without a byte-order mark, carriage returns or a fence around it."""
    code = code.removeprefix("\ufeff").replace("\r\n", "\n")
    first, _, rest = code.strip().partition("\n")
    fence = _OPENING_FENCE.fullmatch(first)
    if fence and rest.endswith(fence[1]):
        return rest.rstrip(fence[1][0])
    return code


def strings(name: str, value: object) -> tuple[str, ...]:
    value = decoded(value)
    if value is None:
        return ()
    if not isinstance(value, list | tuple):
        raise BadRequest(f'`{name}` must be a list of strings, such as ["a", "b"].')
    return tuple(_text(name, item) for item in value)


def decoded(value: object) -> object:
    """Some clients send lists, objects, numbers and null as JSON inside a string."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value or "null")
    return value


def encode(name: str, text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise BadRequest(f"`{name}` has half a surrogate pair at index {error.start}.") from None


def _text(name: str, value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, int | float):  # A client that parses what looks like JSON.
        return json.dumps(value)
    raise BadRequest(f"`{name}` takes text, not {type(value).__name__}.")


def _seconds(value: object) -> float | None:
    value = decoded(value)
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < math.inf:
        raise BadRequest(f"`timeout` must be a number of seconds above 0, not {str(value)[:40]}.")
    return value


def _check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise BadRequest(f"{what} is {size:,} bytes, and the limit is {show_size(limit)}.")
