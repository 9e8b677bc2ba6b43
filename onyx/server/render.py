"""A reply as MCP content: one block of text for a reader, the same facts as data, and pictures."""

import base64
from collections import defaultdict
from dataclasses import replace

from fastmcp.tools import ToolResult
from mcp.types import ImageContent, TextContent
from pydantic_core import to_json

from onyx.model import Result
from onyx.server.reply import SHOWN_WHOLE, Case, OutputFile, Reply, reply_for
from onyx.util.capture import clip
from onyx.util.log import log
from onyx.util.units import show_size
from onyx.util.words import described, no_diff, short_list
from onyx.workspace.output_dir import OutputFolder, SavedFile

REPLY_BYTES = 960_000  # Clients drop a message of 1 MB, and this leaves room for the envelope.

_FAILURES_SHOWN, _EXPECTED_BYTES = 5, 4000
_STREAMS = ("compile_output", "stdout", "stderr", "value")
_SESSIONS = {"new": "New: it has no variables from earlier calls.", "resumed": "", None: ""}


def as_text(reply: Reply) -> str:
    streams = {name: getattr(reply, name) for name in _STREAMS} | reply.screens
    sections = {name.replace("_", " "): text for name, text in streams.items()}
    sections |= {
        "cases": "" if reply.status == "compile_error" else _cases(reply.cases or []),
        "case usage": _usage(reply.cases or []),
        "files": "\n".join(_file(file, reply) for file in reply.files),
        "diff": reply.diff,
        "patch": reply.diff_saved_to and f"The whole diff is saved to {reply.diff_saved_to}",
        "session": _SESSIONS[reply.session],
        "warnings": "\n".join(reply.warnings),
        "hint": reply.hint,
    }
    filled = (f"[{name}]\n" + body.removesuffix("\n") for name, body in sections.items() if body)
    return "\n".join([reply.summary, *filled])


def render(result: Result, folder: OutputFolder | None) -> ToolResult:
    """The result as MCP content. If its files cannot be shown, its verdict and output still are."""
    try:
        return as_tool_result(reply_for(result, saving=bool(folder)), folder)
    except Exception as error:
        log.error("unexpected failure", exc_info=error)
        warnings = [*result.warnings, f"The run's files are not shown: {described(error)}."]
        bare = replace(result, files=[], pictures=[], diff=None, warnings=warnings)
        return as_tool_result(reply_for(bare, saving=bool(folder)))


def as_tool_result(reply: Reply, folder: OutputFolder | None = None) -> ToolResult:
    """Renders the reply in under 1 MB. With pictures that takes a while.

    One that has to be cut for that is saved in `folder` first.
    """
    if _weight(reply) > REPLY_BYTES:
        reply.warnings += [_save_whole(reply, folder)] if folder else []
        reply = _fitted(reply)
    images = _images(reply) if reply.pictures else []
    text = TextContent(type="text", text=as_text(reply))
    return ToolResult([text, *images], reply.model_dump())


def _file(file: OutputFile, reply: Reply) -> str:
    saved = f", saved to {file.saved_to}" if file.saved_to else ""
    in_diff = reply.diff and file.path in reply.changed
    text = ":\n" + file.text.removesuffix("\n") if file.text and not in_diff else ""
    link = f", at <{file.url}>" if file.url else ""
    return f"--- {file.path} ({show_size(file.size)}{saved}){link}{text}"


def _cases(cases: list[Case]) -> str:
    """The first few failures in full, the others by number, and every case that nothing judged."""
    shown, failures, more = [], 0, defaultdict[str, list[str]](list)
    for number, case in enumerate(cases, 1):
        if case.passed:
            continue
        word = "wrong output" if case.status == "ok" and case.passed is False else case.status
        failures += word != "ok"
        if word == "not_run" or (word != "ok" and failures > _FAILURES_SHOWN):
            more[word].append(str(number))
            continue
        expected = case.expected and clip(case.expected.encode(), _EXPECTED_BYTES)
        parts = {"expected": expected, "stdout": case.stdout, "stderr": case.stderr or None}
        code = f", exit code {case.exit_code}" if case.exit_code else ""
        shown.append(f"--- case {number}: {word}{code}")
        shown += [f"{name}:\n{text.rstrip()}" for name, text in parts.items() if text is not None]
    shown += [f"--- also {word}: {', '.join(each)}" for word, each in more.items()]
    return "\n".join(shown)


