"""Onyx installed outside the checkout, with only the dependencies that it declares."""

import shutil
import subprocess
import sys
import zipfile

import pytest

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


@pytest.mark.parametrize("source", [wheel, pytest.param(git_url, marks=pytest.mark.slow)])
def test_an_installed_onyx_finds_its_executors_and_the_images_that_make_built(source, tmp_path):
    venv = tmp_path / "venv"
    subprocess.run([*UV, "venv", "--python", sys.executable, venv], check=True)
    pins = ["--constraint", ROOT / "requirements-dev.txt"]
    subprocess.run([*UV, "pip", "install", "--python", venv, *pins, source(tmp_path)], check=True)
    with Server(tmp_path / "config", command=[venv / "bin/onyx"], cwd="/") as server:
        code = "class A { public static void main(String[] a) { System.out.print(42); } }"
        assert server.run("java", code).stdout == "42"
        assert server.progress == []
