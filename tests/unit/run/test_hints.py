import pytest

from onyx.languages.catalog import Catalog
from onyx.run.result.ending import Ending
from onyx.run.result.hints import best_hint
from tests.support.plans import plan_for

ABSENT = "FileNotFoundError: [Errno 2] No such file or directory: "


@pytest.fixture
def hint(put, tmp_path):
    def hint(errors, config="", **arguments):
        put({"images.toml": config})
        catalog = Catalog(tmp_path)
        return best_hint(Ending(plan_for(catalog, **arguments), "runtime_error", errors), catalog)

    return hint


@pytest.mark.parametrize(
    ("language", "errors"),
    [
        ("python", f"  wb.save('/srv/data/a.xlsx')\n{ABSENT}'/srv/data/a.xlsx'"),
        ("python", f"  fp = builtins.open(filename, \"w+b\")\n{ABSENT}'/srv/data/a.png'"),
        ("bash", "OSError: Cannot save file into a non-existent directory: '/srv/data'"),
        ("node", "ENOENT: no such file or directory, open '/srv/data/a'\n at Object.writeFileSync"),
        ("java", "FileNotFoundException: /srv/data/a (No such file)\n at FileOutputStream.open0"),
        ("go", "main.sh: line 1: /srv/data/a: No such file or directory"),
    ],
)
def test_writing_to_a_missing_folder_is_no_missing_input(hint, language, errors):
    said = hint(errors, language=language, code="echo > /srv/data/a")
    assert said.startswith("There is no folder /srv/data in")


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


def test_a_word_in_ordinary_output_is_no_symptom(hint):
    assert "Pass the file" in hint(f"A kaleidoscope\n{ABSENT}'data.csv'")


OWN = """
from onyx import Executor
class Own(Executor):
    name, image, source, run = "own", "own", "a.own", ("own",)
    def hint_for(self, output):
        return "Say please." if "rude" in output else None
"""


@pytest.mark.parametrize(
    "errors",
    [
        "No such file or directory @ rb_sysopen - out/a (Errno::ENOENT)",
        "No module named 'yaml'",
        "EOFError",
        "undefined reference to `main'",
    ],
)
def test_an_added_language_gets_its_own_hints_and_no_other_languages(hint, put, errors):
    put({"executors/own.py": OWN})
    assert hint(errors, language="own") is None
    assert hint(f"{errors}, and rude", language="own") == "Say please."
    assert "writable" in hint("Read-only file system", language="own")


def test_a_users_patterns_for_a_version_replace_the_executors(hint):
    errors, own = (
        "No module named 'lib2to3'",
        '[languages.python.versions."3.11"]\nsuggest_on = ["old"]',
    )
    assert '{"version": "3.11"}' in hint(errors)
    assert '{"version": "3.11"}' in hint("too old", own)
    assert hint(errors, own) is None


def test_a_dropped_module_that_a_library_imports_gets_its_package(hint):
    assert '["standard-cgi"]' in hint("No module named 'cgi'")
    assert '["setuptools<81"]' in hint("No module named 'pkg_resources'")


@pytest.mark.parametrize(
    "errors",
    [
        "java.lang.NoSuchMethodError: 'java.util.Queue com.sun.tools.javac.util.Log.get()'",
        "Java 25 (69) is not supported by the current version of Byte Buddy",
    ],
)
def test_a_library_that_is_older_than_the_jdk_gets_the_earlier_one(hint, errors):
    assert '{"version": "17"}' in hint(errors, language="java", shell=True)
