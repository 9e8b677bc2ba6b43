import json
import re
import shutil
from pathlib import Path

import pytest

from tests.support.server import onyx


@pytest.fixture
def saving(serve, tmp_path):
    return serve(flags=["--output-dir", tmp_path / "out"])


def named_file(reply, what):
    """The file that a warning gives for this."""
    return Path(re.search(rf"The {what} is saved to (.*)\.$", "\n".join(reply.warnings), re.M)[1])


def test_each_run_gets_a_folder_and_nothing_escapes_it(serve, tmp_path):
    server = serve(flags=["--output-dir", tmp_path / "out"])
    code = r"""
        head -c 40000000 /dev/zero | tr '\0' x >large; mkdir -p d; echo $1 >d/small
        ln -s /etc/passwd link; truncate -s 1T sparse; echo >'..\up'
    """
    first, second = (server.run("bash", code, args=[word]) for word in ("one", "two"))
    saved = [{file["path"]: file["saved_to"] for file in each.files} for each in (first, second)]
    assert [Path(each["d/small"]).read_text() for each in saved] == ["one\n", "two\n"]
    assert Path(saved[0]["large"]).read_bytes() == b"x" * 40_000_000
    assert saved[0]["large"] in first.text
    assert "not saved: sparse" in " ".join(first.warnings)
    folder = Path(saved[0]["large"]).parent
    assert {path.name for path in folder.iterdir()} == {"large", "d", ".._up"}
    assert folder.parent == tmp_path / "out"


def test_a_directory_that_cannot_be_made_costs_only_a_warning(serve, put, tmp_path):
    put({"file": ""})
    reply = serve(f'[files]\noutput_dir = "{tmp_path}/file/out"').run("bash", "echo 1 >a")
    assert reply.files[0]["text"] == "1\n"
    assert reply.warnings == ["Not saved in the output directory (Not a directory): a."]


def test_onyx_run_saves_files_and_figures(put, tmp_path):
    put({"a.py": "import matplotlib.pyplot as p\np.plot([1]); p.show(); open('a.txt', 'w')"})
    done = onyx("run", "--output-dir", "out", "--package", "matplotlib", "a.py", cwd=tmp_path)
    assert sorted(path.suffix for path in tmp_path.glob("out/*/*")) == [".png", ".txt"], done.stderr


def test_every_file_is_saved_however_many_there_are(saving, tmp_path):
    reply = saving.run("bash", "for n in {1..2500}; do echo $n >$n; done; echo 1 >/tmp/a.csv")
    [folder] = (tmp_path / "out").iterdir()
    assert reply.warnings == [f"2,401 more files are not listed. They are saved in {folder}."]
    assert all((folder / str(n)).read_text() == f"{n}\n" for n in range(1, 2501))
    assert (folder / "tmp/a.csv").read_text() == "1\n"


def test_every_figure_is_saved_and_not_only_those_shown(saving):
    code = "from PIL import Image\nfor n in range(1, 31): Image.new('L', (n, 1)).show()"
    reply = saving.run("python", code)
    assert len(reply.images) == 20
    assert len({Path(file["saved_to"]).read_bytes() for file in reply.files}) == 30


def test_the_whole_of_a_stream_that_was_cut_is_saved(saving):
    reply = saving.run("python", "for n in range(50_000): print(n)\n'x' * 20_000")
    assert reply.truncated
    assert named_file(reply, "whole of stdout").read_text().split() == [*map(str, range(50_000))]
    assert named_file(reply, "whole of value").read_text() == repr("x" * 20_000)
    assert (reply.files, len(reply.warnings)) == ([], 2)
    assert str(named_file(reply, "whole of stdout")) in reply.text

    reply = saving.run("bash", "seq $1 >&2", cases=[{"args": ["1"]}, {"args": ["9999"]}])
    assert len(named_file(reply, "whole of case-2/stderr").read_text().split()) == 9999


def test_streams_are_saved_up_to_the_size_of_the_disk(serve, tmp_path):
    server = serve('[limits]\ndisk = "1MiB"', flags=["--output-dir", tmp_path / "out"])
    reply = server.run("bash", "head -c 3M /dev/zero")
    assert named_file(reply, "start of stdout").read_bytes() == bytes(2**20)
    assert "No more than 1 MiB" in reply.warnings[-1]


def test_a_result_that_is_cut_to_fit_a_reply_is_saved_whole(saving):
    reply = saving.run("bash", "seq 3000", cases=[{}] * 60)
    whole = json.loads(named_file(reply, "whole of this result").read_text())
    assert [len(case["stdout"].split()) for case in whole["cases"]] == [3000] * 60


@pytest.mark.parametrize("megabytes", [7, 30])
def test_a_full_disk_is_named_and_costs_only_what_does_not_fit(serve, small_disk, megabytes):
    (small_disk / "other").write_bytes(bytes(6 * 2**20))
    code = f"head -c {megabytes}M /dev/zero >a; echo 1 >b; echo done"
    reply = serve(flags=["--output-dir", small_disk]).run("bash", code)
    assert (reply.stdout, [each.name for each in small_disk.glob("*/*")]) == ("done\n", ["b"])
    assert reply.warnings == ["Not saved in the output directory (No space left on device): a."]


def test_removing_the_folder_while_it_is_filled_does_not_cost_the_result(saving, tmp_path):
    call = saving.begin("bash", "for n in {1..500}; do echo >$n; done; truncate -s 200M a; echo 42")
    while not call.done():
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
    reply = saving.reply(call)
    assert (reply.status, reply.stdout) == ("ok", "42\n")
    assert "(its folder was removed meanwhile)" in reply.text


def test_a_file_that_is_too_deep_is_named_and_the_others_are_saved(saving):
    code = """
import os
for depth in range(1, 1001):
    os.mkdir("d"), os.chdir("d")
    if depth in (100, 1000): open("a", "w").write("42")
"""
    reply = saving.run("python", code)
    [file] = reply.files
    assert (file["path"], Path(file["saved_to"]).read_text()) == ("d/" * 100 + "a", "42")
    assert reply.warnings[0].startswith("More than 100 folders deep, so not returned: d/d/")
