import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.server import Server, onyx


def test_run_passes_input_and_arguments_and_exits_as_the_program_did(tmp_path):
    (tmp_path / "a.py").write_text("import sys\nprint(input() * 9999, sys.argv[1:])\nsys.exit(3)")
    done = onyx("run", tmp_path / "a.py", "--timeout", "x", stdin="long")
    assert (done.returncode, done.stdout) == (3, "long" * 9999 + " ['--timeout', 'x']\n")


def test_run_can_print_the_tools_result_as_json(tmp_path, server):
    code = "print('é')\nopen('a', 'w').write('b')\n1 / 0"
    (tmp_path / "a.py").write_text(code, "utf-8")
    done = onyx("run", "--json", tmp_path / "a.py", encoding="utf-8")
    printed, served = json.loads(done.stdout), server.run("python", code).raw["structuredContent"]
    assert (done.returncode, done.stderr, printed.keys()) == (1, "", served.keys())
    assert all(printed[key] == served[key] for key in ("status", "stdout", "stderr", "files"))


def test_run_streams(tmp_path):
    (tmp_path / "a.sh").write_text("echo first; sleep 20")
    command = [sys.executable, "-m", "onyx", "run", tmp_path / "a.sh"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as running:
        assert running.stdout.readline() == b"first\n"
        assert running.poll() is None
        running.terminate()


@pytest.mark.parametrize(
    ("name", "code", "exit_code", "said"),
    [
        ("a.cc", "int main() { return x; }", 1, "not declared"),
        ("a.mjs", "for (;;);", 124, "Timed out"),
        ("a.txt", "1", 125, "--language"),
        ("missing.py", None, 125, "No such file"),
    ],
)
def test_run_names_what_went_wrong(tmp_path, name, code, exit_code, said):
    if code:
        (tmp_path / name).write_text(code)
    done = onyx("run", "--timeout", 1, tmp_path / name)
    assert (done.returncode, done.stdout) == (exit_code, "")
    assert said in done.stderr


def test_install_writes_a_command_that_works_in_a_bare_environment(claude, tmp_path):
    assert onyx("install", "claude-desktop").returncode == 0
    entry = json.loads(claude.read_text())["mcpServers"]["onyx"]
    assert Path(entry["command"]).is_absolute()
    (tmp_path / "json.py").write_text("raise SystemExit('imported from the working directory')")
    variables = [f"{name}={value}" for name, value in entry["env"].items()]
    command = ["env", "-i", *variables, entry["command"], *entry["args"][:-1]]
    with Server(tmp_path / "config", command=command, cwd=tmp_path) as server:
        assert server.run("python", "6 * 7").value == "42"
