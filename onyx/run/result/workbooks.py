"""The hint for a workbook that was saved with formulas but without their values."""

import io
import json
import re
import shlex
import zipfile
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from onyx.languages.catalog import Catalog
from onyx.model import OutputFile
from onyx.run.resolve.plan import Plan
from onyx.util.units import MIB, within
from onyx.workspace.outputs import WORKBOOK, WORKBOOK_BYTES

_MOST, _READ = 5, 2 * MIB
# LibreOffice and Excel mark a formula whose value is empty text with t="str".
_FORMULA = re.compile(rb"<c ([^<>]{0,200})><f\b[^<>]{0,200}(?:/>|>[^<]*+</f>)(?:<v>([^<]*+))?")


def workbook_hint(files: Collection[OutputFile], plan: Plan, catalog: Catalog) -> str | None:
    """Gives the call that recalculates one, unless the run has made such a copy itself."""
    workbooks = {each.path: each for each in files if each.kept and WORKBOOK.fullmatch(each.path)}
    if not (workbooks and (language := catalog.having("soffice"))):
        return None
    read = list(within(workbooks, WORKBOOK_BYTES).values())[:_MOST]
    states = {each: _has_values(each.content) for each in read}
    if any(states.values()) or not (file := next((f for f in read if states[f] is False), None)):
        return None
    name, roots = PurePosixPath(file.path).name, plan.settings.files.project_roots
    call: dict[str, object] = {"language": language.name, "shell": True}
    if plan.in_session and not file.path.startswith("tmp/"):
        call["code"], how = _recalculate(file.path), "call again in this `session` with"
    elif file.saved_to and any(map(Path(file.saved_to).is_relative_to, roots)):
        call |= {"code": _recalculate(name), "files": {name: {"path": file.saved_to}}}
        how = "call again with"
    else:
        path = f"/{file.path}" if file.path.startswith("tmp/") else file.path
        call["code"] = _recalculate(path)
        how = "save it in a `session`, and call again in that with"
        if not plan.settings.sessions.most:
            call, how = {}, f"have the {language.name} code end by running `{_recalculate(path)}`"
    said = f"{how} {json.dumps(call, ensure_ascii=False)}" if call else how
    return (
        f"The formulas in {file.path} have no values yet, so previews and libraries show them as "
        f"empty or 0. For a copy that has them, {said}."
    )


def _recalculate(path: str) -> str:
    quoted = shlex.quote(f"./{path}" if path[0] == "-" else path)
    return f"soffice --headless --convert-to xlsx --outdir recalculated {quoted}"


def _has_values(content: bytes) -> bool | None:
    """None if it shows no formula. It is untrusted, so only the start of each sheet is read."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            packed = (
                each for each in archive.infolist() if each.compress_type <= zipfile.ZIP_DEFLATED
            )
            sheets = [each for each in packed if each.filename.startswith("xl/worksheets/sheet")][
                :50
            ]
            text = b"".join(archive.open(each).read(_READ // len(sheets)) for each in sheets)
            is_excels = b"fullCalcOnLoad" not in archive.open("xl/workbook.xml").read(_READ)
    except Exception:  # A damaged archive raises whatever the reader runs into.
        return None
    if not (formulas := _FORMULA.findall(text)):
        return None
    if any(not value and b't="str"' not in attributes for attributes, value in formulas):
        return False
    return is_excels or any(value != b"0" for _, value in formulas)  # XlsxWriter stores 0.
