"""Files as Git for Windows checks them out, and as Windows' editors save them."""

import codecs
import shutil
import subprocess
import sys

from onyx.backends.recipe import prepared_name
from onyx.languages.catalog import Catalog
from tests.support.server import ROOT, Server, onyx

EXECUTOR = """
from onyx import Executor

class Ash(Executor):
    name, source, support, self_test = "ash", "x.sh", "ash", "echo 42"
    run = ("/onyx/support/run",)
"""


def as_windows_saves(text):
    return codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode()


def test_git_checks_every_file_out_with_lf():
    check = ["git", "check-attr", "eol", "onyx/sandbox/driver.sh", "executors/go/support/any"]
    assert subprocess.check_output(check, cwd=ROOT, text=True).count("eol: lf") == 2


def test_a_copy_of_onyx_with_crlf_runs_every_language_on_the_same_images(tmp_path, catalog):
    for name in "onyx", "executors", "installers":
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "images.toml", tmp_path)
    for path in filter(lambda path: path.is_file(), list(tmp_path.rglob("*"))):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    where = [sys.executable, "-c", "import onyx; print(onyx.__file__)"]
    assert str(tmp_path) in subprocess.check_output(where, cwd=tmp_path, text=True)
    with Server(tmp_path / "config", cwd=tmp_path) as server:
        for language in catalog:
            assert server.run(language.name, language.executor.self_test).stdout == "42\n"
        assert server.progress == []


def test_a_users_executor_and_its_scripts_may_have_crlf(put, tmp_path, busybox, serve, engine):
    files = {
        "images.toml": f'[languages.ash]\nimage = "{busybox()}"\n',
        "executors/ash.py": EXECUTOR,
        "executors/ash/prepare.sh": "set -e\necho prepared >/prepared\n",
        "executors/ash/run": "#!/bin/sh\n. /onyx/support/flags.sh\nexec sh $flags x.sh\n",
        "executors/ash/flags.sh": "flags=-e\n",
    }
    put({f"config/{name}": as_windows_saves(text) for name, text in files.items()})
    put({"config/executors/ash/table.csv": "a\r\n"})
    pulled = onyx("pull", "ash", env={"ONYX_CONFIG_DIR": str(tmp_path / "config")})
    assert pulled.returncode == 0, pulled.stderr
    try:
        reply = serve().run("ash", "cat /prepared /onyx/support/table.csv")
        assert reply.stdout == "prepared\na\r\n"
    finally:
        engine.api.remove_image(prepared_name(Catalog(tmp_path / "config").find("ash").image), True)
