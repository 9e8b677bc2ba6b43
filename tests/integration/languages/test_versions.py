"""`version`. Python 3.11 stands for all; the other earlier toolchains are slow tests."""

import pytest

from onyx.languages.catalog import Catalog
from tests.contract.programs import BODIES, FRAMES
from tests.support.server import onyx

WHICH = "import sys; '%d.%d' % sys.version_info[:2]"
EARLIER = [each.image.label for default in Catalog() for each in default.versions.values()]


@pytest.fixture
def with_old_wheel(volume, index, serve):
    """A server whose index has `old`, for Python 3.11 alone."""
    index.wheel("old", tag="cp311-none-any")
    return serve(f'[packages]\nvolume = "{volume}"\npip_index = "{index.url}/simple"')


@pytest.mark.parametrize(("version", "runs"), [("3.14", "3.14"), (3.11, "3.11"), ("", "3.14")])
def test_a_version_may_be_the_default_or_a_number(server, version, runs):
    assert server.run("python", WHICH, version=version).value == repr(runs)


def test_a_session_keeps_its_version(server):
    server.run("python", "x = 1", version="3.11", session="old")
    assert server.run("python", f"x; {WHICH}", session="old").value == "'3.11'"
    refused = server.run("python", "x", version="3.14", session="old")
    assert 'began with version "3.11"' in refused.text
    assert server.run("python", "x", session="old").value == "1"


def test_a_wheel_for_the_earlier_python_gets_the_call_that_has_it(with_old_wheel):
    run = with_old_wheel.run
    assert '{"version": "3.11"}' in run("python", "1", packages=["old"]).text
    assert (
        run("python", "import old; old.version", packages=["old"], version="3.11").value == "'1.0'"
    )
    run("python", "x = 42", session="a")
    assert "a new `session` name" in run("python", "1", packages=["old"], session="a").text
    assert run("python", "x", session="a").value == "42"
    assert "3.11" not in run("python", "1", packages=["absent"]).text


def test_no_source_is_built_first_unless_the_call_names_its_version(with_old_wheel, index):
    index.sdist("old", {"setup.py": "raise SystemExit('the build began')"})
    assert '{"version": "3.11"}' in with_old_wheel.run("python", "1", packages=["old==1.0"]).text
    assert not any(path.endswith(".tar.gz") for path in index.requests)
    with_old_wheel.run("python", "1", packages=["old==1.0"], version="3.14")
    assert "/old-1.0.tar.gz" in index.requests


def test_a_project_gets_a_short_try_at_the_build_and_then_the_version(with_old_wheel, index):
    index.sdist("old", {"setup.py": "raise SystemExit('the build began')"})
    files = {"requirements.txt": "old==1.0"}
    assert (
        '{"version": "3.11"}' in with_old_wheel.run("python", "1", files=files, packages=["."]).text
    )
    assert "/old-1.0.tar.gz" in index.requests


@pytest.mark.parametrize(
    ("files", "runs", "warned"),
    [
        ({".python-version": "3.11.4\r\n"}, "3.11", False),
        ({"pyproject.toml": '[project]\nrequires-python = ">=3.9,<3.13"'}, "3.11", False),
        ({"pyproject.toml": '[project]\nrequires-python = ">=3.9"'}, "3.14", False),
        ({".python-version": "3.12"}, "3.14", True),
    ],
)
def test_a_project_gets_the_toolchain_that_it_asks_for(serve, put, tmp_path, files, runs, warned):
    put({f"root/{name}": text for name, text in files.items()})
    server = serve(f'[files]\nproject_roots = ["{tmp_path}/root"]')
    reply = server.run("python", WHICH, project=".")
    assert (reply.value, "not on offer" in str(reply.warnings)) == (repr(runs), warned)
    assert server.run("python", WHICH, project=".", version="3.14").value == "'3.14'"


@pytest.mark.parametrize(
    "code",
    [
        "import asyncio; asyncio.get_event_loop().run_until_complete(asyncio.sleep(0))",
        "import ast; ast.Num",
        "import unittest; unittest.TestCase().assertEquals(1, 1)",
        "import random; random.randint(0, 1e3)",
        "import spwd",
    ],
)
def test_a_failure_that_the_newer_python_causes_names_the_version(server, code):
    assert '{"version": "3.11"}' in server.run("python", code).hint
    assert server.run("python", code, version="3.11").status == "ok"


@pytest.mark.parametrize(
    ("language", "code", "version"),
    [
        ("node", "require('util').isString('')", "20"),
        ("java", "void main() { System.setSecurityManager(new SecurityManager()); }", "17"),
        ("cpp", "#include <string>\nuint64_t n;\nint main() {}", "12"),
    ],
)
def test_so_does_one_that_another_toolchain_causes(server, language, code, version):
    assert f'{{"version": "{version}"}}' in server.run(language, code).hint


def test_a_users_own_language_gets_versions_from_a_table(serve, busybox):
    new, old = busybox("ENV WHICH=new"), busybox("ENV WHICH=old")
    server = serve(
        f'[languages.own]\nimage = "{new}"\nsource = "x.sh"\nrun = ["sh", "x.sh"]\n'
        f'versions."0.9".image = "{old}"'
    )
    assert "or 0.9" in server.tools[0]["description"]
    assert server.run("own", "echo $WHICH").stdout == "new\n"
    assert server.run("own", "echo $WHICH", version="0.9", shell=True).stdout == "old\n"


@pytest.mark.slow
@pytest.mark.timeout(1200)
@pytest.mark.parametrize("label", EARLIER)
def test_every_earlier_toolchain_runs_the_contracts_programs(server, label):
    assert onyx("pull", label).returncode == 0
    assert "self-test passed" in onyx("doctor", label).stdout
    name, version = label.split("@")
    wanted = {"echo": "ok", "assert": "runtime_error", "recurse": "ok", "hog": "out_of_memory"}
    for kind in (each for each in wanted if name in BODIES[each]):
        code = FRAMES[name] % BODIES[kind][name]
        reply = server.run(name, code, version=version, stdin="a", timeout=100)
        assert (reply.status, reply.stdout[:7]) == (wanted[kind], "started"), reply
