import pytest

from onyx.languages.catalog import Catalog
from onyx.run.hints import hint_for
from onyx.run.request import parse_request

ABSENT = "FileNotFoundError: [Errno 2] No such file or directory: "


@pytest.fixture
def hint(put, tmp_path):
    def hint(errors, config="", **arguments):
        put({"images.toml": config})
        catalog = Catalog(tmp_path)
        request = parse_request({"language": "python", "code": "1", **arguments}, catalog)
        flags = {"resumed": False, "ran": True, "printed": False}
        return hint_for(request, "runtime_error", errors, catalog.settings, **flags)

    return hint


@pytest.mark.parametrize(
    "errors",
    [
        f"  wb.save('/srv/data/a.xlsx')\n{ABSENT}'/srv/data/a.xlsx'",
        f"  fp = builtins.open(filename, \"w+b\")\n{ABSENT}'/srv/data/a.png'",
        "OSError: Cannot save file into a non-existent directory: '/srv/data'",
        "Error: ENOENT: no such file or directory, open '/srv/data/a'\n at Object.writeFileSync",
        "FileNotFoundException: /srv/data/a (No such file)\n at java.io.FileOutputStream.open0",
        "main.sh: line 1: /srv/data/a: No such file or directory",
    ],
)
def test_writing_to_a_missing_folder_is_no_missing_input(hint, errors):
    assert hint(errors, code="echo > /srv/data/a").startswith("There is no folder /srv/data in")


@pytest.mark.parametrize("path", ["out/a", "/mnt/data/out/a", "/mnt/user-data/outputs/out/a"])
def test_a_folder_of_the_workspace_has_only_to_be_made(hint, path):
    assert "Make it first" in hint(f"  open('{path}', 'w')\n{ABSENT}'{path}'")


@pytest.mark.parametrize(
    ("language", "errors"),
    [("bash", "Error: Cannot find module 'yaml'"), ("node", "No module named 'yaml'")],
)
def test_a_module_of_another_language_gets_no_package_of_this_one(hint, language, errors):
    assert hint(errors, language=language) is None


def test_a_missing_input_gets_the_call_that_passes_it(hint, tmp_path):
    errors = f"  pd.read_excel('/mnt/data/a.xlsx')\n{ABSENT}'/mnt/data/a.xlsx'"
    assert "cannot see the user's disk" in hint(errors)
    roots = f"[files]\nproject_roots = ['{tmp_path}']"
    assert '{"files": {"a.xlsx": {"path": "a.xlsx"}}}' in hint(errors, roots)
    assert "Open it as 'a.xlsx'" in hint(errors, files={"a.xlsx": ""})


@pytest.mark.parametrize(
    "errors",
    [
        f"{ABSENT}'/usr/share/fonts/a.ttf'",
        "No module named 'yaml.nope'",
        "No module named 'tkinter'",
    ],
)
def test_what_no_call_can_mend_gets_no_hint(hint, errors):
    assert hint(errors) is None


def test_a_missing_package_gets_the_call_unless_that_is_ruled_out(hint):
    errors = "ERROR: No matching distribution found for rich>=13"
    assert '{"packages": ["six", "rich>=13"]}' in hint(errors, packages=["six"])
    assert "does not allow" in hint(errors, "[packages]\nallow = []")
    assert "`packages`" not in hint("No module named 'cv2'", "[packages]\nenabled = false")
