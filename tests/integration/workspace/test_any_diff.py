"""Whatever both sides do, `git apply` of the diff gives the sandbox's tree."""

import json
import os
from pathlib import Path
from random import Random

import pytest

from onyx import Onyx
from tests.support import random_edits
from tests.support.random_edits import edit, snapshot
from tests.support.trees import apply, git

SEEDS = range(int(os.environ.get("ONYX_TEST_SEEDS", "12")))
EDITOR = Path(random_edits.__file__).read_text("utf-8")


class Session:
    def __init__(self, onyx, project):
        self.onyx, self.project = onyx, project

    def edit(self, seed, times):
        code = (
            f"{EDITOR}\nedit('.', {seed}, {times})\nprint(__import__('json').dumps(snapshot('.')))"
        )
        result = self.onyx.run("python", code, project=self.project, session="s")
        assert result.status == "ok", result.stderr
        self.tree, self.warnings = json.loads(result.stdout), " ".join(result.warnings)
        if result.diff is None:  # Only an empty folder, which no patch can remove, may cause that.
            assert "the host cannot take" in self.warnings
            remove_empty_folders(self.project)
            return self.edit(0, 0)
        return result.diff

    def hand_over(self, diff, at):
        if diff:
            apply(diff, at)
        assert snapshot(self.project) == (tree := self.tree)
        assert (self.edit(0, 0), self.tree, self.warnings) == ("", tree, "")


def remove_empty_folders(root):
    for folder, _, _ in os.walk(root, topdown=False):
        if Path(folder) != root and ".git" not in folder and not any(Path(folder).iterdir()):
            Path(folder).rmdir()


@pytest.fixture(params=SEEDS)
def random(request):
    return Random(request.param)


@pytest.fixture
def session(tmp_path, random):
    (project := tmp_path / "repository" / random.choice(["", "sub folder"])).mkdir(parents=True)
    git(tmp_path / "repository", "init")
    edit(project, random.random(), 25)
    with Onyx() as onyx:
        yield Session(onyx, project)


def test_the_diff_gives_the_sandboxs_tree_and_the_next_is_empty(session, random, tmp_path):
    for _ in range(3):
        session.edit(random.random(), 5)
        edit(session.project, random.random(), random.choice([0, 5]))
        diff = session.edit(random.random(), random.choice([0, 3]))
        session.hand_over(diff, random.choice([session.project, tmp_path / "repository"]))


def test_an_earlier_diff_can_be_applied_at_no_cost_to_later_edits(session, random):
    remove_empty_folders(session.project)
    earlier = session.edit(random.random(), 6)
    session.edit(random.random(), 6)
    tree = session.tree
    if earlier:
        apply(earlier, session.project)
    diff = session.edit(0, 0)
    assert (session.tree, session.warnings) == (tree, "")
    session.hand_over(diff, session.project)
