import re
import signal
from collections import Counter
from pathlib import Path
from random import Random

import pytest

from onyx.model import File, link_to
from onyx.workspace import libgit, libgit_process
from onyx.workspace.libgit import make_patch, merge
from onyx.workspace.libgit_process import GitFailed
from onyx.workspace.spool import Spool
from tests.support.platforms import posix_only
from tests.support.trees import apply, tree

NOWHERE = Path("no-repository")


def csv(numbers, mode=0o644):
    return File("".join(f"{n},{n * 7}\n" for n in numbers).encode(), mode)


def patch(old, new, if_moved=()):
    return make_patch(old, new, dict(if_moved), NOWHERE, Spool())[0].read().decode()


def test_deleting_every_other_line_shows_those_lines_alone():
    diff = patch({"a": csv(range(120_000))}, {"a": csv(range(0, 120_000, 2))})
    marks = Counter(line[0] for line in diff.splitlines()[4:])
    assert marks == {"@": 1, "-": 60_000, " ": 60_000}


@posix_only
def test_a_file_that_is_hard_to_compare_still_applies(put, tmp_path):
    old, new = (csv(Random(seed).choices(range(9), k=100_000)) for seed in (1, 2))
    put({"a": old.content})
    apply(patch({"a": old}, {"a": new}), tmp_path)
    assert tree(tmp_path) == {"a": new.content}


def test_hunks_are_as_git_writes_them_whatever_the_users_settings(home, monkeypatch):
    for name in "SSL_CERT_FILE", "SSL_CERT_DIR":
        monkeypatch.setenv(name, str(home / "absent"))
    (home / ".gitconfig").write_text("[diff]\nnoprefix = true\ncontext = 0\n")
    diff = patch({"a": csv(range(20))}, {"a": csv([*range(1, 19), 5])})
    assert re.findall("@@.*@@", diff) == ["@@ -1,4 +1,3 @@", "@@ -17,4 +16,4 @@"]
    assert "--- a/a\n+++ b/a\n" in diff


def test_thousands_of_moves_are_all_renames():
    old, new = ({f"{top}/{n}": csv([n % 2000]) for n in range(2500)} for top in "ab")
    assert len(re.findall(r"from a/(\d+)\nrename to b/\1\n", patch(old, new))) == 2500


def test_only_what_was_moved_is_taken_from_outside():
    old = {"same": csv(range(30)), "edited": csv(range(50, 80)), "kept": csv(range(90, 120))}
    outside = {"1": old["same"], "2": csv(range(50, 81)), "3": old["kept"], "4": csv([999])}
    _, moved = make_patch(old, {"elsewhere": old["kept"]}, outside, NOWHERE, Spool())
    assert moved == {"1": "same", "2": "edited"}


def test_a_merge_takes_lines_modes_and_moves_from_both_sides():
    text, other, binary = csv(range(20)), csv(range(50, 70)), File(b"\0")
    base = {"text": text, "old": other, "binary": binary, "link": link_to("a")}
    ours = {"text": csv(range(1, 20)), "new": other, "binary": File(b"\0\1"), "link": link_to("b")}
    theirs = base | {
        "text": csv(range(19), 0o755),
        "old": csv(range(50, 71)),
        "binary": File(b"\0", 0o755),
    }
    merged = {
        "text": csv(range(1, 19), 0o755),
        "new": csv(range(50, 71)),
        "binary": File(b"\0\1", 0o755),
        "link": link_to("b"),
    }
    assert merge(base, ours, theirs) == (merged, [])


def test_the_same_line_is_a_conflict():
    assert merge(*({"a": csv([n])} for n in range(3))) == ({}, ["a"])


def test_a_failure_and_a_delay_are_named(monkeypatch):
    with pytest.raises(GitFailed, match="invalid path"):
        patch({}, {".git/config": File()})
    monkeypatch.setattr(libgit, "_SECONDS", 0)
    with pytest.raises(GitFailed, match="did not finish"):
        patch({}, {"a": File()})


def test_a_worker_that_died_as_it_waited_is_replaced():
    before = patch({}, {"a": File()})
    [waiting] = [worker.process for worker in libgit_process._waiting.values()]
    waiting.kill()
    waiting.wait()
    assert patch({}, {"a": File()}) == before


@posix_only
def test_the_time_limit_holds_for_a_worker_that_does_not_read(monkeypatch):
    patch({}, {"a": File()})
    [waiting] = [worker.process for worker in libgit_process._waiting.values()]
    waiting.send_signal(signal.SIGSTOP)
    monkeypatch.setattr(libgit, "_SECONDS", 0)
    with pytest.raises(GitFailed, match="did not finish"):
        patch({}, {"a": File(bytes(2**20))})


def test_a_dismissed_worker_has_ended():
    patch({}, {"a": File()})
    [waiting] = [worker.process for worker in libgit_process._waiting.values()]
    libgit_process.dismiss_worker()
    assert waiting.returncode is not None


@posix_only
def test_a_binary_file_can_get_another_name_or_mode_alone(put, tmp_path):
    put({"a": b"\0a", "b": b"\0b"})
    old = {"a": File(b"\0a"), "b": File(b"\0b")}
    apply(patch(old, {"a": File(b"\0a", 0o755), "c": File(b"\0b", 0o755)}), tmp_path)
    assert tree(tmp_path) == {"a": b"\0a", "c": b"\0b"}


@posix_only
def test_a_link_and_a_file_can_swap_beside_a_move(put, tmp_path):
    put({"a": "1", "from": csv(range(30)).content})
    old = {"a": File(b"1"), "from": csv(range(30))}
    apply(patch(old, {"a": link_to("to"), "to": csv(range(31))}), tmp_path)
    assert (tmp_path / "a").read_bytes() == csv(range(31)).content


@posix_only
def test_a_folders_name_can_end_in_a_space(put, tmp_path):
    put({"a /b": b"\0"})
    apply(patch({"a /b": File(b"\0")}, {"a /b": File(b"\0\0")}), tmp_path)
    assert tree(tmp_path) == {"a /b": b"\0\0"}
