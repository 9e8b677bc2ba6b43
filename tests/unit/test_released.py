"""What has been released stays: names, flags, the tool's schema and a user's configuration."""

import json
import pickle
import re

import pytest
import typer.main

import onyx
from onyx.cli import app
from onyx.languages.catalog import Catalog
from tests.support.released import FORMAT_1, FORMAT_2
from tests.support.server import ROOT

FLAGS = {
    "serve": ["--project-root", "--output-dir", "--http", "--no-auth", "--backend"],
    "run": ["file", "args", "--language", "--timeout", "--package", "--output-dir", "--json"],
    "pull": ["languages", "--source"],
    "prune": [],
    "doctor": ["languages"],
    "languages": [],
    "install": ["client", "--print"],
}
TARGETS = {"pull-images", "demo", "test"}
EXECUTOR = """name aliases description image source compile run companions env self_test support
    launcher run_in_session installer"""


def keeps(now, released):
    """Whether a schema still has all that the released one had. It may have gained."""
    if isinstance(released, dict):
        shape = released.keys() - {"description"}
        return all(key in now and keeps(now[key], released[key]) for key in shape)
    if isinstance(released, list):
        return all(any(keeps(each, old) for each in now) for old in released)
    return now == released


@pytest.mark.parametrize(("sample", "flags"), [(FORMAT_1, []), (FORMAT_2, ["--wait", 45])])
def test_the_tool_keeps_its_arguments_and_its_results_fields(serve, tmp_path, sample, flags):
    released = json.loads((sample / "tool.json").read_text("utf-8"))
    [tool] = serve(flags=["--project-root", tmp_path, *flags]).tools
    for key in "name", "inputSchema", "outputSchema", "annotations":
        assert keeps(tool[key], released[key]), key
    assert tool["inputSchema"]["required"] == ["language", "code"]
    assert not keeps(tool["outputSchema"], released["inputSchema"])


@pytest.mark.parametrize("command", FLAGS)
def test_a_command_keeps_its_flags(command):
    parameters = typer.main.get_command(app).commands[command].params
    assert {flag for each in parameters for flag in each.opts} >= {*FLAGS[command]}


def test_make_keeps_the_targets_that_the_readme_gives_users():
    rules = re.findall(r"^([\w -]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert {*" ".join(rules).split()} >= TARGETS


def test_the_public_names_are_these_and_no_more():
    errors = "OnyxError BadRequest Unavailable OutcomeUnknown"
    assert {*onyx.__all__} == {
        "Onyx",
        "AsyncOnyx",
        "Session",
        "AsyncSession",
        "Result",
        "Executor",
        "Installer",
        *errors.split(),
    }
    assert onyx.Executor.__annotations__.keys() >= {*EXECUTOR.split()}


@pytest.mark.usefixtures("home")
def test_a_configuration_of_format_1_opens_whole():
    catalog = Catalog(FORMAT_1 / "config")
    assert catalog.problems == []
    assert [catalog.find(name).name for name in ("mawk", "count", "boxed")] == [
        "awk",
        "tally",
        "boxed",
    ]
    assert (catalog.find("python").limits.timeout, catalog.settings.limits.memory) == (10, 2**29)


@pytest.mark.usefixtures("home")
def test_a_configuration_of_format_2_opens_whole():
    catalog = Catalog(FORMAT_2 / "config")
    python, awk = catalog.find("python"), catalog.find("awk")
    assert (catalog.problems, python.limits.max_timeout) == ([], 600)
    assert (python.settings.preload.others, "pandas" in python.preinstalled) == (("sympy",), False)
    assert python.settings.versions["3.12"].suggest_on[0].search("No module named 'lib2to3'")
    assert dict(awk.sandbox.container.env)["TZ"] == "Europe/Oslo"
    assert "/mnt/data" not in dict(awk.image.links)


def test_results_of_format_2_open_whole():
    run, trial = pickle.loads((FORMAT_2 / "results.pickle").read_bytes())
    assert (run.stdout, run.value, run.files[0].text) == ("done\n", "42", "a,1\n")
    assert run.pictures[0].content.startswith(b"\x89PNG")
    assert [(each.stdout, each.passed) for each in trial.cases] == [("1", True), ("2", False)]
