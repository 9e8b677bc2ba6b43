import uuid

import pytest

from tests.contract.programs import program


@pytest.fixture
def run(server):
    name = uuid.uuid4().hex
    return lambda language, code, **more: server.run(language, code, session=name, **more)


@program("echo")
def test_each_call_has_its_own_input_and_arguments(run, language, code):
    first = run(language, code, stdin="one", args=["a"], files={"kept.txt": "x"})
    assert run(language, ")( nonsense").status != "ok"
    second = run(language, code, args=["b"])
    assert (first.stdout, first.session) == ("starteda|one", "new"), first
    assert (second.stdout, second.session, second.files, second.warnings) == (
        "startedb|",
        "resumed",
        [],
        [],
    )


def test_files_stay_and_are_reported_once(run):
    assert len(run("bash", "echo 1 >a; sleep 99 &").files) == 1
    assert run("bash", "cat a; ls; sleep 9", timeout=1.5).stdout == "1\na\nmain.sh\n"
    assert [file["text"] for file in run("bash", "echo 2 >a").files] == ["2\n"]


@pytest.mark.parametrize(
    ("language", "define", "use"),
    [
        ("python", "import math as m\nn = 6\ndef f(x): return n * x", "print(f(m.isqrt(49)))"),
        (
            "node",
            "import os, {\n EOL as end } from 'os'\nconst n = await 6; class A {}\nfunction f(x) { return n * x }",  # noqa: E501
            "const n = 6; class A {}; process.stdout.write(f(os && 7) + end)",
        ),
    ],
    ids=["python", "node"],
)
@pytest.mark.parametrize("mishap", ["none", "exception", "busy", "asleep", "exit code"])
def test_variables_survive(run, language, define, use, mishap):
    python, node, status = {
        "none": ("1", "1", "ok"),
        "exception": ("1 / 0", "setInterval(() => null.x, 1)", "runtime_error"),
        "busy": ("while True: pass", "for (;;);", "timeout"),
        "asleep": ("import time; time.sleep(99)", "setInterval(console.log, 400, 1)", "timeout"),
        "exit code": ("raise SystemExit(200)", "process.exitCode = 200", "runtime_error"),
    }[mishap]
    assert run(language, define).status == "ok"
    assert run(language, python if language == "python" else node, timeout=1).status == status
    reply = run(language, use)
    assert (reply.stdout, reply.session, reply.warnings) == ("42\n", "resumed", []), reply


@pytest.mark.parametrize(
    ("language", "define", "place"),
    [
        ("python", "\ndef f(): 1 / 0", 'main.py", line 2, in f\n    def f(): 1 / 0'),
        ("node", "\nfunction f() { null.x }", "main.js:2"),
    ],
    ids=["python", "node"],
)
def test_a_traceback_points_into_the_call_that_defined_the_function(run, language, define, place):
    run(language, define)
    reply = run(language, "f()")
    assert place in reply.stderr
    assert "/onyx/" not in reply.stderr


def test_the_call_after_a_loss_is_told_why(run):
    run("python", "n = 1; open('f', 'w').close()")
    deaf = "import signal; signal.signal(2, signal.SIG_IGN)\nwhile True: pass"
    assert run("python", deaf, timeout=1.5).status == "timeout"
    reply = run("python", "import os; 'n' in dir(), os.path.exists('f')")
    assert (reply.value, reply.session) == ("(False, True)", "new")
    assert "Timed out" in reply.warnings[0]
    assert run("python", "1").warnings == []


def test_calls_run_in_order_and_nothing_leaks_between_them(server, run):
    calls = [
        server.begin("python", f"seen = globals().get('seen', []) + [{n}]; seen", session="order")
        for n in range(6)
    ]
    assert [server.reply(call).value for call in calls] == [str([*range(n + 1)]) for n in range(6)]
    assert run("python", "'seen' in dir()").value == "False"
    assert run("python", "pass").value is None


@pytest.mark.parametrize(
    ("language", "code", "name", "text"),
    [
        ("python", "import m; print(m.n)", "m.py", "n = %d"),
        ("node", "console.log(require('./m'))", "m.js", "module.exports = %d"),
        ("node", "import { n } from './outer.mjs'; console.log(n)", "m.mjs", "export let n = %d"),
        ("python", "import sys, own_loader; print(own_loader.load().n)", "m.py", "n = %d"),
    ],
    ids=["python", "node", "node-module", "python-own-loader"],
)
def test_an_edited_module_is_read_again(run, language, code, name, text):
    own_loader = """
import sys, types
def load():
    if "m" not in sys.modules:
        module = sys.modules["m"] = types.ModuleType("m")
        module.__file__ = "/workspace/m.py"
        exec(open("m.py").read(), vars(module))
    return sys.modules["m"]
"""
    run(language, "1", files={"outer.mjs": "export * from './m.mjs'", "own_loader.py": own_loader})
    for number in 1, 2:
        reply = run(language, code, files={name: text % number})
        assert (reply.stdout, reply.stderr) == (f"{number}\n", "")


def test_node_text_that_looks_like_an_import_is_left_alone(run):
    text = "\nimport x from 'x';\nexport const q = import('y')"
    code = f"import os from 'os'; import * as p from 'path'; console.log(`{text}`, p.sep)\n"
    reply = run("node", code + "console.log((await import('os')).EOL === os.EOL)")
    assert reply.stdout == f"{text} /\ntrue\n", reply


def test_a_node_call_ends_as_a_program_would(run):
    assert run("node", "await new Promise(() => {})").exit_code == 13
    for name in "first", "second":
        assert f"✔ {name}" in run("node", f"require('node:test')('{name}', () => {{}})").stdout


def test_a_python_call_keeps_its_output_to_itself(run):
    code = """
import concurrent.futures as c, threading
pool = c.ThreadPoolExecutor(); pool.submit(int)
threading.Timer(0.2, print, ["late"]).start()
"""
    assert run("python", code, timeout=5).text.startswith("Ran successfully.\n[stdout]\nlate")
    run("python", "import sys; sys.stdout.close()")
    assert run("python", "print(pool.submit(int).result())").stdout == "0\n"
