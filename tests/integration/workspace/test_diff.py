"""A project's diff is whole or absent, and a session merges as git would."""

import os
import subprocess
from pathlib import Path

import pytest

from onyx import Onyx
from tests.support.random_edits import snapshot
from tests.support.trees import apply, git, tree


def lines(count=20, start=0):
    return "".join(f"line {n}\n" for n in range(start, start + count))


@pytest.fixture
def app(tmp_path):
    (app := tmp_path / "app").mkdir()
    return app


@pytest.fixture
def server(serve, tmp_path):
    return serve(flags=["--project-root", tmp_path])


@pytest.fixture
def run(server, app):
    def run(code, project="app"):
        reply = server.run("bash", code, project=project, session="s")
        assert reply.status == "ok", reply
        return reply

    return run


def test_moves_are_renames_whatever_their_size(run, put, app):
    put({"app/one.c": lines(200_000), "app/two.c": lines(200_000, 1)})
    put({f"app/tests/{n}.py": lines(600, n) for n in range(52)})
    before = tree(app)
    reply = run("mkdir src; mv *.c src; mv tests unit_tests; echo end >>src/two.c")
    assert reply.diff.count("\nrename to ") == 54
    apply(reply.diff, app)
    assert (len(tree(app)), tree(app)["src/two.c"]) == (54, before["two.c"] + b"end\n")
    assert run("true").diff == ""


@pytest.mark.parametrize("folder", ["ignored", "build", "node_modules", "secrets", "marked"])
def test_a_file_that_was_moved_is_in_the_diff_wherever_it_went(run, put, app, folder):
    put(
        {
            "app/.gitignore": "ignored/\nmarked/\n",
            "app/pkg/__init__.py": "",
            "app/pkg/a.py": lines(),
        }
    )
    put({"app/b.txt": lines(20, 100), "app/c.txt": "short\n"})
    (app / "pkg/link").symlink_to("a.py")
    run(f"mkdir -p {folder} marked; touch marked/CACHEDIR.TAG; seq 9 >{folder}/other")
    run(f"mv pkg c.txt {folder}; sed s/100/x/ b.txt >{folder}/b.txt; rm b.txt")
    reply = run(f"echo rewritten >{folder}/c.txt")
    apply(reply.diff, app)
    moved = ["b.txt", "c.txt", "pkg/__init__.py", "pkg/a.py", "pkg/link"]
    assert sorted(snapshot(app)) == [".gitignore", *(f"{folder}/{name}" for name in moved)]
    reply = run(f"cat {folder}/c.txt")
    assert (reply.stdout, reply.diff) == ("rewritten\n", "")


def test_a_builds_copy_of_a_deleted_file_is_no_move(run, put, app):
    put({"app/a.py": lines(), "app/README.md": lines(20, 50), "app/old/__init__.py": ""})
    run("mkdir -p build/lib/new .pytest_cache; cp a.py build/lib")
    code = (
        "rm -r a.py README.md old; touch build/lib/new/__init__.py; date >.pytest_cache/README.md"
    )
    apply(run(code).diff, app)
    assert tree(app) == {}


def test_a_file_that_was_renamed_and_edited_is_found_among_products(run, put, app):
    put({"app/lib/a.txt": lines()})
    apply(run("mkdir build; mv lib/a.txt build/b.txt; echo more >>build/b.txt").diff, app)
    assert tree(app) == {"build/b.txt": f"{lines()}more\n".encode()}


@pytest.mark.parametrize(
    "calls",
    [
        ["mv pkg dist"],
        ["mv pkg dist; mv dist/a.txt dist/b.md; echo more >>dist/b.md"],
        ["cp -r pkg dist", "mv pkg/* dist"],
        ["mv pkg old; head -18 old/a.txt >similar.txt"],
    ],
)
def test_no_way_of_moving_into_an_ignored_folder_gives_a_bare_deletion(run, put, app, calls):
    put({"app/.gitignore": "dist/\nold/\n", "app/pkg/__init__.py": "", "app/pkg/a.txt": lines()})
    put({"app/pkg/c.txt": lines(20, 50)})
    for code in calls:
        reply = run(f"{code}; find * -type f")
    apply(reply.diff, app)
    assert sorted(tree(app)) == sorted([".gitignore", *reply.stdout.split()])


def test_a_move_is_not_taken_for_applied_when_the_host_builds_in_its_place(run, put):
    put({"app/.gitignore": "dist/\n", "app/a.js": lines()})
    assert "rename to dist/a.js" in run("mkdir dist; mv a.js dist").diff
    put({"app/dist/a.js": "built\n"})
    reply = run("true")
    assert (reply.diff, "cannot take dist/a.js" in reply.text) == (None, True)


