"""How a user's tables combine with the bundled toolchains."""

import shutil
from pathlib import PurePath

import pytest

from onyx.backends.recipe import base_name, prepared_name
from onyx.cli.common import chosen
from onyx.languages.catalog import Catalog
from onyx.model import BadRequest
from onyx.server.describe import description
from tests.support.released import FORMAT_1


@pytest.fixture
def load(tmp_path):
    def read(text):
        (tmp_path / "images.toml").write_text(text)
        return Catalog(tmp_path)

    return read


def test_a_plain_pull_gets_no_earlier_version(catalog):
    assert {base_name(each.image).rpartition(":")[2] for each in chosen(catalog, None)} == {
        "latest"
    }
    (old,) = chosen(catalog, ["py@3.11"])
    assert base_name(old.image) == "localhost/onyx-base/python:3.11"
    with pytest.raises(BadRequest, match=r'Its versions are: "3\.14", "3\.11"'):
        chosen(catalog, ["python@2"])


def test_system_adds_to_every_version_and_to_whatever_shares_the_image(load, catalog):
    own = load('[languages.python]\nsystem = ["gnuplot"]')
    for language in chosen(own, ["python", "python@3.11", "bash", "bash@3.11"]):
        assert {"gnuplot", "git"} <= {*language.image.extras.system}
    assert prepared_name(own.find("python").image) != prepared_name(catalog.find("python").image)


def test_an_image_that_the_user_names_is_left_as_it_is(load):
    python = load('[languages.python]\nimage = "python:3.12-alpine"').find("python")
    assert (python.image.debian, any(python.image.extras), python.tools) == (None, False, set())
    assert python.at("3.12") is python
    assert python.at("3.11").image.base == "python:3.11-slim-bookworm"


def test_the_earlier_image_as_the_default_is_no_second_version(load):
    python = load('[languages.python]\nimage = "python:3.11-slim-bookworm"').find("python")
    assert (python.version_name, python.versions) == ("3.11", {})


def test_languages_that_are_bundled_alike_are_set_up_apart(load):
    own = load('[languages.c]\nimage = "gcc:13"\n[languages.node]\nsystem = ["jq"]')
    assert (own.find("cpp").version, list(own.find("cpp").versions)) == ("gcc 14", ["12"])
    assert ("jq" in own.find("ts").tools, own.find("ts").versions) == (False, {})


def test_a_version_keeps_its_languages_other_settings(load):
    text = '[languages.node]\nlimits.timeout = 5\nversions."22".image = "node:22-slim"'
    node = load(text).find("node")
    assert (node.at("22").limits.timeout, list(node.versions)) == (5, ["20", "22"])


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ('versions.3.12.image = "python:3.12"', "needs quotes"),
        ('versions."3.12" = "python:3.12"', "must be a table"),
        ('versions = ["3.12"]', "must be a table"),
        ('versions."3.12".system = []', "unknown key"),
        ('versions."3.12" = {}', "either image or dockerfile"),
        ('versions."3.11".suggest_on = ["("]', "regular expression"),
        ('system = "graphviz"', "square brackets"),
        ('system = ["graphviz curl"]', "not a package's name"),
        ('system = ["--yes"]', "not a package's name"),
    ],
)
def test_a_wrong_table_names_its_fault(load, keys, said):
    problems = load(f"[languages.python]\n{keys}").problems
    assert "languages.python" in problems[0]
    assert said in problems[0]


def test_go_as_the_released_example_added_it_stays_the_users_own(load, tmp_path):
    shutil.copytree(FORMAT_1 / "go-example/onyx_go", tmp_path / "executors")
    go = load((FORMAT_1 / "go-example/images.toml").read_text()).find("golang")
    assert (go.image.base, go.image.debian.suite) == ("golang:1.24-bookworm", "trixie")
    assert (go.is_bundled, any(go.image.extras)) == (False, False)


def test_a_users_language_keeps_an_alias_and_a_suffix_that_are_now_bundled(load):
    table = '[languages.deno]\nimage = "deno"\nsource = "main.ts"\nrun = ["deno", "main.ts"]\n'
    assert load(table).for_file(PurePath("a.ts")).name == "deno"
    assert load(table).find("ts").name == "typescript"
    both = load(f'{table}aliases = ["ts"]')
    assert (both.find("ts").name, both.find("typescript").name) == ("deno", "typescript")
    for name in "typescript", "python":
        own = load(f'{table}aliases = ["{name}"]')
        assert (own.find(name).name, name in [each.name for each in own]) == ("deno", False)


def test_the_operator_can_leave_the_stack_out(put, tmp_path, catalog):
    put({"images.toml": "[languages.python]\nextras.stack.enabled = false"})
    for name in "python", "bash":
        full, slim = catalog.find(name), Catalog(tmp_path).find(name)
        assert ("pandas" in full.preinstalled, "pandas" in slim.preinstalled) == (True, False)
        assert "git" in slim.image.extras.system
        assert "fonts-noto-cjk" not in slim.at("3.11").image.extras.system


@pytest.mark.parametrize("part", ["documents", "stack"])
def test_one_setting_leaves_out_the_programs_for_documents(put, tmp_path, catalog, part):
    put({"images.toml": f"[languages.python]\nextras.{part}.enabled = false"})
    slim = Catalog(tmp_path)
    for name in "python", "bash":
        assert "pandoc" in catalog.find(name).image.extras.system
        assert not {"pandoc", "soffice"} & slim.find(name).tools
        assert "kaleido" not in slim.find(name).preinstalled
    assert all(word in description(catalog) for word in ("soffice", "pdftoppm"))
    assert not any(word in description(slim) for word in ("soffice", "pdftoppm"))
