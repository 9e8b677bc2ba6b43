"""A call's arguments. The one model here is the tool's schema, its validator and the library's."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY
from keyword import iskeyword
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    PlainValidator,
    StrictStr,
    ValidateAs,
    ValidationInfo,
)
from pydantic.dataclasses import dataclass
from pydantic.json_schema import SkipJsonSchema

from onyx.run.request.files import FILES, as_bytes
from onyx.util.units import KIB, check_size

_ARGS_BYTES = 100 * KIB  # Linux takes 128 KiB for one argument.
_OPENING_FENCE = re.compile(r"(`{3,}+|~{3,}+)[^`]*")

CLOSED = ConfigDict(extra="forbid", defer_build=True)


def unwrap(code: str) -> str:
    """The source itself, without a byte-order mark, carriage returns or a fence around it."""
    code = code.removeprefix("\ufeff").replace("\r\n", "\n")
    first, _, rest = code.strip().partition("\n")
    fence = _OPENING_FENCE.fullmatch(first)
    return rest.rstrip(fence[1][0]) if fence and rest.endswith(fence[1]) else code


def _source(code: str) -> str:
    if not (code := unwrap(code)).strip():
        raise ValueError("`code` is empty. Pass the program's source.")
    return code


def _whole(text: str, about: ValidationInfo) -> str:
    """Refuses what JSON can spell and UTF-8 cannot."""
    as_bytes(about.field_name or "", text)
    return text


def _args(args: Sequence[str]) -> tuple[str, ...]:
    check_size("`args`", sum(len(as_bytes("args", arg)) + 1 for arg in args), _ARGS_BYTES)
    if any("\0" in arg for arg in args):
        raise ValueError("`args` cannot hold a NUL character. Pass such data in `stdin`.")
    return tuple(args)


def _name(name: str) -> str:
    check_size("`session`", len(name.strip().encode()), 200)
    return name.strip()


def _functions(given: object) -> object:
    if not isinstance(given, Mapping):
        raise ValueError('`functions` maps names to functions, as in {"price": look_up_price}.')
    for name, function in given.items():
        if not (isinstance(name, str) and name.isidentifier() and name.isascii()) or iskeyword(
            name
        ):
            raise ValueError(f"{name!r} in `functions` is not a name that a program could call.")
        if not callable(function):
            raise ValueError(
                f"{name!r} in `functions` is no function, but {type(function).__name__}."
            )
    return dict(given)


_Functions = Mapping[str, Callable[..., Any]]
Text = Annotated[StrictStr, AfterValidator(_whole)]
Flag = Annotated[bool, Field(strict=True)]
_Args = Annotated[Sequence[StrictStr], AfterValidator(_args)]
_Stdin = Annotated[
    StrictStr | SkipJsonSchema[Annotated[bytes, Field(strict=True)]],
    AfterValidator(lambda given: as_bytes("stdin", given)),
]
_Seconds = Annotated[float, Field(strict=True, gt=0, allow_inf_nan=False)]
_Folder = Text | SkipJsonSchema[Annotated[Path, Field(strict=True)]]


def about(description: str, **limits: Any) -> Any:
    """An optional argument. The server fills in what its description has in braces."""
    return Field(None, description=description, **limits)


@dataclass(frozen=True, config=CLOSED)
class Case:
    """What it leaves out is as in the call."""

    stdin: _Stdin | None = None
    args: _Args | None = None
    expected: Text | None = None
    tolerance: Annotated[float, Field(strict=True, ge=0, allow_inf_nan=False)] | None = about(
        "Absolute or relative, word by word"
    )


_Case = Annotated[Mapping[str, str | bytes | float | Sequence[str] | None], ValidateAs(Case, vars)]


@dataclass(frozen=True, config=CLOSED)
class Request:
    """None is as good as absent. Input and the contents of files have become bytes."""

    language: StrictStr
    code: Annotated[Text, AfterValidator(_source), Field(description="The program's source")]
    _: KW_ONLY
    stdin: _Stdin | None = about("Its standard input")
    args: _Args | None = about("Its arguments")
    timeout: _Seconds | None = about("Seconds for the run")
    files: Annotated[Mapping[str, str | bytes | Path | Mapping[str, str]], FILES] | None = about(
        "Relative path to content, written first. Sources get built too."
    )
    version: StrictStr | None = about("One listed after `or`, for older code")
    shell: Flag | None = about(
        "`code` is a Bash script, with the language's tools, packages and session: other flags, "
        "sanitizers, test commands"
    )
    cases: Sequence[_Case] | None = about(
        "Many inputs in one call: builds once, runs each afresh, and compares stdout. Not with "
        "`session`",
        max_length=1000,
    )
    packages: Sequence[StrictStr] | None = about(
        'Such as {examples}; "." is what the project and its tests declare. Well-known imports '
        "need none{allowed}",
        max_length=1000,
    )
    session: Annotated[Text, AfterValidator(_name)] | None = about(
        "Keeps files across languages, packages, background processes and ({lasting}, shell) "
        "variables. Choose a name unique to this task: it outlasts the conversation."
    )
    project: _Folder | None = about(
        "A directory under {roots}. A copy becomes the working directory, and the result has a "
        "diff; the original never changes."
    )
    functions: SkipJsonSchema[Annotated[_Functions, PlainValidator(_functions)] | None] = None
    """Only the library has this one."""
