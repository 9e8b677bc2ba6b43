import json
import os
import subprocess
import sys

import pytest

from onyx.cli.install import claude_desktop_config
from tests.support.server import onyx


def test_the_command_line_starts_without_fastmcp():
    code = "import sys, onyx.cli; sys.exit('fastmcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_install_keeps_everything_else_and_a_backup(claude):
    mine = {"command": "old", "args": ["serve", "--flag"], "env": {"A": "é"}}
    old = json.dumps({"theme": "dark", "mcpServers": {"other": {"command": "x"}, "onyx": mine}})
    claude.parent.mkdir(parents=True)
    claude.write_text(old, encoding="utf-8-sig")
    claude.chmod(0o640)
    mode = claude.stat().st_mode
    for _ in range(2):
        assert onyx("install", "claude-desktop").returncode == 0
    new = json.loads(claude.read_text("utf-8"))
    assert (new["theme"], new["mcpServers"]["other"]) == ("dark", {"command": "x"})
    assert new["mcpServers"]["onyx"]["args"][-1] == "--flag"
    assert new["mcpServers"]["onyx"]["env"]["A"] == "é"
    assert claude.stat().st_mode == mode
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