def test_an_installed_copy_of_a_deleted_file_is_no_move(run, put, app):
    put({"app/a.py": lines()})
    run("mkdir env; touch env/pyvenv.cfg")
    run("cp a.py env")
    run("true")
    apply(run("rm a.py").diff, app)
    assert tree(app) == {}


def test_a_build_in_a_new_folders_source_leaves_the_source_in_the_diff(run, app):
    apply(run("mkdir tool; touch tool/{main.c,CMakeLists.txt,CMakeCache.txt}").diff, app)
    assert sorted(tree(app)) == ["tool/CMakeLists.txt", "tool/main.c"]


def test_work_can_take_the_name_of_a_product(run, app):
    assert run("cp /bin/true start; mkdir env; touch env/pyvenv.cfg").diff == ""
    apply(run("rm -r start env; mkdir env; echo 1 >start; echo 2 >env/a").diff, app)
    assert tree(app) == {"start": b"1\n", "env/a": b"2\n"}


def test_a_deletion_brings_no_unrelated_file_into_the_diff(run, put, app):
    put({"app/old/config.json": lines(), "app/old/__init__.py": "", "app/old/message": "x\n"})
    run("echo 1 >token; git init -q; git -c user.name=a -c user.email=a commit --allow-empty -m x")
    run("echo token >.gitignore")
    apply(run("rm -r old; touch .env; mkdir secrets; echo 2 >secrets/config.json").diff, app)
    assert tree(app) == {".gitignore": b"token\n"}


@pytest.mark.parametrize("place", ["app", "app/sub"])
def test_a_subfolders_diff_applies_there_and_at_the_root(run, put, app, tmp_path, place):
    put({"app/README": "1\n", "app/sub/README": "1\n"})
    git(app, "init")
    apply(run("echo 2 >README", project="app/sub").diff, tmp_path / place)
    assert [(app / name).read_text() for name in ("README", "sub/README")] == ["1\n", "2\n"]


def test_a_file_becomes_a_folder_and_a_file_again(run, put, app):
    put({"app/config": "1\n"})
    apply(run("rm config; mkdir config; echo z >config/z").diff, app)
    assert (run("true").diff, tree(app)) == ("", {"config/z": b"z\n"})
    apply(run("rm -r config; echo 2 >config").diff, app)
    assert (run("true").diff, tree(app)) == ("", {"config": b"2\n"})


def test_a_link_is_known_by_the_target_that_the_host_has(run, put, app):
    put({"app/a": "1\n"})
    (app / "absolute").symlink_to(app / "a")
    (app / "chained").symlink_to("./absolute")
    reply = run("cat chained; rm absolute; ln -sfn /etc/hosts chained")
    apply(reply.diff, app)
    assert (reply.stdout, snapshot(app)["chained"]) == ("1\n", ["link", "/etc/hosts"])
    assert (run("true").diff, (app / "absolute").is_symlink()) == ("", False)


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("chmod 0 folder", "/workspace/folder"),
        ("chmod 0 folder/b", "folder/b could not be read"),
        ("truncate -s 9G sparse", "it is over"),
        ("seq 99999 >long", "it is over 200 KiB"),
        ("d=$(printf 'd/%.0s' $(seq 101)); mkdir -p $d; touch $d/x", "d/d/d"),
        ("mkdir .GIT; touch .GIT/config", "git does not take the name of .GIT/config"),
        ("rm loop; mkdir loop; touch loop/a", "the host cannot take loop/a"),
        ("mv folder/b .env", "the host cannot take .env"),
        ("rm -r folder; touch folder", "the host cannot take folder"),
    ],
)
def test_a_diff_that_cannot_be_whole_is_null_and_says_why(run, put, app, code, reason):
    (app / "loop").symlink_to("loop")
    put({"app/gone": "1\n", "app/folder/b": lines(), "app/folder/.env": "", "app/.env": ""})
    reply = run(f"rm gone; touch new; {code}")
    (warning,) = [each for each in reply.warnings if each.startswith("There is no diff")]
    assert (reply.diff, reason in warning, "new" in warning) == (None, True, True)
    assert warning in reply.text
    assert run("true").diff is None


