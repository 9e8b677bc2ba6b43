"""Programs that are written as for a notebook."""

import pytest

PLOT = "import matplotlib.pyplot as plt\n"
RED = "from PIL import Image\nred = Image.new('RGB', (9, 9), 'red')\n"


def test_magics_run_and_line_numbers_stay_true(server):
    code = """%matplotlib inline
!pip install -q pandas \\
    numpy && echo installed
for name in "ab":
    !echo "it's {name}"
%time x = 6
print('''
!kept
%kept''', 7
%x)
1 / 0
"""
    reply = server.run("python", code)
    assert reply.stdout.startswith("installed\nit's a\nit's b\nCPU times: ")
    assert reply.stdout.endswith("\n!kept\n%kept 1\n")
    assert 'main.py", line 11' in reply.stderr
    assert "onyx" not in reply.stderr


@pytest.mark.parametrize(
    ("code", "stdout"),
    [
        ("%%bash\necho $((6 * 7))", "42\n"),
        ("%%time\nprint(42)", "42\nCPU times"),
        ("%timeit -n1 -r1 print(42)", "42\n"),
        ("%cd -q /usr\n!pwd", "/usr\n"),
        ("x = !echo 4; echo 2\nprint(x)", "['4', '2']\n"),
        ("len?", "Signature: len("),
        ("%%writefile a.sh\n!pip install no-such-package-at-all", "Writing a.sh\n"),
    ],
)
def test_magics_are_ipythons(server, code, stdout):
    reply = server.run("python", code)
    assert (reply.status, reply.stdout[: len(stdout)]) == ("ok", stdout)


def test_capture_takes_a_commands_output_too(server):
    assert server.run("python", "%%capture c\n!echo noise", session="captured").stdout == ""
    assert server.run("python", "c.stdout", session="captured").value == r"'noise\n'"


@pytest.mark.parametrize("code", ["%%capture\n1 / 0", "%%time\n1 / 0", "%run a.py\nprint(1)"])
def test_an_error_under_a_magic_fails_the_run(server, code):
    reply = server.run("python", code, files={"a.py": "1 / 0"})
    assert reply.status == "runtime_error"
    assert reply.stderr.endswith("ZeroDivisionError: division by zero\n")


def test_ipython_is_loaded_only_for_a_magic(server):
    assert (
        server.run("python", "import sys\n7 % 6 != 0 and 'IPython' in sys.modules").value == "False"
    )


@pytest.mark.parametrize("first", ["1", "!true"])
def test_what_is_no_magic_is_a_plain_syntax_error(server, first):
    reply = server.run("python", f"{first}\nprint(5 % )")
    assert reply.stderr.startswith('  File "/workspace/main.py", line 2')
    assert reply.stderr.count("SyntaxError") == 1


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("%%writefile a.txt\nhello", "Writing a.txt"),
        ("# A cell.\n\n%%time\nx = 6\nx * 7", "Wall time: "),
        ("%%bash\necho $((6 * 7))", "42"),
        ("lines = !seq 2\nprint(lines)", "['1', '2']"),
        ("def f(n):\n    !echo {n + 1} $n\nf(41)", "42 41"),
        ("%timeit -n 3 -r 2 1 + 1", "2 runs, 3 loops each"),
        ("%mkdir d\n%cd -q d\n%env A=1\n!echo $PWD $A", "/workspace/d 1"),
        ("%load_ext autoreload\n%autoreload 2\n%pip install numpy\nprint(42)", "42"),
        ("In = 42\n!true\nprint(In, open is __import__('io').open)\nexit()", "42 True"),
        ("%matplotlib inline\n" + PLOT + "plt.plot([1]); plt.show(); print(42)", "42"),
    ],
    ids=range(10),
)
def test_magics_do_what_ipythons_do(server, code, said):
    reply = server.run("python", code)
    assert (reply.status, reply.stderr, said in reply.stdout) == ("ok", "", True), reply
    assert len(reply.images) == ("plt" in code)


def test_an_unknown_magic_is_named(server):
    assert "`%unknown` not found" in server.run("python", "%unknown").stderr


def test_a_session_has_what_a_magic_defines(server):
    server.run("python", "%%capture said\nx = 42\nprint('a')", session="magic")
    server.run("python", "%time y = x", session="magic")
    assert server.run("python", "y, said.stdout", session="magic").value == "(42, 'a\\n')"


def test_a_session_awaits_on_one_loop_and_outlives_a_timeout(server):
    def run(code, **arguments):
        return server.run("python", code, session="awaits", **arguments)

    run("import asyncio\nawait asyncio.sleep(0)\ntask = asyncio.create_task(asyncio.sleep(0, 42))")
    assert run("await asyncio.sleep(99)", timeout=1).status == "timeout"
    assert run("await task").value == "42"
    failed = run("await asyncio.sleep(0)\n1 / 0").stderr
    assert "line 2" in failed and "asyncio" not in failed


