import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from onyx.cli.install import claude_desktop_config
from tests.support.server import Server, onyx


def test_run_passes_input_and_arguments_and_exits_as_the_program_did(tmp_path):
    (tmp_path / "a.py").write_text("import sys\nprint(input() * 9999, sys.argv[1:])\nsys.exit(3)")
    done = onyx("run", tmp_path / "a.py", "--timeout", "x", stdin="long")
    assert (done.returncode, done.stdout) == (3, "long" * 9999 + " ['--timeout', 'x']\n")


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


def test_the_command_line_starts_without_fastmcp():
    code = "import sys, onyx.cli; sys.exit('fastmcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.fixture
def claude(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return tmp_path / ".config/Claude/claude_desktop_config.json"


def test_install_writes_a_command_that_works_in_a_bare_environment(claude, tmp_path):
    assert onyx("install", "claude-desktop").returncode == 0
    entry = json.loads(claude.read_text())["mcpServers"]["onyx"]
    assert Path(entry["command"]).is_absolute()
    (tmp_path / "json.py").write_text("raise SystemExit('imported from the working directory')")
    variables = [f"{name}={value}" for name, value in entry["env"].items()]
    command = ["env", "-i", *variables, entry["command"], *entry["args"][:-1]]
    with Server(tmp_path / "config", command=command, cwd=tmp_path) as server:
        assert server.run("python", "6 * 7").value == "42"


def test_install_keeps_everything_else_and_a_backup(claude):
    mine = {"command": "old", "args": ["serve", "--flag"], "env": {"A": "é"}}
    old = json.dumps({"theme": "dark", "mcpServers": {"other": {"command": "x"}, "onyx": mine}})
    claude.parent.mkdir(parents=True)
    claude.write_text(old, encoding="utf-8-sig")
    claude.chmod(0o640)
    for _ in range(2):
        assert onyx("install", "claude-desktop").returncode == 0
    new = json.loads(claude.read_text())
    assert (new["theme"], new["mcpServers"]["other"]) == ("dark", {"command": "x"})
    assert new["mcpServers"]["onyx"]["args"][-1] == "--flag"
    assert new["mcpServers"]["onyx"]["env"]["A"] == "é"
    assert claude.stat().st_mode & 0o777 == 0o640
    [backup] = set(claude.parent.iterdir()) - {claude}
    assert backup.read_text(encoding="utf-8-sig") == old


@pytest.mark.parametrize("text", ['{"a": 1,}', "[]", '{"mcpServers": []}'])
def test_install_leaves_a_file_that_it_cannot_read(claude, text):
    claude.parent.mkdir(parents=True)
    claude.write_text(text)
    done = onyx("install", "claude-desktop")
    assert (done.returncode, claude.read_text()) == (1, text)
    assert str(claude) in done.stderr


def test_install_can_just_print(claude):
    assert "onyx" in json.loads(onyx("install", "claude-desktop", "--print").stdout)["mcpServers"]
    assert not claude.exists()


def test_where_claude_desktop_keeps_its_file(claude, tmp_path, monkeypatch):
    monkeypatch.setitem(os.environ, "APPDATA", str(tmp_path / "roaming"))
    monkeypatch.setitem(os.environ, "LOCALAPPDATA", str(tmp_path / "local"))
    assert claude_desktop_config("darwin").parent == tmp_path / "Library/Application Support/Claude"
    assert claude_desktop_config("win32").parent == tmp_path / "roaming/Claude"
    store = tmp_path / "local/Packages/Claude_abc/LocalCache/Roaming/Claude"
    store.mkdir(parents=True)
    assert claude_desktop_config("win32").parent == store
