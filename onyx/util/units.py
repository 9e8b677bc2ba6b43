"""Sizes as people write and read them, and what fits in one."""

import math
import re
from collections.abc import Mapping
from typing import Protocol, TypeVar

from onyx.model import BadRequest

KIB, MIB, GIB = 2**10, 2**20, 2**30

_SIZE = re.compile(r"(\d+(?:\.\d+)?)\s*(?:([kmgt])i?)?b?", re.IGNORECASE)


class _Sized(Protocol):
    @property
    def size(self) -> int: ...


S = TypeVar("S", bound=_Sized)


def parse_size(text: str) -> int:
    """Bytes in `512m`, `2GB` or `1 GiB`. As in Docker, every unit is a power of 1024."""
    match = _SIZE.fullmatch(text.strip())
    if not match:
        raise ValueError(f'{text!r} is not a size such as "512MiB" or "2GB"')
    power = " kmgt".index((match[2] or " ").lower())
    return int(float(match[1]) * (1 << 10 * power))


def show_size(size: int) -> str:
    for unit, name in (GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB"):
        if size >= unit:
            return f"{round(size / unit, 1):g} {name}"
    return f"{size} bytes"


def check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise BadRequest(f"{what} is {size:,} bytes, and the limit is {show_size(limit)}.")


def within(sized: Mapping[str, S], budget: float, each: float = math.inf) -> dict[str, S]:
    """Picks, in order, whatever still fits in the budget and is no larger than `each`."""
    picked = {}
    for name, item in sized.items():
        if item.size <= min(budget, each):
            picked[name] = item
            budget -= item.size
    return picked


def smallest_first(sized: Mapping[str, S]) -> dict[str, S]:
    """In this order, a large one cannot take the room of a small one."""
    return dict(sorted(sized.items(), key=lambda item: item[1].size))
