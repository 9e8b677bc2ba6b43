"""A result as a reply: one block of text for a reader, and the same facts as data."""

from fastmcp.tools import ToolResult
from mcp.types import TextContent

from onyx.run.result import Result
from onyx.sandbox.capture import clip

REPLY_BYTES = 990_000  # Clients drop a message of 1 MB, envelope included.

_STREAMS = ("compile_output", "stdout", "stderr", "value")


def as_text(result: Result) -> str:
    sections = {name.replace("_", " "): getattr(result, name) for name in _STREAMS}
    sections |= {"warnings": "\n".join(result.warnings), "hint": result.hint}
    filled = (f"[{name}]\n{body.removesuffix(chr(10))}" for name, body in sections.items() if body)
    return "\n".join([result.summary, *filled])


def as_reply(result: Result) -> ToolResult:
    result = _fitted(result)
    return ToolResult([TextContent(type="text", text=as_text(result))], result.model_dump())


def as_error(text: str) -> ToolResult:
    return ToolResult([TextContent(type="text", text=text)], is_error=True)


def _fitted(result: Result) -> Result:
    """Every text is sent twice, and JSON spends six bytes on a control character."""
    fitted, limit = result, REPLY_BYTES
    while 2 * len(fitted.model_dump_json().encode()) > REPLY_BYTES:
        limit //= 2
        cuts = {
            name: clip(text.encode(), limit) for name in _STREAMS if (text := getattr(result, name))
        }
        warnings = [*result.warnings, "Output was cut further to keep the reply under 1 MB."]
        fitted = result.model_copy(update={**cuts, "truncated": True, "warnings": warnings})
    return fitted
