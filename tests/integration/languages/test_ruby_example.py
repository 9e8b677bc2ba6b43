"""examples/ruby gets gems, hints and products of its own, with no edit to Onyx."""

import shutil
import subprocess
import sys

import pytest

from tests.support.server import ROOT, onyx

RUBY = ROOT / "examples/ruby"
GEMFILE = 'source "https://rubygems.org"\ngem "red", "~> 1.0"'

pytestmark = [pytest.mark.xdist_group("ruby"), pytest.mark.timeout(900)]


@pytest.fixture
def start(volume, index, serve, tmp_path):
    """Starts a server that has the example, and a registry with two releases of the gem `red`."""
    index.gem("red")
    index.gem("red", "2.0.0")
    (tmp_path / "root").mkdir()

    def start(packages="", *, installed=False):
        env = {"PYTHONPATH": str(tmp_path / "site")}
        if installed:
            install = ["uv", "-q", "pip", "install", "--python", sys.executable, "--target"]
            subprocess.run([sys.executable, "-m", *install, tmp_path / "site", RUBY], check=True)
        else:
            shutil.copytree(RUBY / "onyx_ruby", tmp_path / "config/executors")
        config = f"""{(RUBY / "images.toml").read_text()}
            [files]\nproject_roots = ["{tmp_path}/root"]
            [packages]\nvolume = "{volume}"\ngem_registry = "{index.url}"\n{packages}"""
        server = serve(config, env=env)
        assert onyx("pull", "ruby", env=server.env).returncode == 0
        return server

    return start


@pytest.mark.parametrize("installed", [False, True], ids=["copied", "entry point"])
@pytest.mark.slow
def test_it_runs_with_gems(start, installed):
    server = start(installed=installed)
    assert "ruby (ruby 3.3): takes gems" in server.tools[0]["description"]
    reply = server.run("rb", "require 'n'\nprint N\nsleep", files={"n.rb": "N = 42"}, timeout=2)
    assert (reply.status, reply.stdout) == ("timeout", "42")
    for spec, version in ("red", "2.0.0"), ("red@1.0.0", "1.0.0"):
        reply = server.run("ruby", "require 'red'; print RED", packages=[spec])
        assert reply.stdout == version, reply
    assert "no such package" in server.run("ruby", "1", packages=["absent"]).text
    assert "is not a package" in server.run("ruby", "1", packages=['a"; exit']).text


def test_a_project_gets_its_gemfiles_gems_and_leaves_its_products_out(start, put):
    server, code = start(), "bundle exec ruby -rred -e 'print RED' >out"
    put({"root/Gemfile": GEMFILE})
    reply = server.run("ruby", "require 'red'", project=".")
    assert '{"packages": ["."]}' in reply.text
    code = f"bundle install && bundle config set --local a b && bundle cache && {code}"
    reply = server.run("ruby", code, project=".", packages=["."], shell=True)
    files = {each["path"]: each["text"] for each in reply.files}
    assert (files.keys(), files.get("out")) == ({"Gemfile.lock", "out"}, "1.0.0"), reply
    assert ("vendor" in reply.diff, ".bundle" in reply.diff) == (False, False)
    assert "remote: https://rubygems.org/" in files["Gemfile.lock"]


def test_its_hints_and_products_are_its_own(start):
    server, code = start(), "mkdir .yardoc; touch .yardoc/a"
    assert "make its folder" in server.run("ruby", "File.write('out/a', '')").hint
    assert "`packages`" in server.run("ruby", "require 'red'").hint
    assert '"language": "ruby"' in server.run("bash", "gem list").hint
    assert [len(server.run(name, code, shell=True).files) for name in ("ruby", "bash")] == [0, 1]


def test_with_allow_a_manifest_that_onyx_cannot_read_is_refused(start, index):
    reply = start('allow = ["red"]').run("ruby", "1", files={"Gemfile": GEMFILE}, packages=["."])
    assert ("Name each in `packages`" in reply.text, index.requests) == (True, [])