def _usage(cases: list[Case]) -> str:
    """Which case took the most CPU time, and which the most memory."""
    if len(cases) < 2:
        return ""
    times = {n: case.cpu_ms for n, case in enumerate(cases, 1) if case.cpu_ms}
    sizes = {n: case.peak_memory_bytes for n, case in enumerate(cases, 1) if case.peak_memory_bytes}
    lines = []
    if slowest := max(times, key=times.__getitem__, default=None):
        lines.append(f"most CPU time: {times[slowest]:,} ms, in #{slowest}")
    if largest := max(sizes, key=sizes.__getitem__, default=None):
        lines.append(f"most memory: {show_size(sizes[largest])}, in #{largest}")
    return "\n".join(lines)


def _cut_case(case: Case, limit: int) -> Case:
    texts = {name: getattr(case, name) for name in ("stdout", "stderr", "expected")}
    return case.model_copy(
        update={k: clip(text.encode(), limit) for k, text in texts.items() if text}
    )


def _cut_cases(cases: list[Case], limit: int) -> list[Case]:
    """All share the limit, but for the failures that the text shows."""
    failed = [each for each in cases if each.passed is False or each.status != "ok"]
    first = set(map(id, failed[:_FAILURES_SHOWN]))
    share = max(2, 2 * limit // len(cases))
    return [
        _cut_case(each, max(share, limit // 32) if id(each) in first else share) for each in cases
    ]


def _weight(reply: Reply) -> int:
    """Its size as sent, as text and as data. JSON spends six bytes on some characters."""
    return len(to_json(as_text(reply))) + len(reply.model_dump_json().encode())


def _save_whole(reply: Reply, folder: OutputFolder) -> str:
    file = SavedFile(folder, "whole-result.json", is_spare=True)
    file.write(reply.model_dump_json(indent=1).encode())
    file.finish()
    if file.path:
        return f"The whole of this result is saved to {file.where}."
    return f"The whole of this result could not be saved ({file.failure})."


def _fitted(reply: Reply) -> Reply:
    fitted, limit = reply, REPLY_BYTES
    streams = {name: text.encode() for name in _STREAMS if (text := getattr(reply, name))}
    while _weight(fitted) > REPLY_BYTES:
        limit //= 2
        cuts: dict[str, object] = {name: clip(data, limit) for name, data in streams.items()}
        cuts["screens"] = {name: clip(text.encode(), limit) for name, text in reply.screens.items()}
        cuts["cases"] = reply.cases and _cut_cases(reply.cases, limit)
        cut, lost = "Output was", []
        if limit < 2000:
            cuts |= {"files": [], "diff": None}
            cut = "Output and files were"
            lost = [no_diff("the reply has no room for it", reply.changed)] if reply.diff else []
        warnings = [*reply.warnings, f"{cut} cut further to keep the reply under 1 MB.", *lost]
        fitted = reply.model_copy(update={**cuts, "truncated": True, "warnings": warnings})
    return fitted


def _images(reply: Reply) -> list[ImageContent]:
    from onyx.server.pictures import fit  # Most calls never need Pillow.

    room = (REPLY_BYTES - _weight(reply)) * 3 // 4  # base64 spends four bytes on three.
    images, shrunk = {}, []
    # The small ones go first, and leave the large ones whatever they do not need.
    queue = sorted(reply.pictures.items(), key=lambda picture: len(picture[1]))
    for index, (name, original) in enumerate(queue):
        try:
            content, kind = fit(original, room // (len(queue) - index))
        except ValueError as reason:
            reply.warnings.append(f"{name[:120]} is not shown: {reason}.")
            continue
        room -= len(content)
        data = base64.b64encode(content).decode()
        images[name] = ImageContent(type="image", data=data, mime_type=kind)
        if content != original and SHOWN_WHOLE.fullmatch(name):
            shrunk.append(name)
    if shrunk:
        reply.warnings.append(f"Shrunk to fit the reply: {short_list(shrunk)}.")
    return [images[name] for name in reply.pictures if name in images]