def test_the_whole_patch_is_saved_whatever_its_size(serve, put, app, tmp_path):
    put({"app/a": "1\n"})
    server = serve(flags=["--project-root", tmp_path, "--output-dir", tmp_path / "out"])
    code = "rm a; head -c 27M /dev/urandom >large; md5sum large"
    reply = server.run("bash", code, project="app", session="s")
    assert (reply.diff, reply.diff_saved_to in reply.text) == (None, True)
    assert server.run("bash", "true", session="s").diff_saved_to == reply.diff_saved_to
    git(app, "apply", reply.diff_saved_to)
    assert subprocess.check_output("md5sum *", shell=True, cwd=app, text=True) == reply.stdout

    reply = server.run("bash", "echo 2 >b", session="s")
    saved = Path(reply.diff_saved_to)
    assert (saved.suffix, saved.read_text()) == (".patch", reply.diff)


def test_new_files_are_judged_by_the_sandboxs_own_rules(run, put, app):
    put({"app/.gitignore": "*.log\n"})
    code = """
        mkdir htmlcov; echo '*' >htmlcov/.gitignore; echo '*.tmp' >.gitignore; touch a.log a.tmp
        python3 -c "from PIL import Image; Image.new('1', (9, 9)).save('htmlcov/icon.png')"
    """
    reply = run(code)
    assert (reply.images, "htmlcov" in reply.text) == ([], False)
    apply(reply.diff, app)
    assert sorted(tree(app)) == [".gitignore", "a.log"]


def test_new_files_in_a_folder_called_build_are_named_unless_they_are_products(run, put):
    put({"app/.gitignore": "dist/\n"})
    reply = run("mkdir build dist; touch build/{Dockerfile,release.sh,a.o} dist/page.html")
    assert (reply.diff, len(reply.warnings)) == ("", 1)
    assert reply.warnings[0].endswith("not in the diff: build/Dockerfile, build/release.sh.")


@pytest.mark.parametrize("name", ["notes.txt", "a\n1 3 b\\n"])
def test_a_write_through_mapped_memory_is_in_a_large_projects_diff(server, put, app, name):
    put({f"app/src/{n}.py": "" for n in range(300)} | {f"app/{name}": "aaa"})
    opening = f"import mmap; file = open({name!r}, 'r+b'); text = mmap.mmap(file.fileno(), 0)"
    assert server.run("python", opening, project="app", session="s").diff == ""
    for number, expected in enumerate(["+baa", "+bba", "+bbb"]):
        reply = server.run("python", f"text[{number}] += 1", session="s")
        assert expected in reply.diff
    apply(reply.diff, app)
    assert (app / name).read_text() == "bbb"


def test_a_pipe_in_the_place_of_a_large_projects_file_is_a_deletion(run, put):
    put({f"app/{n}.py": "" for n in range(300)})
    diff = run("rm 1.py; mkfifo 1.py; echo new >99.py").diff
    assert (diff.count("diff --git"), "deleted file" in diff, "+new" in diff) == (2, True, True)


def test_a_crlf_file_that_is_not_utf_8_is_patched_where_git_converts_line_ends(run, put, app):
    put({"app/.gitattributes": "* text=auto", "app/sub/menu": b"caf\xe9\r\ntea\r\n"})
    git(app, "init")
    apply(run("sed -i s/tea/milk/ menu", project="app/sub").diff, app)
    assert (app / "sub/menu").read_bytes() == b"caf\xe9\r\nmilk\r\n"
    assert run("true", project="app/sub").diff == ""


@pytest.mark.parametrize("later", ["10", "2", "1"])
def test_an_earlier_diff_and_a_new_mode_are_no_conflict(run, put, app, later):
    put({"app/a": lines()})
    first = run("sed -i 1s/$/!/ a; echo 1 >new").diff
    expected = run(f"sed -i {later}s/$/?/ a; echo 2 >new; cat a new").stdout
    apply(first, app)
    (app / "a").chmod(0o755)
    reply = run("test -x a && cat a new")
    assert (reply.stdout, reply.warnings) == (expected, [])
    apply(reply.diff, app)
    assert b"".join(tree(app)[name] for name in ("a", "new")).decode() == expected


