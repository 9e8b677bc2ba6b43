"""The `files` argument."""

import base64
from collections.abc import Mapping
from pathlib import PurePosixPath

from onyx.model import BadRequest, File, relative_path

_FORM = '`files` maps each relative path to text, to {"base64": "..."} or to {"path": "..."}'


def parse_files(value: object, most: int) -> tuple[dict[str, File], dict[str, str]]:
    """The files that came with their content, and the host's path for each of the others."""
    if not isinstance(value, Mapping) or not all(isinstance(name, str) for name in value):
        raise BadRequest(f"{_FORM}.")
    if len(value) > most:
        raise BadRequest(f"`files` has {len(value):,} files, and the limit is {most:,}.")
    files, host_paths = dict[str, File](), dict[str, str]()
    for name, given in value.items():
        on_host = _host_path(given)
        path = _place_for_copy(name) if on_host else _path(name)
        if path in files or path in host_paths:
            raise BadRequest(f"`files` names {path!r} twice.")
        if on_host:
            host_paths[path] = on_host
        else:
            content = _content(name, given)
            files[path] = File(content, 0o755 if content.startswith(b"#!") else 0o644)
    check_folders(files)
    return files, host_paths


def check_folders(files: Mapping[str, File]) -> None:
    """Raises if a file's name is also that of a folder which another is in."""
    for path in files:
        for folder in map(str, PurePosixPath(path).parents):
            if folder in files:
                raise BadRequest(f"`files` has {folder!r} both as a file and as a folder.")


def _host_path(given: object) -> str | None:
    match given:
        case {"path": str(path), **rest} if not rest:
            encode("path", path)
            return path.strip().strip('"') or "."  # Windows copies a path with quotes around it.
    return None


def _place_for_copy(name: str) -> str:
    """As `_path`, but a folder may be named as one, and its files may go at the top."""
    return "." if name in (".", "./") else _path(name.rstrip("/"))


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
    raise BadRequest(f"{_FORM}, and {name!r} has none of these.")


def encode(name: str, value: str) -> bytes:
    try:
        return value.encode()
    except UnicodeEncodeError as error:
        raise BadRequest(f"`{name}` has half a surrogate pair at index {error.start}.") from None
