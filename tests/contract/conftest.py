"""The contract suite runs over every registered language, in each of these modes."""

import pytest

from onyx.languages.registry import Registry
from tests.support.server import Server

MODES = {
    "warm": "",
    "cold": "[pool]\nsize = 0",
    "gvisor": '[engine]\nruntime = "runsc"',
    "kubernetes": '[engine]\nbackend = "kubernetes"\n[pool]\nsize = 2',
}
DEFAULT_MODES = ("warm", "cold", "gvisor")
SLOW_MODES = ("gvisor",)
"""Unless --mode names them, these run the cases alone."""

# Tests that do not apply in a mode, and why. docs/security.md repeats this list.
DIFFERENCES = {
    "gvisor": {
        "locked_down": "/proc shows neither seccomp nor no-new-privileges",
        "usage_is_measured": "there are no cgroup files inside",
        "signals_everything": "a program can stop or kill process 1",
        "killed_child_is_a_warning": "the memory cap ends the whole sandbox",
    },
    "kubernetes": {
        "locked_down": "a pod has a network interface",
        **dict.fromkeys(
            (
                "pandas",
                "py_plt",
                "py_fig",
                "npm_package",
                "package_is_not",
                "each_figure",
                "large_pictures",
            ),
            "`packages` is not offered",
        ),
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
        metafunc.parametrize("language", [language.name for language in Registry()])


def pytest_collection_modifyitems(config, items):
    only = config.getoption("language")

    def applies(item):
        params = item.callspec.params if hasattr(item, "callspec") else {}
        if "mode" not in params:
            return True
        language = params["case"]["arguments"]["language"] if "case" in params else None
        if params["mode"] in SLOW_MODES and not config.getoption("mode") and not language:
            return False
        if only and params.get("language", language) != only:
            return False
        return not any(name in item.name for name in DIFFERENCES.get(params["mode"], ()))

    config.hook.pytest_deselected(items=[item for item in items if not applies(item)])
    items[:] = filter(applies, items)


@pytest.fixture(scope="session")
def server(mode, tmp_path_factory, registry, request):
    env = {}
    if mode == "gvisor":
        engine = request.getfixturevalue("second_engine")
        engine.load(registry)
        env = engine.env
    elif mode == "kubernetes":
        env = request.getfixturevalue("namespace").env
    with Server(tmp_path_factory.mktemp(mode), MODES[mode], env) as server:
        yield server
