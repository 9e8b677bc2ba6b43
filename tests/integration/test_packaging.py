"""Onyx installed outside the checkout, with only the dependencies that it declares."""

import json
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from uv import find_uv_bin

from scripts.bundle import build
from tests.support.server import ROOT, Server

UV = [sys.executable, "-m", "uv", "--quiet"]


def wheel(tmp_path):
    subprocess.run([*UV, "build", "--out-dir", tmp_path, ROOT], check=True)  # By way of the sdist.
    [path] = tmp_path.glob("*.whl")
    tops = {name.split("/")[0] for name in zipfile.ZipFile(path).namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"onyx"}
    return path


def git_url(tmp_path):
    clone = shutil.copytree(ROOT, tmp_path / "repository", ignore=shutil.ignore_patterns(".*"))
    git = ["git", "-C", clone, "-c", "user.name=tests", "-c", "user.email=tests@localhost"]
    for command in ["init", "-q"], ["add", "."], ["commit", "-qm", "All"]:
        subprocess.run([*git, *command], check=True)
    return f"git+{clone.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
@pytest.mark.slow
def test_an_installed_onyx_finds_its_executors_and_the_images_that_make_built(source, tmp_path):
    venv = tmp_path / "venv"
    subprocess.run([*UV, "venv", "--python", sys.executable, venv], check=True)
    pins = ["--constraint", ROOT / "requirements-dev.txt"]
    subprocess.run([*UV, "pip", "install", "--python", venv, *pins, source(tmp_path)], check=True)
    with Server(tmp_path / "config", command=[venv / "bin/onyx"], cwd="/") as server:
        code = "class A { public static void main(String[] a) { System.out.print(42); } }"
        assert server.run("java", code).stdout == "42"
        assert server.progress == []


def bare(home):
    return {"HOME": str(home), "PATH": f"{Path(find_uv_bin()).parent}:/usr/bin:/bin"}


@pytest.mark.slow
def test_one_command_gives_an_entry_that_outlasts_the_cache(home, tmp_path):
    cache = tmp_path / "cache"
    uvx = [*UV, "tool", "run", "--cache-dir", cache, "--python", sys.executable]
    uvx += ["--constraints", ROOT / "requirements-dev.txt", "--from", wheel(tmp_path)]
    for words in "Added Onyx", "already":
        done = subprocess.run([*uvx, "onyx", "install", "codex"], capture_output=True, text=True)
        assert words in done.stdout, done.stderr
        assert "python: ready" in done.stderr
    shutil.rmtree(cache)
    entry = tomllib.loads((home / ".codex/config.toml").read_text())["mcp_servers"]["onyx"]
    (home / "Onyx/a").write_text("42")
    with Server(tmp_path / "config", entry=entry, env=bare(home), cwd="/") as server:
        code = "from PIL import Image; Image.new('L', (1, 1)).show(); print(open('a').read())"
        reply = server.run("python", code, files={"a": {"path": "a"}})
    assert ("[stdout]\n42" in reply.text, len(reply.images)) == (True, 1)
    assert "structuredContent" not in reply.raw
    assert "outputSchema" not in server.tools[0]


@pytest.mark.slow
def test_the_bundle_is_valid_and_starts_as_its_manifest_says(server, tmp_path, put):
    with zipfile.ZipFile(build(tmp_path)) as bundle:
        bundle.extractall(folder := tmp_path / "an extension")
    manifest = (folder / "manifest.json").read_text()
    given = {"files": {"manifest.json": manifest, "src/server.py": ""}, "shell": True}
    checked = server.run(
        "node", "mcpb validate manifest.json", packages=["@anthropic-ai/mcpb"], **given
    )
    assert checked.status == "ok", checked

    # The client gets the dependencies as it installs the bundle.
    subprocess.run([*UV, "sync", "--python", sys.executable], cwd=folder, check=True)
    put({"my files/a": "42"})
    entry = json.loads(manifest)["server"]["mcp_config"]
    values = {"${__dirname}": str(folder), "${user_config.folders}": str(tmp_path / "my files")}
    entry["args"] = [values.get(word, word) for word in entry["args"]]
    with Server(tmp_path / "config", entry=entry, env=bare(tmp_path), cwd="/") as started:
        reply = started.run("bash", "cp a b", files={"a": {"path": "a"}})
    assert Path(reply.files[0]["saved_to"]).is_relative_to(tmp_path / "Onyx/results")

    no_engine = bare(tmp_path) | {"DOCKER_HOST": f"unix://{tmp_path}/none"}
    with Server(tmp_path / "config", entry=entry, env=no_engine) as started:
        assert "is not running" in started.run("python", "1").text