def test_the_text_has_a_redrawn_line_once_and_the_field_has_it_as_written(server):
    bar = "for n in range(9000): print(f'\\r\\x1b[32m{n}\\x1b[0m', end='')\n"
    reply = server.run("python", f"{bar}print('\\nthe answer')\n{bar}")
    assert "[stdout]\n8999\nthe answer\n8999\n[Carriage returns" in reply.text
    assert reply.stdout.startswith("\r\x1b[32m0")


@pytest.mark.parametrize(
    ("code", "count"),
    [
        (RED + "red", 1),
        (RED + "red.save('a.png'); red", 1),
        (RED + "display(red, red.convert('CMYK').resize((5, 5)))", 2),
        (RED + "import os; os.mkdir('/tmp/d'); red.save('/tmp/d/a.JPG'); red.save('a.webp')", 2),
        (RED + "from IPython import display as d; d.display(d.Image(red._repr_png_()))", 1),
        (PLOT + "plt.figure(); plt.figure(); plt.plot([1]); raise SystemExit", 1),
        (PLOT + "plt.plot([1]); plt.savefig('/tmp/a.png'); plt.title('later')", 1),
    ],
    ids=["last", "saved and last", "displayed", "in /tmp", "IPython's", "left open", "saved once"],
)  # fmt: skip
def test_no_picture_vanishes_and_none_comes_twice(server, code, count):
    reply = server.run("python", code)
    assert (reply.status, reply.stderr, len(reply.images)) == ("ok", "", count), reply


def test_a_session_shows_a_picture_again_only_when_it_has_changed(server):
    calls = [PLOT + "plt.plot([1])", "1", "plt.title('a')", RED + "red.save('/tmp/a.png')", "1"]
    counts = [len(server.run("python", code, session="draws").images) for code in calls]
    assert counts == [1, 0, 1, 1, 0]


def test_figures_past_the_limit_are_not_dropped_in_silence(server):
    code = "for n in range(100): red.resize((n + 1, 1)).show()\nplt.plot([1]); plt.show()"
    assert "too many figures" in server.run("python", RED + PLOT + code).warnings[0]


def test_scratch_pictures_do_not_push_out_the_real_one(server):
    frames = "for n in range(1, 25): red.resize((n, 1)).save(f'/tmp/{n}.png')\n"
    reply = server.run("python", f"{RED}{frames}red.save('final.png')")
    assert len(reply.images) == 20
    assert "final.png" not in reply.warnings[0]


@pytest.mark.parametrize(
    ("code", "hint"),
    [
        (
            "import xlsxwriter; xlsxwriter.Workbook('/srv/data/a.xlsx').close()",
            "no folder /srv/data",
        ),
        (RED + "path = '/srv/data/a.png'\nred.save(path)", "no folder /srv/data"),
        (RED + "Image.open('/srv/data/given').save('a.png')", "Open it as 'given'"),
        ("import docx; docx.Document('/mnt/data/a.docx')", "Pass the file"),
        ("import subprocess; subprocess.run(['inkscape'])", "no `inkscape`"),
    ],
    ids=["written late", "by a variable", "read", "a document", "a program"],
)
def test_hints_fit_the_cause(server, code, hint):
    assert hint in server.run("python", code, files={"given": ""}).hint


def test_labels_are_drawn_in_every_script_whichever_font_is_asked_for(server):
    code = """
import matplotlib.pyplot as plt, seaborn as sns
sns.set_theme(font="SimHei")
plt.bar(["销量", "売り上げ", "판매량", "Продажи"], [1, 2, 3, 4])
plt.title("面积 $m^2$")
plt.savefig("a.pdf")
"""
    reply = server.run("python", code)
    assert (reply.status, reply.stderr, len(reply.images)) == ("ok", "", 1)


def test_a_plotly_page_needs_no_network(server):
    code = """
import plotly.express as px, re
px.bar(y=[1]).show()
page = open("plotly-1.html").read()
print(len(page) > 10**6, re.search('<script[^>]* src=', page))
px.line(y=[1])
"""
    reply = server.run("python", code)
    assert reply.stdout == "True None\n"
    assert [file["path"] for file in reply.files] == ["plotly-1.html", "plotly-2.html"]


def test_the_image_has_the_stack(server):
    modules = """numpy pandas scipy matplotlib seaborn plotly sklearn statsmodels sympy networkx PIL
        pyarrow openpyxl xlsxwriter xlrd docx pptx pypdf pdfplumber reportlab bs4 lxml yaml tabulate
        tqdm"""
    code = f"""
import ctypes
libraries = [ctypes.CDLL(name) for name in ("libGL.so.1", "libglib-2.0.so.0", "libgomp.so.1")]
print([name for name in {modules.split()} if "packages/sets" in __import__(name).__file__])
!pytest --version
"""
    reply = server.run("python", code)
    assert reply.stdout.startswith("[]\npytest "), reply
