"""The programs for documents, called as a model calls them, and what it gets to look at."""

import base64
import io
import json
import re

import pytest
from PIL import Image

TEAL = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="20">'
    '<rect width="40" height="20" fill="teal"/></svg>'
)
WORD = "echo 'Quarterly numbers' | pandoc -o a.docx\n"
WORKBOOKS = {
    "openpyxl": "import openpyxl\nw = openpyxl.Workbook()\n"
    "w.active.append([21, '=A1*2'])\nw.save(NAME)",
    "xlsxwriter": "import xlsxwriter\nwith xlsxwriter.Workbook(NAME) as w:\n"
    "    w.add_worksheet().write_row(0, 0, [21, '=A1*2'])",
}


def picture(reply):
    [image] = reply.images
    return Image.open(io.BytesIO(base64.b64decode(image["data"]))).convert("RGB")


def test_conversions_at_the_same_time_all_finish(server):
    script = "for n in 1 2 3; do soffice --headless --convert-to pdf --outdir $n a.docx & done"
    reply = server.run(
        "bash", f"{WORD}{script} >/dev/null; wait; for f in */a.pdf; do pdftotext $f -; done"
    )
    assert reply.stdout.count("Quarterly numbers") == 3


def test_offices_fonts_have_twins_and_every_script_is_drawn(server):
    page = '<meta charset="utf-8">日本語 😀<font face="Calibri">a</font><font face="Cambria">b'
    script = "soffice --headless --convert-to pdf a.html && pdffonts a.pdf"
    fonts = server.run("bash", script, files={"a.html": page}).stdout
    assert all(name in fonts for name in ("Carlito", "Caladea", "CJK", "Emoji")), fonts


def test_a_damaged_or_locked_document_gets_the_programs_own_error(server):
    script = """soffice --headless --convert-to pdf a.docx
head -c 3000 a.docx >cut.docx && soffice --headless --convert-to pdf cut.docx
qpdf --encrypt me me 256 -- a.pdf locked.pdf && pdftotext locked.pdf"""
    reply = server.run("bash", WORD + script)
    assert reply.status == "runtime_error"
    assert "source file could not be loaded" in reply.stderr
    assert "Incorrect password" in reply.stderr


def test_plotly_writes_svg_and_pdf(server):
    code = """import plotly.express as px, plotly.io, pypdf
plotly.io.write_images([px.bar(x=["north"], y=[3])] * 2, ["a.svg", "a.pdf"])
print("north" in pypdf.PdfReader("a.pdf").pages[0].extract_text())"""
    reply = server.run("python", code)
    assert (reply.stdout, len(reply.images)) == ("True\n", 1)


def test_a_pdf_by_way_of_latex_gets_the_way_that_works(server):
    assert "soffice --headless" in server.run("bash", "echo a | pandoc -o a.pdf").hint


@pytest.mark.parametrize("language", ["bash", "c"])
def test_an_svg_file_comes_back_as_a_picture(server, language):
    reply = server.run(language, f"echo '{TEAL}' >a.svg", shell=True)
    assert picture(reply).getpixel((5, 5)) == (0, 128, 128)
    assert [(file["path"], file["text"]) for file in reply.files] == [("a.svg", f"{TEAL}\n")]


@pytest.mark.parametrize(
    "code",
    [
        "import graphviz\ngraphviz.Digraph(body=['a -> b'])",
        "import graphviz\ngraphviz.Digraph(body=['a -> b']).render('g', format='svg', view=True)",
        "import matplotlib.pyplot as plt\nplt.plot([1])\nplt.savefig('a.svg')\nplt.show()",
        f"open('a.svg', 'w').write('{TEAL}')\n!rsvg-convert a.svg -o a.png",
    ],
)
def test_a_drawing_is_shown_once(server, code):
    reply = server.run("python", code)
    assert (reply.stderr, len(reply.images)) == ("", 1)


def test_an_svg_that_cannot_be_drawn_costs_the_others_nothing(server):
    reply = server.run("bash", f"echo '<svg' >a.svg; echo '{TEAL}' >b.svg")
    assert (reply.status, picture(reply).size) == ("ok", (80, 40))
    assert reply.warnings[0].startswith("a.svg cannot be drawn: ")


@pytest.mark.parametrize("library", WORKBOOKS)
def test_the_hint_for_formulas_without_values_recalculates_them(server, library):
    saved = server.run("python", f"NAME = 'my totals.xlsx'\n{WORKBOOKS[library]}", session=library)
    done = server.call(json.loads(re.search("{.*}", saved.hint)[0]) | {"session": library})
    assert (done.status, done.hint) == ("ok", None)
    code = "import pandas\nint(pandas.read_excel('recalculated/my totals.xlsx', header=None)[1][0])"
    assert server.run("python", code, session=library).value == "42"


def test_each_recalculated_copy_keeps_its_folder_and_its_kind(server):
    names = ["a.xlsm", "a.xlsx", "q 1/a.xlsx", "tmp/a.xlsx"]
    save = WORKBOOKS["openpyxl"].replace("w.save(NAME)", f"for name in {names}: w.save(name)")
    saved = server.run("python", f"!mkdir 'q 1' tmp\n{save}", session="kinds")
    done = server.call(json.loads(re.search("{.*}", saved.hint)[0]) | {"session": "kinds"})
    assert sorted(file["path"] for file in done.files) == [f"recalculated/{n}" for n in names]


def test_every_workbook_without_values_is_named_wherever_its_formulas_are(server):
    code = """import openpyxl
w = openpyxl.Workbook()
w.save("plain.xlsx")
for _ in range(9000):
    w.active.append(list(range(10)))
w.active.append(["=SUM(A1:A9000)"])
w.save("a.xlsx"), w.save("b.xlsx")"""
    assert server.run("python", code).hint.startswith("The formulas in a.xlsx, b.xlsx have")


def test_a_function_without_its_prefix_is_explained(server):
    code = WORKBOOKS["openpyxl"].replace("=A1*2", "=MAXIFS(A1,A1,21)")
    code += "\n!soffice --headless --convert-to xlsx --outdir out a.xlsx"
    assert "_xlfn." in server.run("python", f"NAME = 'a.xlsx'\n{code}").hint


def test_a_value_that_only_excel_could_work_out_is_kept(server):
    code = """import xlsxwriter
with xlsxwriter.Workbook("a.xlsx") as w:
    w.calc_on_load = False
    w.add_worksheet().write_formula("A1", "=MyMacro(1)", None, 42)
!soffice --headless --convert-to csv a.xlsx >/dev/null; cat a.csv"""
    assert server.run("python", code).stdout == "42\n"


def test_a_profile_of_the_programs_own_is_not_returned(server):
    script = "soffice -env:UserInstallation=file:///tmp/own --headless --convert-to pdf a.txt"
    reply = server.run("bash", script, files={"a.txt": "a"})
    assert [file["path"] for file in reply.files] == ["a.pdf"]


@pytest.mark.parametrize(
    "code",
    [
        "import pandas\npandas.DataFrame({'a': [0]}).to_excel('a.xlsx')",
        "open('a.xlsx', 'w').write('not a workbook')",
        "import xlsxwriter\nwith xlsxwriter.Workbook('a.xlsx') as w:\n"
        "    w.add_worksheet().write_formula('A1', '=6*7', None, 42)",
    ],
)
def test_other_workbooks_get_no_hint(server, code):
    reply = server.run("python", code)
    assert (reply.status, reply.hint) == ("ok", None)
