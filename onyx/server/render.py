"""A result as a reply: one block of text for a reader, the same facts as data, and pictures."""

import base64

from fastmcp.tools import ToolResult
from mcp.types import ImageContent, TextContent

from onyx.run.result import OutputFile, Result
from onyx.sandbox.capture import clip
from onyx.units import show_size
from onyx.words import some

REPLY_BYTES = 960_000  # Clients drop a message of 1 MB, and this leaves room for the envelope.

_STREAMS = ("compile_output", "stdout", "stderr", "value")
_SESSIONS = {"new": "New: it has no variables from earlier calls.", "resumed": "", None: ""}


def as_text(result: Result) -> str:
    sections = {name.replace("_", " "): getattr(result, name) for name in _STREAMS}
    sections |= {
        "files": "\n".join(_file(file, result.diff or "") for file in result.files),
        "diff": result.diff,
        "session": _SESSIONS[result.session],
        "warnings": "\n".join(result.warnings),
        "hint": result.hint,
    }
    filled = (f"[{name}]\n" + body.removesuffix("\n") for name, body in sections.items() if body)
    return "\n".join([result.summary, *filled])


def as_reply(result: Result) -> ToolResult:
    """With pictures this takes a while, and belongs in a thread."""
    result = _fitted(result)
    images = _images(result) if result.pictures else []
    text = TextContent(type="text", text=as_text(result))
    return ToolResult([text, *images], result.model_dump())


def as_error(text: str) -> ToolResult:
    return ToolResult([TextContent(type="text", text=text)], is_error=True)


def _file(file: OutputFile, diff: str) -> str:
    saved = f", saved to {file.saved_to}" if file.saved_to else ""
    text = (
        ":\n" + file.text.removesuffix("\n")
        if file.text and f"+++ b/{file.path}\n" not in diff
        else ""
    )
    return f"--- {file.path} ({show_size(file.size)}{saved}){text}"


def _weight(result: Result) -> int:
    """Every text is sent twice, and JSON spends six bytes on a control character."""
    return 2 * len(result.model_dump_json().encode())


def _fitted(result: Result) -> Result:
    fitted, limit = result, REPLY_BYTES
    while _weight(fitted) > REPLY_BYTES:
        limit //= 2
        cuts: dict[str, object] = {
            name: clip(text.encode(), limit) for name in _STREAMS if (text := getattr(result, name))
        }
        if limit < 2000:
            cuts |= {"files": [], "diff": None}
        cut = "Output, files and diff were" if limit < 2000 else "Output was"
        warnings = [*result.warnings, f"{cut} cut further to keep the reply under 1 MB."]
        fitted = result.model_copy(update={**cuts, "truncated": True, "warnings": warnings})
    return fitted


def _images(result: Result) -> list[ImageContent]:
    from onyx.server.pictures import fit  # Most calls never need Pillow.

    room = (REPLY_BYTES - _weight(result)) * 3 // 4  # base64 spends four bytes on three.
    images, shrunk = {}, []
    # The small ones go first, and leave the large ones whatever they do not need.
    queue = sorted(result.pictures, key=lambda picture: len(picture.content))
    for index, picture in enumerate(queue):
        try:
            content, kind = fit(picture.content, room // (len(queue) - index))
        except ValueError as reason:
            result.warnings.append(f"{picture.name[:120]} is not shown: {reason}.")
            continue
        room -= len(content)
        data = base64.b64encode(content).decode()
        images[picture] = ImageContent(type="image", data=data, mime_type=kind)
        if content != picture.content:
            shrunk.append(picture.name)
    if shrunk:
        result.warnings.append(f"Shrunk to fit the reply: {some(shrunk)}.")
    return [images[picture] for picture in result.pictures if picture in images]
