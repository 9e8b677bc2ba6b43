import io
import os
import sys
import tarfile
from pathlib import Path

import pytest

from onyx.model import Archive, BadRequest, pack
from onyx.workspace.host_files import find_host_files

KEY = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADAN"
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="It makes links and pipes.")


@pytest.fixture
def find(put, tmp_path, catalog):
    put({"outside.txt": "private", "root/Sales 2026.xlsx": "cells", "root/.env": "A=1"})
    put({"root/data/a.csv": "1", "root/data/id_rsa": "", "root/data/.git/config": ""})
    put({"root/data/key.txt": "x" * (2**20 - 10) + KEY, "root/data/.gitignore": "*.csv"})

    def find(path, name="in", **limits):
        limits = catalog.settings.limits.model_copy(update=limits)
        return find_host_files({name: str(path)}, [tmp_path / "root"], limits, catalog.leftovers)

    return find


def unpacked(files):
    with tarfile.open(fileobj=io.BytesIO(pack(files))) as tar:
        return {each.name: tar.extractfile(each).read() for each in tar if each.isfile()}


def test_a_file_is_found_by_its_name_or_its_whole_path(find, tmp_path):
    for path in "Sales 2026.xlsx", tmp_path / "root/data/../Sales 2026.xlsx":
        assert unpacked(find(path).files) == {"in": b"cells"}


def test_a_name_is_found_as_it_is_typed(find, put):
    put({"root/re\u0301sume\u0301.csv": "1", "root/~draft.csv": "1"})
    for path in "r\u00e9sum\u00e9.csv", "~draft.csv":
        assert unpacked(find(path).files) == {"in": b"1"}


def test_a_folder_comes_without_its_secrets_but_with_ignored_data(find):
    found = find("data")
    assert unpacked(found.files) == {"in/.gitignore": b"*.csv", "in/a.csv": b"1"}
    assert all(name in " ".join(found.warnings) for name in ("id_rsa", "key.txt", ".git/"))
    assert "a.csv" in find("data", name=".").files


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("../outside.txt", "outside the allowed roots"),
        ("../absent.txt", "outside the allowed roots"),
        (".env", "withheld"),
        ("data/.git/config", "withheld"),
        ("data/key.txt", "private key"),
        ("a\0b", "not a usable path|not there"),
    ],
)
def test_what_may_not_be_copied_refuses_the_call(find, path, cause):
    with pytest.raises(BadRequest, match=cause):
        find(path)


@posix_only
def test_links_and_pipes_lead_nowhere(find, tmp_path):
    (tmp_path / "root/data/out").symlink_to(tmp_path / "outside.txt")
    (tmp_path / "root/plain").symlink_to(tmp_path / "root/.env")
    os.mkfifo(tmp_path / "root/data/pipe")
    for path, cause in ("data/out", "outside"), ("plain", "withheld"), ("data/pipe", "neither"):
        with pytest.raises(BadRequest, match=cause):
            find(path)
    assert {"in/out", "in/pipe"}.isdisjoint(find("data").files)


def test_a_home_as_the_root_gives_its_documents_and_not_its_settings(home, put, catalog):
    put({"a.csv": "1", ".bash_history": "", ".config/app/a": ""})
    limits = catalog.settings.limits
    assert find_host_files({"a": "~/a.csv"}, [Path.home()], limits, catalog.leftovers).files
    for path in "~", "~/.bash_history", "~/.config/app/a":
        with pytest.raises(BadRequest, match="home or system"):
            find_host_files({"a": path}, [Path.home()], limits, catalog.leftovers)


@pytest.mark.parametrize("path", ["my sales file", "sales.xlsx", "/mnt/data/SALES.csv"])
def test_a_wrong_path_is_answered_with_the_nearest_names(find, path):
    with pytest.raises(BadRequest, match=r"nearest names are: '[^']*Sales 2026") as refusal:
        find(path)
    assert not any(name in str(refusal.value) for name in (".env", "id_rsa", "outside.txt"))


@pytest.mark.parametrize("setting", ["disk", "memory", "project_files"])
def test_what_cannot_fit_names_the_setting(find, setting):
    with pytest.raises(BadRequest, match=f"`{setting}`"):
        find("data", **{setting: 1})


def test_a_file_that_changes_on_the_way_fails_only_after_the_whole_archive(find, put):
    archive, sent = Archive(find("Sales 2026.xlsx").files), bytearray()
    put({"root/Sales 2026.xlsx": "new"})
    with pytest.raises(BadRequest, match="changed while"):
        for part in archive:
            sent += part
    assert len(sent) == archive.size
