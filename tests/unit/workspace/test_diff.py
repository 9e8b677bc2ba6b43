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
