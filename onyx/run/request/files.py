"""The `files` argument."""

import base64
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath

from pydantic import PlainValidator

from onyx.model import BadRequest, relative_path

_FORM = (
    '`files` maps each relative path to text, {"base64": "..."}, {"path": "..."} or {"list": "."}'
)


def _files(given: object) -> dict[str, bytes | Path | Mapping[str, str]]:
    """Under each plain path: the content, a library's own `Path`, or a place under a root."""
    if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
        raise ValueError(f"{_FORM}.")
    files: dict[str, bytes | Path | Mapping[str, str]] = {}
    for name, value in given.items():
        content = _content(name, value)
        is_copy = isinstance(content, Mapping) and "path" in content
        path = _place_for_copy(name) if is_copy else _path(name)
        if path in files:
            raise ValueError(f"`files` names {path!r} twice.")
        files[path] = content
    return files


FILES = PlainValidator(_files, json_schema_input_type=Mapping[str, str])


def as_bytes(name: str, value: str | bytes) -> bytes:
    try:
        return value.encode() if isinstance(value, str) else value
    except UnicodeEncodeError as error:
        raise ValueError(f"`{name}` has half a surrogate pair at index {error.start}.") from None


def check_folders(paths: Collection[str]) -> None:
    """Raises if a file's name is also that of a folder which another is in."""
    for path in paths:
        for folder in map(str, PurePosixPath(path).parents):
            if folder in paths:
                raise BadRequest(f"`files` has {folder!r} both as a file and as a folder.")


def _content(name: str, given: object) -> bytes | Path | Mapping[str, str]:
    match given:
        case Path():
            return given
        case str() | bytes():
            return as_bytes(name, given)
        case bytearray() | memoryview():
            return bytes(given)
        case {"path": str(path), **rest} if not rest:
            return {"path": as_bytes("path", path).decode()}
        case {"list": str(path), **rest} if not rest:
            return {"list": as_bytes("path", path).decode()}
        case {"base64": str(text), **rest} if not rest:
            text = "".join(text.split())
            try:
                return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
            except ValueError:
                raise ValueError(f"{name!r} in `files` is not valid base64.") from None
    raise ValueError(f"{_FORM}, and {name[:200]!r} has none of these.")


def _place_for_copy(name: str) -> str:
    """As `_path`, but a folder may be named as one, and its files may go at the top."""
    return "." if name in (".", "./") else _path(name.rstrip("/"))


def _path(name: str) -> str:
    try:
        return relative_path(name)
    except ValueError as fault:
        raise ValueError(f"{name[:200]!r} in `files` {fault}.") from None
