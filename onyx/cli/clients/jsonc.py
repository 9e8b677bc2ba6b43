"""Edits one member of a JSON text in place, so that comments, order and layout stay as they are."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

_STRING = r'("(?:\\.|[^"\\])*+")'
_COMMENT = re.compile(rf"{_STRING}|//[^\r\n]*+|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[]}}])")
_BETWEEN = re.compile(r"[\s,:]*+")


class _Member(NamedTuple):
    key: str
    start: int
    value: int
    end: int


def loads(text: str) -> Any:
    """Takes comments and trailing commas. A text with nothing else is an empty object."""
    plain = _blanked(_blanked(text, _COMMENT), _TRAILING_COMMA)
    return json.loads(plain) if plain.strip() else {}


def put(text: str, keys: Sequence[str], value: object) -> str:
    """Sets the member at the end of these keys, and makes any object that is missing on the way."""
    if not _blanked(text, _COMMENT).strip():
        text = f"{text.rstrip()}{_newline(text)}{{}}{_newline(text)}".lstrip()
    code = _blanked(text, _COMMENT)
    opening = code.index("{")
    for depth, key in enumerate(keys, 1):
        found = _last(members := list(_members(code, opening)), key)
        if not found or depth == len(keys) or code[found.value] != "{":
            break
        opening = found.value
    for inner in reversed(keys[depth:]):
        value = {inner: value}
    new = _laid_out(value, text, depth)
    if found:
        return text[: found.value] + new + text[found.end :]
    return _append(text, code, opening, members, f'"{key}": {new}', depth)


def remove(text: str, keys: Sequence[str]) -> str:
    """Takes out the member at the end of these keys, which must be there, and one comma."""
    code = _blanked(text, _COMMENT)
    at = code.index("{")
    for key in keys:
        members = list(_members(code, at))
        found = _last(members, key)
        assert found
        at = found.value
    assert found
    start, end = found.start, found.end
    if own_line := re.search(r"\r?\n[ \t]*\Z", text[:start]):
        is_alone = re.match(r"[ \t]*,?[ \t]*\r?\n", text[end:])
        start = own_line.start() if is_alone else start
    if after := re.match(r"\s*+,", code[end:]):
        comma = end + after.end() - 1
        return text[:start] + text[end:comma] + text[comma + 1 :]
    comma = code.rfind(",", members[-2].end, found.start) if members[1:] else -1
    before = text[:start] if comma < 0 else text[:comma] + text[comma + 1 : start]
    return before + text[end:]


def _append(
    text: str, code: str, opening: int, members: list[_Member], member: str, depth: int
) -> str:
    """Adds it last, after any comment, and keeps a trailing comma where the file has one."""
    end = members[-1].end if members else opening + 1
    closing = code.index("}", end)
    at = len(text[:closing].rstrip())
    has_comma = "," in code[end:closing]
    newline, indent = _newline(text), _indent(text)
    tail = text[at:closing] if "\n" in text[at:closing] else newline + indent * (depth - 1)
    comma = "," if members and not has_comma else ""
    added = f"{newline}{indent * depth}{member}{',' if has_comma else ''}"
    return text[:end] + comma + text[end:at] + added + tail + text[closing:]


def _members(code: str, opening: int) -> Iterator[_Member]:
    """Those of the object that opens here. `code` has no comments."""
    plain, decoder = _blanked(code, _TRAILING_COMMA), json.JSONDecoder()

    def skip(at: int) -> int:
        between = _BETWEEN.match(plain, at)
        return between.end() if between else at

    start = skip(opening + 1)
    while plain[start] != "}":
        key, after_key = decoder.raw_decode(plain, start)
        _, end = decoder.raw_decode(plain, value := skip(after_key))
        yield _Member(key, start, value, end)
        start = skip(end)


def _last(members: list[_Member], key: str) -> _Member | None:
    """Of several with one key, the last counts."""
    return next((each for each in reversed(members) if each.key == key), None)


def _blanked(text: str, pattern: re.Pattern[str]) -> str:
    """The text with spaces in place of what the pattern finds outside strings."""
    return pattern.sub(lambda found: found[1] or re.sub(r"[^\r\n]", " ", found[0]), text)


def _laid_out(value: object, text: str, depth: int) -> str:
    lines = json.dumps(value, indent=_indent(text), ensure_ascii=False).split("\n")
    return (_newline(text) + _indent(text) * depth).join(lines)


def _indent(text: str) -> str:
    first = re.search(r'\n([ \t]+)"', text)
    return first[1] if first else "  "


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
