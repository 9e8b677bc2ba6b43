"""The `files` argument."""

import base64
import binascii
import re
from pathlib import PurePosixPath

from onyx.archive import File
from onyx.errors import BadRequest
from onyx.run.values import decoded, encode

_FORM = '`files` maps each relative path to text or to {"base64": "..."}'


def parse_files(value: object, most: int) -> dict[str, File]:
    value = decoded(value)
    if not value:
        return {}
    if not isinstance(value, dict):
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


def relative_path(name: str) -> str:
    """The name in its plain form. Raises ValueError if it is no path inside the workspace."""
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or re.match(r"[A-Za-z]:/", str(path)):
        raise ValueError("must be a relative path that stays inside the workspace")
    if not path.parts or name.endswith("/"):
        raise ValueError("must name a file")
    if re.search(r"[\x00-\x1f\ud800-\udfff]", name):
        raise ValueError("holds a control character")
    if len(name.encode()) > 1024 or any(len(part.encode()) > 255 for part in path.parts):
        raise ValueError("is too long")
    return str(path)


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
            except (binascii.Error, ValueError):
                raise BadRequest(f"{name!r} in `files` is not valid base64.") from None
    raise BadRequest(f"{_FORM}, and {name!r} has neither.")
