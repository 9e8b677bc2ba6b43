import sys
from pathlib import Path

import pytest

from onyx.languages.catalog import Catalog
from onyx.model import BadRequest
from onyx.workspace import roots
from tests.support.platforms import windows_only


def locate(name, folders):
    return roots.locate(name, folders, Catalog().leftovers)


@pytest.fixture
def app(put, tmp_path):
    put({"My Projects/The App/a": "", "My Projects/.ssh/a": "", "other/a": ""})
    return (tmp_path / "My Projects/The App").resolve()


def test_a_project_is_found_by_its_name_or_its_whole_path(app):
    for name in "The App", "./The App/", str(app), app.as_posix():
        assert locate(name, [app.parent]) == app


def test_letter_case_matters_only_where_the_file_system_says_so(app):
    root = Path(str(app.parent).swapcase())
    if root.exists():
        assert str(locate(str(app).swapcase(), [app.parent])) == str(app)
        assert str(locate("the app", [root])) == str(app)
        with pytest.raises(BadRequest, match="always withheld"):
            locate(".SSH", [root])
    else:
        with pytest.raises(BadRequest, match="not a directory"):
            locate("the app", [app.parent])


def test_the_systems_own_folders_are_no_projects(tmp_path):
    top = Path(tmp_path.anchor)
    for place in top, Path.home(), top / ("WINDOWS" if sys.platform == "win32" else "etc"):
        with pytest.raises(BadRequest, match="home or system"):
            locate(str(place), [top])


@windows_only
@pytest.mark.parametrize("name", ["..\\other", "\\Windows", "Q:\\x", "Q:x", "\\\\.\\pipe\\x"])
def test_windows_ways_out_of_a_root_are_refused(app, name):
    with pytest.raises(BadRequest, match="outside the allowed roots"):
        locate(name, [app.parent])
