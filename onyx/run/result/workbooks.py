"""Hints for a workbook whose formulas have no values, or could not be worked out."""

import io
import json
import re
import shlex
import zipfile
from collections import defaultdict
from collections.abc import Collection, Sequence
from enum import Enum, auto
from pathlib import Path
from posixpath import normpath

from onyx.languages.catalog import Catalog
from onyx.languages.language import Language
from onyx.model import OutputFile
from onyx.run.result.ending import Ending
from onyx.util.background import in_thread
from onyx.util.units import MIB, within
from onyx.util.words import short_list
from onyx.workspace.outputs import WORKBOOK, WORKBOOK_BYTES
from onyx.workspace.tree import name_of, parent_of

_MOST, _UNPACKED = 10, 48 * MIB
_FORMULA = rb"<f(?: [^<>]{0,200}/>|[ >][^<]*+</f>)"
# A formula whose value is empty text has t="str".
_NO_VALUE = re.compile(rb'<f(?<!t="str"><f)' + _FORMULA[2:] + rb"(?!<v>[^<])")
_ZERO = re.compile(_FORMULA + rb"<v>0</v>")


class _State(Enum):
    FINE = auto()
    NO_VALUES = auto()
    UNKNOWN_FUNCTION = auto()


async def workbook_hint(
    files: Collection[OutputFile], ending: Ending, catalog: Catalog
) -> str | None:
    """Gives the call that recalculates them, unless the run has made such copies itself."""
    workbooks = {each.path: each for each in files if each.kept and WORKBOOK.fullmatch(each.path)}
    if not (workbooks and (language := catalog.able_to("recalculate"))):
        return None
    read = list(within(workbooks, WORKBOOK_BYTES).values())[:_MOST]
    states = await in_thread(lambda: {each: _state_of(each.content) for each in read})
    if wrong := [each.path for each in read if states[each] is _State.UNKNOWN_FUNCTION]:
        return (
            f"Formulas in {short_list(wrong)} give #NAME?. In a file, a function that is newer "
            "than Excel 2007 needs a prefix, as in _xlfn.XLOOKUP or _xlfn.IFS."
        )
    done = {name_of(each.path) for each in read if states[each] is _State.FINE}
    if not (lacking := [each for each in read if name_of(each.path) not in done]):
        return None
    return (
        f"The formulas in {short_list([each.path for each in lacking])} have no values yet, so "
        "previews and libraries show them as empty or 0. For a copy that has them, "
        f"{_next_call(lacking, ending, language)}."
    )


def _next_call(files: Sequence[OutputFile], ending: Ending, language: Language) -> str:
    def call(code: str, **more: object) -> str:
        arguments = {"language": language.name, "shell": True, "code": code, **more}
        return json.dumps(arguments, ensure_ascii=False)

    plan, paths = ending.plan, [_place_of(each.path, ending.paths) for each in files]
    roots, script = plan.settings.files.project_roots, _recalculate(paths, language)
    if plan.in_session and not any(each.startswith("/") for each in paths):
        return f"call again in this `session` with {call(script)}"
    if all(it.url or any(map(Path(it.saved_to or "").is_relative_to, roots)) for it in files):
        copies = {each.path: {"path": each.url or each.saved_to} for each in files}
        return f"call again with {call(_recalculate(list(copies), language), files=copies)}"
    if plan.settings.sessions.most:
        return f"save it in a `session`, and call again in that with {call(script)}"
    return f"have the {language.name} code end by running `{script}`"


def _place_of(name: str, in_workspace: Collection[str]) -> str:
    """Where a returned file is in its sandbox."""
    in_tmp = re.fullmatch(r"_*(tmp/.+)", name)
    return f"/{in_tmp[1]}" if in_tmp and name not in in_workspace else name


def _recalculate(paths: Sequence[str], language: Language) -> str:
    """A command for each folder and suffix, so that no copy replaces another or loses macros."""
    form, groups = language.executor.for_documents["recalculate"], defaultdict[str, list[str]](list)
    for path in paths:
        kind, folder = path.rpartition(".")[2].lower(), normpath(f"recalculated/{parent_of(path)}")
        command = form.replace("{kind}", kind).replace("{folder}", shlex.quote(folder))
        groups[command].append(f"./{path}" if path.startswith("-") else path)
    return " && ".join(f"{command} {shlex.join(names)}" for command, names in groups.items())


def _state_of(content: bytes) -> _State:
    """It is untrusted, so only so much of it is unpacked."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            parts = [each for each in archive.infolist() if each.filename.startswith("xl/work")]
            text = bytearray()
            for part in sorted(parts, key=lambda each: each.file_size)[:200]:
                if part.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    text += archive.open(part).read(_UNPACKED - len(text))
    except Exception:  # A damaged archive raises whatever the reader runs into.
        return _State.FINE
    # XlsxWriter stores 0, and asks whatever opens the file to work out the real values.
    if _NO_VALUE.search(text) or (b"fullCalcOnLoad" in text and _ZERO.search(text)):
        return _State.NO_VALUES
    return _State.UNKNOWN_FUNCTION if b"<v>#NAME?</v>" in text else _State.FINE
