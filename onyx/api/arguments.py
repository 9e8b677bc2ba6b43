"""The arguments that only a program can pass: paths on its own disk."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from onyx.config.schema import expand_home
from onyx.languages.catalog import Catalog
from onyx.model import BadRequest
from onyx.run.request import Request, parse_request
from onyx.util.units import show_size
from onyx.workspace.roots import locate


def request_for(arguments: Mapping[str, object], catalog: Catalog) -> Request:
    """Checks the arguments. A `Path` needs no root, since a model cannot have written one."""
    plain, files, project = dict(arguments), arguments.get("files"), arguments.get("project")
    if isinstance(files, Mapping):
        limit = catalog.find(str(arguments["language"])).limits.input
        plain["files"] = _read_paths(files, limit)
    if not isinstance(project, Path):
        return parse_request(plain, catalog)
    request = parse_request(plain | {"project": None}, catalog)
    root = expand_home(project).absolute()
    return replace(request, project=locate(str(root), [root]))


def _read_paths(files: Mapping[object, object], limit: int) -> dict[object, object]:
    """Puts each path's content in its place, and reads little more than `limit` bytes in all."""
    contents, room = dict(files), limit
    for name, path in files.items():
        if isinstance(path, bytearray | memoryview):
            contents[name] = bytes(path)
        elif isinstance(path, Path):
            try:
                with expand_home(path).open("rb") as file:
                    contents[name] = content = file.read(room + 1)
            except (OSError, ValueError) as error:
                cause = getattr(error, "strerror", error)
                raise BadRequest(f"{path} in `files` cannot be read: {cause}.") from None
            if (room := room - len(content)) < 0:
                raise BadRequest(f"With {path}, `files` is over the limit of {show_size(limit)}.")
    return contents
