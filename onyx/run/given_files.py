"""The `files` argument."""

import base64
from collections.abc import Mapping
from pathlib import PurePosixPath

from onyx.model import BadRequest, File, relative_path

_FORM = '`files` maps each relative path to text or to {"base64": "..."}'


def parse_files(value: object, most: int) -> dict[str, File]:
    if not isinstance(value, Mapping) or not all(isinstance(name, str) for name in value):
        raise BadRequest(f"{_FORM}.")
    if len(value) > most:
        raise BadRequest(f"`files` has {len(value):,} files, and the limit is {most:,}.")
    files: dict[str, File] = {}
    for name, given in value.items():
        path, content = _path(name), _content(name, given)
        if path in files:
            raise BadRequest(f"`files` names {path!r} twice.")
        files[path] = File(content, 0o755 if content.startswith(b"#!") else 0o644)
    for path in files:
        for folder in map(str, PurePosixPath(path).parents):
            if folder in files:
                raise BadRequest(f"`files` has {folder!r} both as a file and as a folder.")
    return files


def _path(name: str) -> str:
    try:
        return relative_path(name)
    except ValueError as fault:
        raise BadRequest(f"{name[:200]!r} in `files` {fault}.") from None


def _content(name: str, given: object) -> bytes:
    match given:
        case bytes():
            return given
        case str():
            return encode(name, given)
        case {"base64": str(text), **rest} if not rest:
            text = "".join(text.split())
            try:
                return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
            except ValueError:
                raise BadRequest(f"{name!r} in `files` is not valid base64.") from None
    raise BadRequest(f"{_FORM}, and {name!r} has neither.")


def encode(name: str, value: str) -> bytes:
    try:
        return value.encode()
    except UnicodeEncodeError as error:
        raise BadRequest(f"`{name}` has half a surrogate pair at index {error.start}.") from None
