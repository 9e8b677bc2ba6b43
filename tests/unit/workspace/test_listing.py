import os
import sys
import time

import pytest

from onyx.model import BadRequest
from onyx.workspace import listing
from onyx.workspace.user_files import UserFiles

KEY = "-----BEGIN PRIVATE KEY-----\nabcdefghijklmnop\n"


@pytest.fixture
def lines(catalog, tmp_path):
    def lines(folder=".", roots=("a",)):
        own = UserFiles([tmp_path / each for each in roots], catalog.leftovers, None)
        found = own.gather({"all": {"list": folder}}, catalog.settings.limits)
        header, *rest = found.files["all"].read().decode().splitlines()
        assert header == "modified\tbytes\tpath"
        assert found.warnings == [line for line in rest if "\t" not in line]
        return rest

    return lines


def paths(lines):
    return sorted(line.split("\t")[2] for line in lines)


def test_the_newest_comes_first_with_its_date_and_size(lines, put, tmp_path):
    put({"a/old.csv": "1", "a/été/new one.xlsx": "123"})
    for name, day in ("old.csv", 1), ("été/new one.xlsx", 2):
        os.utime(tmp_path / "a" / name, (0, time.mktime((2026, 3, day, 9, 30, 0, 0, 0, -1))))
    assert lines() == ["2026-03-02 09:30\t3\tété/new one.xlsx", "2026-03-01 09:30\t1\told.csv"]
    assert paths(lines("été")) == ["été/new one.xlsx"]


def test_with_several_roots_paths_are_absolute_and_each_comes_once(lines, put, tmp_path):
    put({"a/x": "", "a/in/y": "", "b/x": ""})
    wanted = [(tmp_path / each).as_posix() for each in ("a/in/y", "a/x", "b/x")]
    assert paths(lines(roots=["a", "b", "a/in"])) == wanted


def test_what_a_project_would_withhold_is_not_listed(lines, put):
    withheld = [
        "prod.env",
        "id_rsa",
        "secrets/a.txt",
        "node_modules/a.js",
        "build/a",
        "logs/a",
        "a.log",
    ]
    put({f"a/{name}": "1" for name in [*withheld, "kept.txt"]})
    put({"a/.gitignore": "logs/\n*.log", "a/notes.txt": KEY})
    assert paths(lines()) == ["kept.txt"]


def test_a_home_directorys_own_folders_are_not_listed(lines, put, tmp_path, monkeypatch):
    put({"a/Library/mail": "", "a/AppData/mail": "", "a/.bash_history": "", "a/Documents/x": ""})
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(tmp_path / "a"))
    assert paths(lines()) == ["Documents/x"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such names or links.")
def test_no_link_is_followed_and_no_name_makes_a_line_of_its_own(lines, put, tmp_path):
    put({"outside/private.txt": "", "a/two\nlines\t.txt": ""})
    (tmp_path / "a/out").symlink_to(tmp_path / "outside")
    (tmp_path / "a/file").symlink_to(tmp_path / "outside/private.txt")
    (tmp_path / "a/loop").symlink_to(tmp_path / "a")
    assert paths(lines()) == [r"two\nlines\t.txt"]
    with pytest.raises(BadRequest, match="outside the allowed roots"):
        lines("out")


@pytest.mark.parametrize(
    ("folder", "cause"),
    [("..", "outside"), ("data/x", "is a file"), ("dta", "nearest names are: '[^']*/data'")],
)
def test_what_is_no_folder_under_a_root_is_refused(lines, put, folder, cause):
    put({"a/data/x": ""})
    with pytest.raises(BadRequest, match=cause):
        lines(folder)


@pytest.mark.parametrize(
    ("limit", "value", "listed", "cause"),
    [
        ("_MOST_FILES", 2, 2, "only the newest 2 files"),
        ("_SECONDS", -1, 0, "time for only 0 files"),
        ("_WALK_SECONDS", -1, 0, "no time to look at every file"),
    ],
)
def test_a_list_that_is_cut_says_so(lines, put, monkeypatch, limit, value, listed, cause):
    put({f"a/{n}": "" for n in range(3)})
    monkeypatch.setattr(listing, limit, value)
    *files, last = lines()
    assert (len(files), cause in last) == (listed, True)
