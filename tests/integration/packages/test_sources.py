"""The rules for what a package may do on its way into the cache."""

import pytest

from tests.support.server import onyx

SETUP = """
import os, setuptools, urllib.request
import beta  # A build requirement.

def works(attempt):
    try:
        attempt()
    except OSError:
        return False
    return True

facts = [
    works(lambda: urllib.request.urlopen("{url}/built", timeout=3)),
    works(lambda: open("/var/tmp/planted", "w")),
    os.path.exists("/packages/held") or os.path.exists("/tmp/index"),
    "hunter2" in str(os.environ),
]
open("source.py", "w").write(f"facts = {{facts}}")
setuptools.setup(name="source", version="1.0", py_modules=["source"], install_requires=["gamma"])
"""


@pytest.mark.online
def test_a_source_is_built_once_with_no_network_credentials_or_cache(start, index):
    index.borrow("setuptools")
    requires = '[build-system]\nrequires = ["setuptools", "beta"]'
    index.sdist("source", {"setup.py": SETUP.format(url=index.url), "pyproject.toml": requires})
    index.wheel("user", requires=["source"])
    server = start(f'pip_index = "{index.url.replace("//", "//me:hunter2@")}/simple"')
    for each in server, start():
        reply = each.run("python", "import gamma, source; source.facts", packages=["user"])
        assert reply.value == "[False, False, False, False]"
    assert index.requests.count("/source-1.0.tar.gz") == 1
    assert "/built" not in index.requests


@pytest.mark.online
def test_a_source_that_cannot_be_built_says_why(start, index):
    index.borrow("setuptools")
    index.sdist("broken", {"setup.py": "raise RuntimeError('It needs libfoo')"})
    assert "It needs libfoo" in start().run("python", "1", packages=["broken"]).text


@pytest.mark.online
def test_a_python_package_that_needs_a_compiler_is_built(start, index):
    index.borrow("setuptools")
    source = """#include <Python.h>
        static PyModuleDef native = {PyModuleDef_HEAD_INIT, "native", "compiled"};
        PyMODINIT_FUNC PyInit_native(void) { return PyModule_Create(&native); }"""
    setup = "from setuptools import *; setup(name='native', version='1.0', ext_modules=[Extension('native', ['a.c'])])"
    index.sdist("native", {"setup.py": setup, "a.c": source})
    assert (
        start().run("python", "import native; native.__doc__", packages=["native"]).value
        == "'compiled'"
    )


def test_an_npm_addon_is_built(start, index):
    source = "#include <node_api.h>\nNAPI_MODULE_INIT() { napi_value n; napi_create_int32(env, 42, &n); return n; }"
    gyp = '{"targets": [{"target_name": "addon", "sources": ["a.c"]}]}'
    files = {"a.c": source, "binding.gyp": gyp}
    index.npm("addon", sources=files, scripts={}, main="build/Release/addon.node")
    reply = start().run("node", "console.log(require('addon'))", packages=["addon"])
    assert (reply.stdout, reply.warnings) == ("42\n", [])


def test_an_install_script_that_fails_costs_a_warning_and_no_other_its_own(start, index):
    index.npm("abroad", scripts={"install": f"node -e \"fetch('{index.url}/built')\""})
    index.npm("local", scripts={"install": "echo exports.built = true >lib.js"})
    for server in start(), start():
        reply = server.run(
            "node", "console.log(require('local').built)", packages=["abroad", "local"]
        )
        assert reply.stdout == "true\n"
        assert [each.partition(" failed")[0] for each in reply.warnings] == [
            "The install script of abroad"
        ]
    assert "/built" not in index.requests


def test_pip_follows_no_url(start, index, other):
    url = f"{other.url}/beta-1.0-py3-none-any.whl"
    index.wheel("sneaky", requires=[f"beta @ {url}"])
    index.sdist("source", {"pyproject.toml": f'[build-system]\nrequires = ["beta @ {url}"]'})
    server = start()
    for name in "sneaky", "source":
        assert "is named by URL" in server.run("python", "1", packages=[name]).text


@pytest.mark.parametrize(
    "version", ["24", pytest.param("20", marks=[pytest.mark.slow, pytest.mark.online])]
)
def test_npm_follows_no_url(start, index, other, version):
    assert onyx("pull", f"node@{version}").returncode == 0
    index.npm("remote", dependencies={"beta": f"{other.url}/beta.tgz"})
    index.npm("cloned", dependencies={"beta": f"git+{other.url}/beta.git"})
    server = start()
    for name in "remote", "cloned":
        assert "named by URL" in server.run("node", "1", packages=[name], version=version).text
    code = "import a from 'alpha'; console.log(a.name, require('beta').name)"
    reply = server.run("node", code, packages=["alpha@^1", "beta"], version=version)
    assert (reply.stdout, reply.files, reply.warnings) == ("alpha beta\n", [], [])
