import re
from collections import Counter
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onyx.model import File
from onyx.workspace.diff import project_diff
from tests.support.platforms import posix_only
from tests.support.trees import apply, tree

NAMES = st.sampled_from(["a", "b c", "d/é", 'q"\\', "-x"])
TREES = st.dictionaries(NAMES, st.text("ab\n\r\x0c -+\\", max_size=30).map(str.encode))


@posix_only
@settings(max_examples=60)
@given(before=TREES, after=TREES)
def test_any_diff_applies(tmp_path_factory, before, after):
    root = tmp_path_factory.mktemp("tree")
    for name, content in before.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_bytes(content)
    changed = {name: (text, False) for name, text in after.items() if before.get(name) != text}
    files = {name: File(content) for name, content in before.items()}
    diff, left_out = project_diff(files, changed, before.keys() - after.keys())
    if diff:
        apply(diff, root)
    assert (tree(root), left_out) == (after, [])


def csv(numbers):
    return "".join(f"{n},{n * 7}\n" for n in numbers).encode()


def changed_lines(old, new):
    diff, _ = project_diff({"a": File(old)}, {"a": (new, False)}, ())
    return diff, Counter(line[0] for line in diff.splitlines()[3:])


def test_deleting_every_other_line_shows_those_lines_alone():
    _, marks = changed_lines(csv(range(120_000)), csv(range(0, 120_000, 2)))
    assert marks == {"@": 1, "-": 60_000, " ": 60_000}


@posix_only
@pytest.mark.timeout(60)  # Without the bound, it would take days.
def test_a_diff_that_runs_out_of_time_still_applies(tmp_path):
    old, new = (csv(Random(seed).choices(range(9), k=200_000)) for seed in (1, 2))
    (tmp_path / "a").write_bytes(old)
    apply(changed_lines(old, new)[0], tmp_path)
    assert tree(tmp_path) == {"a": new}


def test_hunks_are_as_git_writes_them():
    diff, _ = changed_lines(csv(range(20)), csv([*range(1, 19), 5]))
    assert re.findall("@@.*@@", diff) == ["@@ -1,4 +1,3 @@", "@@ -17,4 +16,4 @@"]
