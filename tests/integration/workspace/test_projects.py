import os
import shutil
import subprocess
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
    reply = run("find -L . -type f | cut -c3-")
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
    assert reply.diff in reply.text + "\n"
    apply(reply.diff, app)
    assert tree(app) == {
        "main.sh": b"ours\r\nend",
        "tool": b"",
        'a b/"c': "é\n".encode(),
        "empty": b"",
        "binary": b"\0",
        ".env": b"a",
    }
    assert os.access(app / "tool", os.X_OK)


def test_an_ignored_file_that_the_run_writes_comes_back_but_not_in_the_diff(run, put):
    put({"root/app/.gitignore": "*.log"})
    reply = run("echo done >run.log; mkdir build; echo >build/o")
    assert ([file["path"] for file in reply.files], reply.diff) == (["run.log"], "")
    assert "done" in reply.text


def test_work_that_the_diff_leaves_out_is_named(run, put):
    put({"root/app/a": "1\n"})
    reply = run("mkdir build secrets; touch build/make.py secrets/load.py")
    assert reply.diff == ""
    assert "not in the diff: build/make.py, secrets/load.py." in reply.text


def test_a_sessions_diff_is_the_whole_change(run, put, tmp_path):
    put({"root/app/a": "1\n", "root/app/b": "1\n", "root/other/a": ""})
    run("echo 2 >a", session="s")
    reply = run("cat a", session="s", project=None, files={"b": "3\n"})
    assert reply.stdout == "2\n"
    assert run("true", session="s", project="other").error
    apply(reply.diff, tmp_path / "root/app")
    assert tree(tmp_path / "root/app") == {"a": b"2\n", "b": b"3\n"}
    reply = run("true", session="s")
    assert (reply.diff, reply.warnings) == ("", [])


def test_a_session_follows_the_host(run, put, tmp_path):
    app = tmp_path / "root/app"
    names = "same edited deleted both ours to_folder to_file/a gone/a kept/a"
    put({f"root/app/{name}": "1\n" for name in names.split()})
    run("echo s >both; echo s >ours; echo s >kept/b; stat -c %i%y same >/tmp/then", session="s")
    for name in "deleted", "to_folder":
        (app / name).unlink()
    for name in "to_file", "gone", "kept":
        shutil.rmtree(app / name)
    put(
        {
            f"root/app/{name}": "2\n"
            for name in ["edited", "both", "new/a", "to_folder/a", "to_file"]
        }
    )

    code = "stat -c %i%y same | cmp - /tmp/then && ! ls gone && grep -r . * /tmp/replaced"
    reply = run(code, session="s")
    assert reply.stdout.split() == [
        *("both:2", "edited:2", "kept/b:s", "new/a:2", "ours:s", "same:1", "to_file:2"),
        *("to_folder/a:2", "/tmp/replaced/both:s"),
    ]
    assert [each for each in reply.warnings if "host's version was kept: both." in each]
    assert reply.files == []
    apply(reply.diff, app)
    assert [tree(app)[name] for name in ("ours", "both", "kept/b")] == [b"s\n", b"2\n", b"s\n"]


def test_in_a_large_project_no_change_is_missed(run, put):
    put({f"root/app/{folder}/{n}": folder for folder in "abc" for n in range(100)})
    run("sleep 1.2", session="s")
    assert run("true", session="s").diff == ""
    reply = run("touch -r a/1 /tmp/t; printf x >a/1; touch -r /tmp/t a/1; rm a/2", session="s")
    assert ([each["path"] for each in reply.files], reply.diff.count("diff --git")) == (["a/1"], 2)
    assert run("mv b d; mv c b; mv d c", session="s").diff.count("diff --git") == 202


def test_a_builds_products_are_in_neither_diff_nor_files(serve, put, tmp_path):
    lists = "cmake_minimum_required(VERSION 3.20)\nproject(a C)\nenable_testing()\n"
    put({"root/CMakeLists.txt": f"{lists}add_executable(a a.c)\nadd_test(NAME a COMMAND a)\n"})
    put({"root/a.c": "int main(void) { return 0; }"})
    server = serve(flags=["--project-root", tmp_path / "root"])
    code = "cmake -B out && cmake --build out && ctest --test-dir out && make a.o a"
    for script in code, "cmake --build out --clean-first":
        reply = server.run("c", script, shell=True, project=".", packages=["."], session="s")
        assert (reply.status, reply.diff, reply.files, reply.warnings) == ("ok", "", [], [])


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
    os.truncate(tmp_path / "root/app/data/big", 300 * 2**20)
    reply = run("true", session="s")
    assert reply.error
    assert "data/ (300 MiB)" in reply.text
    assert "raise `project`" in reply.text
    assert run("true", session="s", project=None).status == "ok"


def test_a_project_that_is_too_deep_is_refused(serve, tmp_path):
    (project := tmp_path / "code/deep").mkdir(parents=True)
    subprocess.run(["mkdir", "-p", "d/" * 1000], cwd=project, check=True)
    try:
        server = serve(flags=["--project-root", project.parent])
        for arguments in {"project": "deep"}, {"files": {"a": {"path": "deep"}}}:
            reply = server.run("bash", "true", **arguments)
            assert reply.error
            assert f"{project}/d has folders more than 100 deep" in reply.text
    finally:
        subprocess.run(["rm", "-r", project], check=True)  # Python would recurse too far.
