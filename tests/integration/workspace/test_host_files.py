import hashlib
import json
import re
import sys
import zipfile
from pathlib import Path

import pytest

from onyx.languages.catalog import Catalog

LIMITS = Catalog().settings.limits


@pytest.fixture
def server(serve, put, tmp_path):
    put({"Onyx/Ventes été.csv": "a,b\r\n", "Onyx/data/n.txt": "42", "Onyx/data/.env": "A=1"})
    root = tmp_path / "Onyx"
    return serve(flags=["--folder", root, "--output-dir", root / "results"])


def test_files_and_folders_go_in_and_the_originals_stay(server, tmp_path):
    files = {"in.csv": {"path": "Ventes été.csv"}, "d/": {"path": f'"{tmp_path}/Onyx/data"'}}
    reply = server.run("bash", "cat in.csv d/n.txt; ls -A d; echo >d/n.txt", files=files)
    assert reply.stdout == "a,b\r\n42n.txt\n"
    assert [file["path"] for file in reply.files] == ["d/n.txt"]
    assert ".env" in reply.warnings[0]
    assert (tmp_path / "Onyx/data/n.txt").read_text() == "42"
    assert f"put files in {tmp_path / 'Onyx'}" in server.tools[0]["description"]


def test_a_listed_file_can_be_copied_in_by_its_listed_path(server):
    listed = server.run("bash", "cut -f3 all.txt | grep Ventes", files={"all.txt": {"list": "."}})
    files = {"a": {"path": listed.stdout.strip()}}
    assert (server.run("bash", "cat a", files=files).stdout, listed.files) == ("a,b\r\n", [])


def test_a_saved_workbook_is_recalculated_by_the_call_that_the_hint_gives(server):
    code = (
        "import openpyxl\nw = openpyxl.Workbook()\nw.active['A1'] = '=6*7'\nw.save('/tmp/a.xlsx')"
    )
    call = json.loads(re.search("{.*}", server.run("python", code).hint)[0])
    with zipfile.ZipFile(server.call(call).files[0]["saved_to"]) as workbook:
        assert b"<v>42</v>" in workbook.read("xl/worksheets/sheet1.xml")


def test_a_session_has_one_folder_and_no_result_is_overwritten(server):
    replies = [server.run("bash", f"echo {n} >report.txt", session="s") for n in range(3)]
    saved = [Path(reply.files[0]["saved_to"]) for reply in replies]
    assert [path.read_text() for path in saved] == ["0\n", "1\n", "2\n"]
    assert len({path.parent for path in saved}) == 1
    other = server.run("bash", "echo >report.txt", session="t").files[0]["saved_to"]
    assert Path(other).parent != saved[0].parent


def test_a_refused_path_costs_a_session_nothing(server, tmp_path):
    server.run("python", "x = 42; open('a', 'wb').write(bytes(10**8))", session="s")
    for size, cause in (2**40, "room for"), (LIMITS.disk - 10**6, "is free"):
        with (tmp_path / "Onyx/huge").open("wb") as file:
            file.truncate(size)
        reply = server.run("python", "1", session="s", files={"huge": {"path": "huge"}})
        assert reply.error and cause in reply.text and "`disk`" in reply.text
    assert server.run("python", "x", session="s").value == "42"


@pytest.mark.skipif(sys.platform != "linux", reason="It reads the peak from /proc.")
def test_a_large_file_goes_in_and_out_without_filling_the_server(server, tmp_path):
    content = b"2026-01-01,north,17.5\n" * 6_900_000
    (tmp_path / "Onyx/large.csv").write_bytes(content)
    reply = server.run("bash", "md5sum a; mv a b", files={"a": {"path": "large.csv"}})
    assert reply.stdout.split()[0] == hashlib.md5(content).hexdigest()
    assert Path(reply.files[0]["saved_to"]).read_bytes() == content
    status = Path(f"/proc/{server.pid}/status").read_text()
    assert int(status.partition("VmHWM:")[2].split()[0]) * 1024 < 220 * 10**6


def test_with_no_root_and_no_output_directory_the_reply_says_how_to_get_them(serve):
    server = serve()
    assert "--project-root" in server.run("bash", "true", files={"a": {"path": "a"}}).text
    assert '"path"' not in str(server.tools[0]["inputSchema"]).replace("'", '"')
    [warning] = server.run("bash", "printf '\\0' >a.xlsx").warnings
    assert "not kept" in warning and "--output-dir" in warning