@pytest.mark.parametrize("first", ["cp a b", "mv a b", "sed -i 3s/$/!/ b"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_the_user_can_edit_on_after_applying_an_earlier_diff(run, put, app, first, end):
    put({"app/a": lines()} | ({"app/b": lines()} if "sed" in first else {}))
    diff = run(first).diff
    run("sed -i 3s/.*/ours/ b")
    apply(diff, app)
    put({"app/b": ((app / "b").read_text() + "theirs\n").replace("\n", end)})
    reply = run("cat b")
    merged = f"{lines(2)}ours\n{lines(17, 3)}theirs\n".replace("\n", end)
    assert (reply.stdout, reply.warnings) == (merged, [])


def test_what_the_user_leaves_out_of_a_diff_stays_in_the_session(run, put, app):
    put({"app/a": lines(60)})
    run("sed -i '5s/$/!/; 15s/$/!/; 25s/$/!/; 55s/$/!/' a")
    subprocess.run(["sed", "-i", "5s/$/!/; 15s/$/!/; 25s/$/?/", app / "a"], check=True)
    reply = run("grep '[!?]' a")
    assert reply.stdout == "line 4!\nline 14!\nline 24?\nline 54!\n"
    assert "+line 54!" in reply.diff


@pytest.mark.parametrize("applied_first", [True, False])
@pytest.mark.parametrize("later", ["/debug/d", "s/debug/trace/"])
def test_an_earlier_diff_beside_the_users_edit_undoes_nothing(run, put, app, later, applied_first):
    put({"app/a": lines()})
    diff = run("sed -i '5a debug' a").diff
    expected = run(f"sed -i {later} a; cat a").stdout + "theirs\n"
    if applied_first:
        apply(diff, app)
    put({"app/a": (app / "a").read_text() + "theirs\n"})
    if not applied_first:
        run("true")
        apply(diff, app)
    reply = run("cat a")
    assert (reply.stdout, reply.warnings) == (expected, [])


def test_a_file_of_the_users_own_is_not_taken_for_an_applied_one(run, put):
    run("seq 20 >a")
    put({"app/a": lines()})
    reply = run("head -1 a /tmp/replaced/a -q")
    assert (reply.stdout, "was kept: a." in reply.text) == ("line 0\n1\n", True)


def test_a_conflict_does_not_cost_what_an_earlier_one_set_aside(run, put, app):
    run("mkdir a; echo first >a/b.txt")
    put({"app/a": "host\n"})
    run("echo second >a")
    put({"app/a": "host again\n"})
    reply = run("cat a /tmp/replaced/a /tmp/replaced-1/a/b.txt")
    assert (reply.stdout, reply.files) == ("host again\nsecond\nfirst\n", [])


def test_edits_to_other_lines_are_merged_even_into_a_file_that_has_moved(run, put, app):
    put({"app/a": lines(), "app/b": lines(20, 50), "app/c": lines(20, 90)})
    run("sed -i 1s/.*/ours/ a c; mv b moved")
    put({"app/a": lines() + "theirs\n", "app/b": lines(20, 50) + "theirs\n"})
    (app / "c").rename(app / "renamed")
    reply = run("grep ours *; grep theirs *")
    assert reply.stdout.split() == ["a:ours", "renamed:ours", "a:theirs", "moved:theirs"]
    assert reply.warnings == []


@pytest.mark.parametrize("line", ["line 19", "line 0"])
def test_what_the_user_saves_during_the_run_is_never_undone(server, put, app, engine, line):
    put({"app/a": lines(), "app/b": "1\n"})
    code = "sed -i 1s/.*/ours/ a; until [ -e /tmp/go ]; do sleep 0.1; done"
    call = server.begin("bash", code, project="app")
    container = server.running("bash main.sh", engine)
    put({"app/a": lines().replace(line, "theirs"), "app/b": "2\n"})
    engine.containers.get(container).exec_run("touch /tmp/go")
    reply = server.reply(call)
    if line == "line 0":
        assert (reply.diff, "the user changed a during the run" in reply.text) == (None, True)
    else:
        apply(reply.diff, app)
        assert tree(app) == {"a": f"ours\n{lines(18, 1)}theirs\n".encode(), "b": b"2\n"}


def test_a_name_that_is_not_utf8_is_copied_and_edited(run, app):
    (app / os.fsdecode(b"caf\xe9")).write_text("1\n")
    reply = run("for name in *; do echo 2 >>$name; done")
    assert [each["path"] for each in reply.files] == ["caf\\xe9"]
    apply(reply.diff, app)
    assert list(tree(app).values()) == [b"1\n2\n"]


def test_a_folder_of_the_callers_is_no_product(tmp_path, put):
    put({"app/.libs/own.py": "1\n"})
    code = (
        "for f in .libs/new.py .deps/given a.egg-info/made; do mkdir -p ${f%/*}; echo 2 >>$f; done"
    )
    with Onyx() as onyx:
        result = onyx.run("bash", code, project=tmp_path / "app", files={".deps/given": "1\n"})
    assert [each.path for each in result.files] == [".deps/given", ".libs/new.py"]
    assert ".libs/new.py" in result.diff
