# ruff: noqa: E501

import base64
import io

import pytest
from PIL import Image


def paths(reply):
    return [file["path"] for file in reply.files]


def picture(block):
    return Image.open(io.BytesIO(base64.b64decode(block["data"])))


@pytest.mark.parametrize(
    ("language", "code", "files"),
    [
        ("c", '#include <stdio.h>\n#include "n.h"\nint main() { printf("%d", n()); }', {"n.h": "int n();", "lib/-n.c": '#include "n.h"\n#include <math.h>\nvolatile double x = 74088;\nint n() { return round(cbrt(x)); }'}),
        ("c", '#include <stdio.h>\n#include "n.c"\nint main() { printf("%d", n); }', {"n.c": "int n = 42;"}),
        ("java", "import lib.N;\npublic class Main { public static void main(String[] a) { System.out.print(N.n); } }", {"lib/N.java": "package lib; public class N { public static int n = 42; public static void main(String[] a) {} }"}),
        ("rust", 'mod n;\nfn main() { print!("{}", n::N); }', {"n.rs": "pub const N: u8 = 42;"}),
        ("node", "import n from './main.mjs'; process.stdout.write(n)", {"main.mjs": "export default '42'"}),
        ("node", "process.stdout.write(require('./n.json'))", {"package.json": '{"type": "module"}', "n.json": '"42"'}),
        ("python", "from main import n; print(n, end='')", {"main.py": "n = 42"}),
        ("bash", "./main.sh", {"main.sh": "#!/bin/sh\nprintf 42"}),
    ],
    ids=["c", "c-included", "java", "rust", "node-name-taken", "node-package-type", "python-name-taken", "bash-name-taken"],
)  # fmt: skip
def test_files_are_built_and_only_what_is_new_comes_back(server, language, code, files):
    reply = server.run(language, code, files=files)
    assert (reply.stdout, reply.files, reply.warnings) == ("42", [], []), reply


def test_new_and_changed_files_come_back(server):
    code = r"""
        printf b >same-size; touch untouched empty; rm gone
        mkdir -p 'a dir' __pycache__; echo é >'a dir/back\slash 世'; echo >__pycache__/x
        head -c 100000 /dev/zero >large
    """
    reply = server.run("bash", code, files={"same-size": "a", "untouched": "a", "gone": "a"})
    assert {file["path"]: (file["size"], file["text"]) for file in reply.files} == {
        "a dir/back\\slash 世": (3, "é\n"),
        "empty": (0, ""),
        "large": (100000, None),
        "same-size": (1, "b"),
    }
    assert "only listed: large" in reply.warnings[0]


def test_a_file_written_under_the_sources_name_comes_back_and_stays(server):
    reply = server.run("python", "open('main.py', 'w').write('n = 42')", session="own main")
    assert [(file["path"], file["text"]) for file in reply.files] == [("main.py", "n = 42")]
    assert server.run("python", "import main; main.n", session="own main").value == "42"
    assert server.run("python", "42", files={"main.py/x": ""}).value == "42"


def test_files_survive_a_timeout(server):
    assert paths(server.run("bash", "echo >kept; sleep 9", timeout=1.5)) == ["kept"]


def test_links_pipes_sparse_files_and_odd_names_do_no_harm(server):
    code = r"""
        ln -s /etc/passwd link; ln -s / root; mkfifo pipe; truncate -s 1T sparse.png
        echo >$'two\n1 lines'; echo >$'\xff'; echo ok >fine; ln fine hard; echo >closed; chmod 0 closed
    """
    reply = server.reply(server.begin("bash", code), within=25)
    returned = {"fine", "hard", "sparse.png", "two\n1 lines", "\\xff"}
    assert returned <= set(paths(reply)) <= {*returned, "closed"}
    assert "root:" not in reply.text
    assert all(name in " ".join(reply.warnings) for name in ("link", "pipe", "root", "sparse.png"))


def test_very_many_files(server):
    reply = server.run("bash", "for n in {1..3000}; do echo $n >$n; done")
    assert len(reply.files) == 100
    assert "2,900 more" in reply.warnings[0]


@pytest.mark.parametrize(
    "files",
    [{"/etc/x": ""}, {"a/../../x": ""}, {"..\\x": ""}, {"C:\\x": ""}, {"": ""}, {"a\nb": ""}, {"a": "", "a/b": ""},
     {"a": "", "./a": ""}, {"a": {"base64": "!"}}, {"a": 1}, ["a"], {str(n): "" for n in range(1001)}],
    ids=range(12),
)  # fmt: skip
def test_bad_files_are_refused(server, files):
    reply = server.run("bash", "true", files=files)
    assert reply.error
    assert "`files`" in reply.text


@pytest.mark.parametrize(
    ("code", "count"),
    [
        ("plt.savefig('a.png'); plt.show()", 1),
        ("plt.gcf().show(); plt.savefig('a.jpg'); plt.savefig('a.pdf')", 1),
        ("plt.savefig('/tmp/a.svg')", 1),
        ("plt.savefig('a.png'); plt.plot([3, 1]); plt.show(); plt.show()", 2),
        ("", 1),
    ],
    ids=["saved and shown", "shown and saved", "saved elsewhere", "changed", "neither"],
)
def test_each_figure_comes_back_once(server, code, count):
    start = "import matplotlib\nmatplotlib.use('Agg')\nimport matplotlib.pyplot as plt\nplt.plot([1, 2])\n"
    reply = server.run("python", start + code)
    assert (reply.status, reply.stderr, len(reply.images)) == ("ok", "", count)


def test_large_pictures_are_shrunk_and_broken_ones_named(server):
    code = """
import os
from PIL import Image
for name in "a.png", "b.jpg":
    Image.frombytes("RGB", (1500, 1000), os.urandom(4_500_000)).save(name)
Image.new("1", (12000, 12000)).save("bomb.png")
open("broken.png", "w").write("no")
"""
    reply = server.run("python", code)
    assert [round(each.width / each.height, 1) for each in map(picture, reply.images)] == [1.5, 1.5]
    assert all(word in " ".join(reply.warnings) for word in ("Shrunk", "bomb.png", "broken.png"))


def test_a_program_that_does_not_plot_loads_nothing_for_it(server):
    code = "import sys\n[name for name in sys.modules if 'figure' in name or 'matplotlib' in name]"
    assert server.run("python", code).value == "[]"
