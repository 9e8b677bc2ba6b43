"""Whatever a run makes for its user comes back, wherever it was written."""

import pytest


def texts(reply):
    return {file["path"]: file["text"] for file in reply.files}


def test_the_workspace_has_the_names_that_hosted_tools_give_it(server, language):
    code = "cat /mnt/data/given >/mnt/user-data/outputs/a; echo 2 >/mnt/data/b"
    reply = server.run(language, code, shell=True, files={"given": "1"})
    assert (texts(reply), reply.stderr) == ({"a": "1", "b": "2\n"}, "")


def test_documents_tables_and_archives_come_back_from_tmp_and_the_home(server):
    names = ["Report.DOCX", "a/b/c/d/e/table.csv", "tmpk2x8/notes.md", "all.tar.gz", "out.json"]
    names += ["matplotlib-charts/a.xlsb", "site/index.html", "site/js/a.js"]
    code = 'for name; do mkdir -p ~/"$(dirname $name)"; echo $name >~/$name; done'
    reply = server.run("bash", code, args=names)
    assert (texts(reply), reply.warnings) == ({f"tmp/{n}": f"{n}\n" for n in names}, [])


def test_scratch_and_caches_do_not_come_back_from_tmp(server):
    names = """
        a a.c a.o .cache/fonts.json node_modules/a/README.md go/pkg/mod/cache/a.zip
        env/pyvenv.cfg env/lib/a.csv build/CMakeCache.txt build/Testing/a.txt CMakeLists.txt
        target/CACHEDIR.TAG target/a.json libs/a-1.dist-info/METADATA libs/a/data.csv
        pytest-of-sandbox/pytest-0/a.csv pip-unpack-k2x8_abc/a.tar.gz go-build123/a.json
        cache/joblib/f/output.pkl out/a.js
    """
    code = 'cd /tmp; for name; do mkdir -p "$(dirname $name)"; echo >$name; done'
    reply = server.run("bash", code, args=names.split())
    assert (reply.status, reply.files, reply.warnings) == ("ok", [], [])


def test_a_file_that_was_copied_from_tmp_comes_back_once(server):
    reply = server.run("bash", "echo 1 >/tmp/a.csv; cp /tmp/a.csv .; echo 2 >/tmp/b.csv; >b.csv")
    assert texts(reply) == {"a.csv": "1\n", "b.csv": "", "tmp/b.csv": "2\n"}


def test_a_session_returns_a_file_in_tmp_only_when_it_has_changed(server):
    calls = ["echo 1 >/tmp/a.csv", "true", "echo 2 >/tmp/a.csv"]
    replies = [server.run("bash", code, session="in tmp") for code in calls]
    assert [*map(texts, replies)] == [{"tmp/a.csv": "1\n"}, {}, {"tmp/a.csv": "2\n"}]


@pytest.mark.parametrize("others", [0, 300])
def test_a_rewrite_is_seen_whatever_the_files_size_and_times(server, others):
    first = f"""
import mmap, os
for number in range({others}): open(str(number), "w").close()
open("large", "wb").write(bytes(20 * 2**20))
os.utime("large", (1, 1))
"""
    rewritten = 'with open("large", "r+b") as file: file.write(b"1")\nos.utime("large", (1, 1))'
    mapped = 'with open("large", "r+b") as f, mmap.mmap(f.fileno(), 0) as m: m[1] += 1'
    server.run("python", first, session=f"rewrites {others}")
    for code, changed in [(rewritten, ["large"]), ("1", []), (mapped, ["large"]), ("1", [])]:
        assert [*texts(server.run("python", code, session=f"rewrites {others}"))] == changed


def test_depth_is_limited_on_the_way_in(server):
    reply = server.run("bash", "true", files={"d/" * 101 + "a": ""})
    assert reply.error
    assert "more than 100 folders deep" in reply.text


@pytest.mark.parametrize(
    ("language", "code", "is_misled"),
    [
        ("python", "import tarfile\ntarfile.open('/tmp/a.tar', 'w').add('/mnt/data')", True),
        ("python", "set().add('/mnt/data')", False),
        ("bash", "find /mnt/data -type f", True),
        ("bash", "tar czf /tmp/a.tgz /mnt/user-data/outputs", True),
        ("bash", "find /mnt/data/ -type f; tar cf /tmp/a -C /mnt/data . && ls /mnt/data", False),
    ],
)
def test_a_tool_that_stops_at_the_workspaces_link_gets_a_hint(server, language, code, is_misled):
    assert ("a slash at its end" in (server.run(language, code).hint or "")) == is_misled
