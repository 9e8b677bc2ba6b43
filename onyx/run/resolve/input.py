"""What a call brings along, held to its language's limits."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from onyx.config.schema import expand_home
from onyx.languages.catalog import Catalog
from onyx.languages.language import Language
from onyx.model import BadRequest, File
from onyx.run.request import Request
from onyx.run.request.files import as_bytes
from onyx.util.units import check_size, show_size
from onyx.util.words import short_list


@dataclass(frozen=True)
class Case:
    stdin: bytes
    args: tuple[str, ...]
    expected: str | None = None
    tolerance: float | None = None


class Input:
    """What can be large. A run empties it once it is in the sandbox, since a run can be long."""

    def __init__(self, stdin: bytes, files: Mapping[str, File]) -> None:
        self.stdin, self.files = stdin, files
        self.had_stdin, self.names = bool(stdin), set(files)

    def release(self) -> None:
        self.stdin, self.files = b"", {}


def stdin_of(request: Request) -> bytes:
    return b"" if request.cases else as_bytes("stdin", request.stdin or b"")


def cases_of(request: Request) -> tuple[Case, ...]:
    usual = {"stdin": request.stdin or b"", "args": request.args or ()}
    given = ({k: v for k, v in case.items() if v is not None} for case in request.cases or ())
    return tuple(Case(**(usual | case)) for case in given)  # type: ignore[arg-type]


def check_limits(request: Request, language: Language, catalog: Catalog) -> None:
    """Refuses what is too large, before the call waits for anything."""
    limits, files = language.limits, request.files or {}
    check_size("`code`", len(request.code.encode()), limits.code)
    if request.functions and (request.shell or not language.executor.takes_functions):
        what = "A script" if request.shell else language.name
        able = ", ".join(each.name for each in catalog if each.executor.takes_functions)
        raise BadRequest(f"{what} takes no `functions`; only a program in these does: {able}.")
    for name in set(request.functions or ()).intersection(language.executor.reserved_names):
        raise BadRequest(f"{name!r} in `functions` is a name that {language.name} itself needs.")
    if len(files) > limits.files:
        raise BadRequest(f"`files` has {len(files):,} files, and the limit is {limits.files:,}.")
    required = language.required_files
    if missing := [name for name in required if name not in files]:
        needs = (f"{name} ({required[name]})" if required[name] else name for name in missing)
        raise BadRequest(f"{language.name} needs these in `files`: {', '.join(needs)}.")
    if not language.takes_other_files and (extra := sorted(files.keys() - required.keys())):
        raise BadRequest(f"{language.name} takes no additional files, so not {short_list(extra)}.")
    what = "`cases`" if request.cases else "`stdin`"
    check_size(f"{what} with `files`" if files else what, _size(request), limits.input)


def own_files(request: Request, limit: int) -> dict[str, File]:
    """The files that are not under a root. A `Path` is read, so that belongs in a thread."""
    files, room = {}, limit - _size(request)
    for name, given in (request.files or {}).items():
        if isinstance(given, Path):
            room -= len(content := _read(given, room + 1))
            if room < 0:
                raise BadRequest(f"With {given}, `files` is over the limit of {show_size(limit)}.")
            given = content
        if isinstance(given, bytes):
            files[name] = File(given, 0o755 if given.startswith(b"#!") else 0o644)
    return files


def _size(request: Request) -> int:
    """What several cases share counts once."""
    cases = cases_of(request)
    parts = {part for case in cases for part in (case.stdin, *case.args, case.expected or "")}
    contents = (each for each in (request.files or {}).values() if isinstance(each, bytes))
    sizes = (len(each.encode() if isinstance(each, str) else each) for each in parts)
    return sum(sizes) + sum(map(len, [stdin_of(request), *contents]))


def _read(path: Path, most: int) -> bytes:
    try:
        with expand_home(path).open("rb") as file:
            return file.read(most)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise BadRequest(f"{path} in `files` cannot be read: {cause}.") from None
