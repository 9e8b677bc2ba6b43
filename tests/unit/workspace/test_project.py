"""Which of a repository's files a copy has, and how much of it is read."""

import errno
import tempfile
import time
import tracemalloc

import pytest

from onyx.languages.catalog import Catalog
from onyx.model import Unavailable
from onyx.workspace.project import Project
from tests.support.platforms import needs_git
from tests.support.trees import git

LIMITS, LEFTOVERS = Catalog().settings.limits, Catalog().leftovers


def copied(root, earlier=None):
    return {
        path
        for path, file in Project(root, LIMITS, LEFTOVERS, earlier).files.items()
        if file.kind == "file"
    }


@needs_git
@pytest.mark.parametrize("option", ["--index-version=2", "--index-version=4", "--split-index"])
def test_the_copy_is_the_repository(put, tmp_path, option):
    tracked = {"a.log", "build/tool.py", "logs/keep", "secrets/vault.go", "t/node_modules/a/b.js"}
    withheld = {".env", "secrets/prod.yaml", "secrets/token", "a/secrets/id_rsa.py", "t/a.pem"}
    untracked = {"b.log", "logs/more", "secrets/new.go", "dist/a", "t/node_modules/c/d.js"}
    put(dict.fromkeys([*tracked, *withheld], "") | {".gitignore": "*.log\nlogs\n.env*\n"})
    git(tmp_path, "init")
    git(tmp_path, "add", "--force", ".")
    git(tmp_path, "update-index", option)
    put(dict.fromkeys([*untracked, ".env.example", "build/new.py"], ""))
    assert copied(tmp_path) == tracked | {".gitignore", ".env.example", "build/new.py"}
    assert copied(tmp_path / "t") == {"node_modules/a/b.js"}


@needs_git
def test_a_further_work_tree_has_an_index_of_its_own(put, tmp_path):
    put({"main/.gitignore": "*.log", "main/a.log": ""})
    for words in (
        ["init"],
        ["add", "-f", "."],
        ["commit", "-m", "a"],
        ["worktree", "add", "../other"],
    ):
        git(tmp_path / "main", *words)
    assert "a.log" in copied(tmp_path / "other")


def test_a_damaged_index_is_a_warning(put, tmp_path):
    put({".git/index": "DIRC and then some", "a": ""})
    assert "cannot be read" in Project(tmp_path, LIMITS, LEFTOVERS).warnings[-1]


def test_a_later_snapshot_reads_only_what_has_changed_and_heeds_new_rules(put, tmp_path):
    put({"a": "1", "b": "1", "c": "1"})
    time.sleep(0.2)
    first = Project(tmp_path, LIMITS, LEFTOVERS)
    put({"b": "2", ".gitignore": "c"})
    second = Project(tmp_path, LIMITS, LEFTOVERS, first)
    assert second.files["a"] is first.files["a"]
    assert (second.files["b"].read(), "c" in second.files) == (b"2", False)


def test_its_content_is_not_held_in_memory(put, tmp_path):
    put({str(n): bytes(2**20) for n in range(20)})
    tracemalloc.start()
    project = Project(tmp_path, LIMITS, LEFTOVERS)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (len(project.files), held < 2**20) == (20, True)


def test_a_full_temporary_folder_is_named(put, tmp_path, monkeypatch):
    def full(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    put({"a": "1"})
    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    with pytest.raises(Unavailable, match="temporary folder: No space left"):
        Project(tmp_path, LIMITS, LEFTOVERS)


@needs_git
def test_a_tracked_npmrc_is_copied_only_if_it_has_nothing_but_settings(put, tmp_path):
    texts = [
        "legacy-peer-deps=true\r\n# Why.\r\n",
        "//a/:_authToken=b",
        "registry=https://a:b@c",
        "# _auth=a",
    ]
    put({f"{number}/.npmrc": text for number, text in enumerate(texts)})
    git(tmp_path, "init")
    git(tmp_path, "add", ".")
    put({"untracked/.npmrc": texts[0]})
    assert copied(tmp_path) == {"0/.npmrc"}
