import pytest
from hypothesis import given
from hypothesis import strategies as st

from onyx.workspace.output_dir import create_in


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("d/a b.txt", "d/a b.txt"),
        ("12:30.log", "12_30.log"),
        ("C:\\evil", "C__evil"),
        ('a<b>|"?*', "a_b_____"),
        ("nul.txt", "_nul.txt"),
        ("COM1", "_COM1"),
        ("con /x", "_con_/x"),
        ("conout$", "_conout$"),
        ("dot.", "dot_"),
        (".git/config", "_.git/config"),
        ("d/" + "x" * 300 + ".txt", "x" * 36 + ".txt"),
    ],
    ids=range(11),
)
def test_a_name_that_some_host_forbids_is_saved_under_a_near_one(tmp_path, name, saved):
    assert create_in(tmp_path, name) == tmp_path / saved
    assert (tmp_path / saved).is_file()


NAME = st.text('aA.: \\?*"é', min_size=1, max_size=3).filter(lambda name: name not in (".", ".."))


@given(paths=st.sets(st.lists(NAME, min_size=1, max_size=2).map("/".join), max_size=6))
def test_every_file_gets_a_place_of_its_own_inside_the_folder(tmp_path_factory, paths):
    folder = tmp_path_factory.mktemp("out")
    assert all(create_in(folder, path) for path in sorted(paths))
    assert sum(path.is_file() for path in folder.rglob("*")) == len(paths)
