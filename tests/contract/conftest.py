"""The contract suite runs over every registered language, in each of these modes."""

import pytest

from onyx.languages.catalog import Catalog
from tests.support.collection import call_of, fetches, mode_of
from tests.support.lending import lend_packages
from tests.support.server import Server

MODES = {
    "warm": "",
    "cold": "[pool]\nsize = 0",
    "gvisor": '[engine]\nruntime = "runsc-ptrace"\n[limits]\ntimeout = 120',  # It is slow.
    "kubernetes": '[engine]\nbackend = "kubernetes"\n[pool]\nsize = 2',
}
DEFAULT_MODES = ("warm", "cold", "gvisor")

# Tests that do not apply in a mode, and why. docs/security.md repeats this list.
DIFFERENCES = {
    "gvisor": {
        "locked_down": "/proc shows neither seccomp nor no-new-privileges",
        "usage_is_measured": "the host's cgroup cannot be seen inside",
        "signals_everything": "a program can stop or kill process 1",
        "killed_child_is_a_warning": "the memory cap may end the whole sandbox",
        "writable_folder": "a folder does not show its size",
        "node-children": "that many processes use up gVisor's threads on the host",
        "at_its_process_cap_can_clear": "so do these, and the session loses its variables",
        "a_database_that_two_languages": "/proc does not show who has a lock",
    },
    "kubernetes": {
        "locked_down": "a pod has a network interface",
        "own_host_name": "the host name has that interface's address",
        "writable_folder": "a folder does not show its size",
    },
}


def pytest_generate_tests(metafunc):
    metafunc.parametrize(
        "mode", metafunc.config.getoption("mode") or DEFAULT_MODES, scope="session"
    )
    fixed = any(
        "language" in mark.args[0] for mark in metafunc.definition.iter_markers("parametrize")
    )
    if "language" in metafunc.fixturenames and not fixed:
        metafunc.parametrize("language", [language.name for language in Catalog()])


def pytest_collection_modifyitems(config, items):
    only, offline = config.getoption("language"), config.getoption("packages_from")

    def applies(item):
        if not mode_of(item):
            return True
        if only and call_of(item).get("language") != only:
            return False
        if "version" in call_of(item) and (mode_of(item) != "warm" or offline):
            return False  # Only the first engine has an earlier toolchain.
        return not any(name in item.name for name in DIFFERENCES.get(mode_of(item), ()))

    config.hook.pytest_deselected(items=[item for item in items if not applies(item)])
    items[:] = filter(applies, items)
    for item in items:
        if mode_of(item) and (case := item.callspec.params.get("case")):
            item.extra_keyword_matches.add(case["topic"])
        if mode_of(item) and not is_sampled(item):
            item.add_marker(pytest.mark.slow)


def is_sampled(item):
    """Nearly all of the suite runs warm. Of the other modes, `-m "not slow"` keeps a sample."""
    if "full_disk" in item.name:  # Each saves half a GB.
        return mode_of(item) == "warm" and call_of(item)["language"] == "python"
    topic = item.callspec.params.get("case", {}).get("topic")
    sampled = topic in ("everyday", "failures", "sessions", "terminal") and not fetches(item)
    sampled &= "full_workspace" not in item.name
    if mode_of(item) == "gvisor":
        calls = [call_of(item), *item.callspec.params.get("case", {}).get("before", ())]
        light = all(call.get("language") in ("python", "bash") for call in calls)
        return sampled and light and "long_output" not in item.name
    return mode_of(item) != "cold" or sampled


@pytest.fixture(scope="session")
def server(mode, tmp_path_factory, request):
    env = {}
    if mode == "gvisor":
        env = request.getfixturevalue("second_engine").env
    elif mode == "kubernetes":
        env = request.getfixturevalue("namespace").env
    with Server(tmp_path_factory.mktemp(mode), MODES[mode], env) as server:
        yield server


@pytest.fixture(autouse=True)
def stock_the_second_engine(mode, catalog, request):
    """It has no network, so it gets its images from the first."""
    if mode == "gvisor":
        slow = request.node.get_closest_marker("slow")
        engine = request.getfixturevalue("second_engine")
        engine.load(catalog if slow else [catalog.find("python"), catalog.find("bash")])


@pytest.fixture(autouse=True)
def stock_an_offline_engine(catalog, request):
    if (lender := request.config.getoption("packages_from")) and fetches(request.node):
        lend_packages(lender, call_of(request.node), catalog)
