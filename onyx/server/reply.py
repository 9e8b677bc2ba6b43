"""A result cut down to what a model can read. The field descriptions are the output schema."""

import os
import re
from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from onyx.model import CaseStatus, Result, SessionState, Status
from onyx.model import OutputFile as ResultFile
from onyx.util.units import KIB, MIB, show_size, within
from onyx.util.words import no_diff, short_list

_LISTED = 100
_INLINE, _INLINE_IN_ALL = 8 * KIB, 32 * KIB
_PICTURES, _PICTURE_BYTES = 20, 32 * MIB
_DIFF_BYTES = 200 * KIB
_LINK = re.compile(r"(?P<page>.+?/files)/(?P<folder>\d{8}-\d{6}-\w{8})/")
SHOWN_WHOLE = re.compile(r".*\.(png|jpe?g)", re.IGNORECASE)


class OutputFile(BaseModel):
    path: str
    size: int
    text: str | None = None
    saved_to: str | None = None
    url: str | None = Field(None, exclude_if=lambda url: url is None)


class Case(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    status: CaseStatus
    passed: bool | None
    exit_code: int | None
    stdout: str
    stderr: str
    run_ms: int | None
    cpu_ms: int | None = Field(None, exclude_if=lambda value: value is None)
    peak_memory_bytes: int | None = Field(None, exclude_if=lambda value: value is None)
    expected: SkipJsonSchema[str | None] = Field(None, exclude=True)


class Reply(BaseModel):
    model_config = ConfigDict(title="Result")

    status: Status
    summary: str
    hint: str | None = None
    exit_code: int | None = Field(None, description="128 + n after signal n")
    stdout: str = ""
    stderr: str = ""
    compile_output: str = ""
    value: str | None = Field(None, description="That of a last bare expression")
    truncated: bool = Field(False, description="Whether a stream's middle was left out")
    compile_ms: int | None = None
    run_ms: int | None = None
    cpu_ms: int | None = None
    peak_memory_bytes: int | None = Field(None, description="Of the sandbox, compiler included")
    files: list[OutputFile] = Field([], description="New or changed files")
    session: SessionState | None = None
    diff: str | None = Field(None, description="The project's changes, for `git apply`")
    diff_saved_to: str | None = Field(None, exclude_if=lambda path: path is None)
    changed: SkipJsonSchema[tuple[str, ...]] = Field((), exclude=True)
    cases: list[Case] | None = Field(None, exclude_if=lambda cases: cases is None)
    warnings: list[str] = []
    job: str | None = Field(
        None, description="Of a run that is not over", exclude_if=lambda job: job is None
    )
    pictures: SkipJsonSchema[dict[str, bytes]] = Field({}, exclude=True)
    screens: SkipJsonSchema[dict[str, str]] = Field({}, exclude=True, validation_alias="_screens")


def reply_for(result: Result, saving: bool) -> Reply:
    """Trims the result, with a warning for each cut. `saving`: there is an output directory."""
    listed = {file.path: file for file in result.files[:_LISTED]}
    inline = within(listed, _INLINE_IN_ALL, _INLINE)
    files = []
    for path, file in listed.items():
        text = file.text if path in inline else None
        files.append(
            OutputFile(path=path, size=file.size, text=text, saved_to=file.saved_to, url=file.url)
        )
    shown = within({each.path: each for each in result.pictures[:_PICTURES]}, _PICTURE_BYTES)
    diff = result.diff if _fits(result.diff or "") else None
    in_diff = set(result.changed if diff or result.diff_saved_to else ())

    only_listed = [
        file.path
        for file in files
        if file.text is None
        and not (saving or SHOWN_WHOLE.fullmatch(file.path) or file.path in in_diff)
    ]
    warnings = list(result.warnings)
    if unlisted := result.files[_LISTED:]:
        warnings.append(f"{len(unlisted):,} more files are not listed.{_where(unlisted)}")
    if names := short_list([each.path for each in result.pictures if each.path not in shown]):
        warnings.append(f"Too many or too large to show: {names}.")
    if diff != result.diff:
        warnings.append(no_diff(f"it is over {show_size(_DIFF_BYTES)}", result.changed))
    if only_listed:
        warnings.append(
            f"Too large or not text, so only listed: {short_list(only_listed)}. Such a file is not "
            "kept for the user. The operator turns saving on with --output-dir, or `output_dir` "
            "under [files] in images.toml."
        )
    pictures = {path: picture.content for path, picture in shown.items() if picture.kept}
    trimmed = {"files": files, "pictures": pictures, "diff": diff}
    return Reply.model_validate(vars(result) | trimmed | {"warnings": warnings})


def _where(files: Sequence[ResultFile]) -> str:
    if linked := next(filter(None, (_LINK.match(file.url or "") for file in files)), None):
        return f" They are at <{linked['page']}>, under {linked['folder']}."
    folders = {os.path.dirname(file.saved_to) for file in files if file.saved_to}  # noqa: PTH120
    return f" They are saved in {os.path.commonpath(list(folders))}." if folders else ""


def _fits(diff: str) -> bool:
    """JSON spends up to six bytes on a character, and the reply has to fit."""
    if len(diff) > _DIFF_BYTES:
        return False
    return (
        len(diff.encode()) + 5 * len(re.findall(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", diff))
        <= _DIFF_BYTES
    )
