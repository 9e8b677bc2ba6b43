"""A session survives what ordinary programs do to their own process."""

# ruff: noqa: E501

import uuid

import pytest

from tests.contract.programs import FRAMES, program

DEFINE = {"python": "x = 41", "node": "let x = 41"}
USE = {
    "python": "import os, sys\nprint(x, input(), os.getcwd())\nos.write(1, b'.')\nsys.exit('e')",
    "node": """const { readFileSync, writeSync } = require('fs')
console.log(x, readFileSync(0, 'utf8'), process.cwd()); writeSync(1, '.')
console.error('e'); process.exitCode = 1""",
}
MISHAPS = {
    "python": {
        "closed descriptors": "import os\nfor n in 0, 1, 2: os.close(n)",
        "closed a range": "import os\nos.closerange(0, 1024)",
        "closed the rest": "import os\nos.closerange(3, 65536)",
        "patched": "import sys\nsys.stdout.write = len; sys.stderr.reconfigure(encoding='utf-16')",
        "closed streams": "import sys\nfor s in sys.stdin, sys.stdout, sys.stderr: s.close()",
        "detached": "import codecs, sys\nsys.stdout = codecs.getwriter('utf8')(sys.stdout.detach())",
        "reopened": "import os, sys\nsys.stdout = os.fdopen(1, 'w'); read = open(0).readline",
        "redirected": "import io, sys\nsys.stdout, sys.stderr = io.StringIO(), None",
        "alarm": "import signal\nsignal.setitimer(signal.ITIMER_REAL, 0.01)",
        "broken hook": "import sys\nsys.excepthook = None\n1 / 0",
        "descriptors": "kept = globals().get('kept', [])\nwhile 1: kept.append(open('/dev/null'))",
        "threads": "import threading as t\nwhile 1: t.Thread(target=t.Event().wait, daemon=1).start()",
        "read-only": "import os\nos.chmod('.', 0)",
    },
    "node": {
        "closed descriptors": "for (const n of [0, 1, 2]) require('fs').closeSync(n)",
        "closed streams": "process.stdout.end(); process.stderr.destroy()",
        "redirected": "process.stdout.write = () => true; console.error = () => {}",
        "replaced": "Object.defineProperty(process, 'stdout', { value: {} })",
        "moved": "process.chdir('/')",
        "descriptors": "for (;;) require('fs').openSync('/dev/null')",
        "children": """for (let n = 0; n < 150; n++)
            require('child_process').spawn('sleep', ['99'], { stdio: 'ignore' }).unref()""",
        "read-only": "require('fs').chmodSync('.', 0)",
    },
}
SHELL = {
    "python": 'os.system("%s")',
    "bash": "%s",
    "node": 'require("child_process").spawnSync("sh", ["-c", "%s"])',
    "typescript": 'require("child_process").spawnSync("sh", ["-c", "%s"])',
    "go": 'exec.Command("sh", "-c", "%s").Run()',
    "java": 'new ProcessBuilder("sh", "-c", "%s").start().waitFor();',
    "c": 'system("%s");',
    "cpp": 'system("%s");',
    "rust": 'std::process::Command::new("sh").args(["-c", "%s"]).status();',
}


@pytest.fixture
def run(server):
    name = uuid.uuid4().hex
    return lambda language, code, **more: server.run(language, code, session=name, **more)


@pytest.mark.parametrize(
    ("language", "mishap"), [(language, each) for language in MISHAPS for each in MISHAPS[language]]
)
def test_the_next_call_has_its_variables_and_working_streams(run, language, mishap):
    run(language, DEFINE[language])
    for _ in range(3):
        assert not run(language, MISHAPS[language][mishap], files={"given": "a"}).error
    reply = run(language, USE[language], stdin="in")
    assert (reply.stdout, reply.stderr, reply.session) == ("41 in /workspace\n.", "e\n", "resumed")


def test_files_come_back_at_the_process_cap(run):
    reply = run("python", "open('made', 'w').write('1')\n" + MISHAPS["python"]["threads"])
    assert [file["text"] for file in reply.files] == ["1"]


@pytest.mark.parametrize(
    "code",
    [
        "read = open(0).readline\nprint(read())",
        "import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer)\nprint(input())",
        "out = open(1, 'w')\nprint(input(), file=out)",
        "import csv\nrows = csv.reader(open(0))\nprint(*next(rows))",
        "import codecs, os\nout = codecs.getwriter('utf8')(os.fdopen(1, 'wb'))\nprint(input(), file=out)",
    ],
    ids=["stdin", "rewrapped", "unflushed", "inside a reader", "inside a writer"],
)
def test_a_program_that_opens_its_own_streams_runs_again(run, code):
    assert [run("python", code, stdin=text).stdout for text in "abc"] == ["a\n", "b\n", "c\n"]


def test_a_file_opened_after_reading_stdin_stays_that_file(run):
    run("python", "open(0).read(); kept = open('a')", files={"a": "file"})
    assert run("python", "kept.read()", stdin="input").value == "'file'"
    assert "/onyx/" not in run("python", "open('absent')").stderr


def test_a_file_named_like_a_standard_module_is_the_one_imported(run):
    files = {f"{name}.py": "own = 1" for name in ("token", "ast", "signal", "resource")}
    assert run("python", "import token, ast, signal; token.own + ast.own", files=files).value == "2"
    assert "ZeroDivisionError" in run("python", "print(1 / 0)").stderr
    assert run("python", "signal.own").value == "1"


@program("echo")
def test_a_call_runs_on_a_full_disk(run, language, code):
    fill = "for each in big /tmp/big; do cat /dev/zero >$each; done 2>/dev/null"
    assert run(language, FRAMES[language] % SHELL[language] % fill).files[0]["size"] > 2**27
    reply = run(language, code, stdin="in", args=["a"])
    assert (reply.stdout, reply.session, reply.warnings) == ("starteda|in", "resumed", []), reply
