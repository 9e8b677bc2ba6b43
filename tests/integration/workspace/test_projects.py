import os
from pathlib import Path

import pytest

from tests.support.trees import apply, tree


@pytest.fixture
def run(serve, tmp_path):
    server = serve(flags=["--project-root", tmp_path / "root"])
    return lambda code, project="app", **more: server.run("bash", code, project=project, **more)


def test_secrets_and_litter_are_withheld_and_named(run, put, tmp_path):
    kept = ["a.py", ".env.example", "src/build/b.py", "keep.log", "sub/other.tmp2", ".gitignore"]
    withheld = [".env", "sub/.ENV.local", "id_rsa", "x.pem", ".aws/config", ".git/config"]
    withheld += ["node_modules/a/b", "build/o", "x.log", "sub/a.tmp", "env/pyvenv.cfg"]
    put({f"root/app/{name}": "" for name in kept + withheld})
    put({"root/app/.gitignore": "*.log\r\n!keep.log\r\n", "root/app/sub/.gitignore": "*.tmp\n!"})
    put({"root/app/notes": "-----BEGIN RSA PRIVATE KEY-----\nAAAAAAAAAAAA", "outside": "hunter2"})
    app = tmp_path / "root/app"
    (app / "out").symlink_to(tmp_path / "outside")
    (app / "up").symlink_to(tmp_path)
    (app / "in").symlink_to(app / "a.py")
    os.mkfifo(app / "pipe")
    reply = run("find -L . -type f ! -name main.sh | cut -c3-")
    assert sorted(reply.stdout.split()) == sorted([*kept, "in", "sub/.gitignore"])
    said = " ".join(reply.warnings)
    assert all(name in said for name in (".env", ".git/", "x.log", "notes", "out", "pipe"))
    assert (reply.diff, reply.files) == ("", [])


def test_the_host_is_untouched_and_the_diff_applies(run, put, tmp_path):
    app = tmp_path / "root/app"
    put(
        {
            "root/app/main.sh": "mine\r\nend",
            "root/app/old": "x\n",
            "root/app/tool": "",
            "root/app/.env": "a",
        }
    )
    before = tree(app)
    code = r"""
        sed -i s/mine/ours/ main.sh; rm old; chmod +x tool; mkdir 'a b'; echo é >'a b/"c'
        touch empty; echo >.env; printf '\0' >binary
    """
    reply = run(code, project=str(app))
    assert tree(app) == before
    assert "not in the diff: binary" in " ".join(reply.warnings)
    assert reply.diff in reply.text + "\n"
    apply(reply.diff, app)
    assert tree(app) == {
        "main.sh": b"ours\r\nend",
        "tool": b"",
        'a b/"c': "é\n".encode(),
        "empty": b"",
        ".env": b"a",
    }
    assert os.access(app / "tool", os.X_OK)


def test_an_ignored_file_that_the_run_writes_comes_back_but_not_in_the_diff(run, put):
    put({"root/app/.gitignore": "*.log"})
    reply = run("echo done >run.log; mkdir build; echo >build/o")
    assert ([file["path"] for file in reply.files], reply.diff) == (["run.log"], "")
    assert "done" in reply.text


def test_a_session_copies_once_and_its_diff_is_the_whole_change(run, put, tmp_path):
    put({"root/app/a": "1\n", "root/app/b": "1\n", "root/other/a": ""})
    run("echo 2 >a", session="s")
    put({"root/app/later": ""})
    reply = run("cat a; ls later", session="s", project=None, files={"b": "3\n"})
    assert (reply.stdout, reply.exit_code) == ("2\n", 2)
    assert run("true", session="s", project="other").error
    apply(reply.diff, tmp_path / "root/app")
    assert tree(tmp_path / "root/app") == {"a": b"2\n", "b": b"3\n", "later": b""}


def test_a_projects_sources_are_not_built_with_the_code(serve, put, tmp_path):
    put({"root/main.c": "int main() { return 1; }"})
    server = serve(f'[files]\nproject_roots = ["{tmp_path}/root"]')
    assert str(tmp_path) in server.tools[0]["inputSchema"]["properties"]["project"]["description"]
    assert server.run("c", "int main() { return 0; }", project=".").status == "ok"


def test_places_outside_the_roots_are_refused(run, put, tmp_path):
    put({"root/file": "", "root/.ssh/x/a": "", "root-sibling/a": ""})
    (tmp_path / "root/link").symlink_to(tmp_path / "root-sibling")
    for name in "..", "link", "../root-sibling", str(tmp_path / "root-sibling"), "/etc", "~":
        assert "outside the allowed roots" in run("true", project=name).text
    for name in "file", "absent":
        assert "not a directory" in run("true", project=name).text
    assert "always withheld" in run("true", project=".ssh/x").text
    assert "not a usable path" in run("true", project="a\0b").text


def test_home_and_system_directories_are_refused_even_under_a_root(serve):
    server = serve(flags=["--project-root", "/"])
    for place in "/", "/etc/ssl", "/proc", "/usr", str(Path.home()):
        assert "home or system" in server.run("bash", "true", project=place).text


def test_too_large_a_project_is_refused_naming_the_largest_folders(run, put, tmp_path):
    put({"root/app/data/big": "", "root/app/a": "a"})
    os.truncate(tmp_path / "root/app/data/big", 200 * 2**20)
    reply = run("true", session="s")
    assert reply.error
    assert "data/ (200 MiB)" in reply.text
    assert run("true", session="s", project=None).status == "ok"
