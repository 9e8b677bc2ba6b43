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
    works(lambda: open("/var/tmp/sets/planted", "w")),
    os.path.exists("/packages/sets") or os.path.exists("variables.sh"),
    "hunter2" in str(os.environ),
]
open("source.py", "w").write(f"facts = {{facts}}")
setuptools.setup(name="source", version="1.0", py_modules=["source"], install_requires=["gamma"])
"""


def test_a_source_is_built_once_with_no_network_credentials_or_cache(start, index):
    requires = '[build-system]\nrequires = ["setuptools", "beta"]'
    index.sdist("source", {"setup.py": SETUP.format(url=index.url), "pyproject.toml": requires})
    index.wheel("user", requires=["source"])
    server = start(f'pip_index = "{index.url.replace("//", "//me:hunter2@")}/simple"')
    for each in server, start():
        reply = each.run("python", "import gamma, source; source.facts", packages=["user"])
        assert reply.value == "[False, False, False, False]"
    assert index.requests.count("/source-1.0.tar.gz") == 1
    assert "/built" not in index.requests


def test_a_source_that_cannot_be_built_says_why(start, index):
    index.sdist("broken", {"setup.py": "raise RuntimeError('It needs libfoo')"})
    index.wheel("wheel")  # A build needs it, and only Debian's Python comes with it.
    index.sdist("native", {"setup.py": ""})
    index.wheel("native", tag="cp314-cp314-win_amd64")
    server = start()
    assert "It needs libfoo" in server.run("python", "1", packages=["broken"]).text
    assert "no prebuilt one" in server.run("python", "1", packages=["native"]).text
    assert "/native-1.0.tar.gz" not in index.requests


def test_pip_follows_no_url(start, index):
    url = f"{index.url}/beta-1.0-py3-none-any.whl"
    index.wheel("sneaky", requires=[f"beta @ {url}"])
    index.sdist("source", {"pyproject.toml": f'[build-system]\nrequires = ["beta @ {url}"]'})
    server = start()
    for name in "sneaky", "source":
        assert "beta is named by URL" in server.run("python", "1", packages=[name]).text
    assert not any("beta" in path for path in index.requests)


@pytest.mark.parametrize("version", ["24", pytest.param("20", marks=pytest.mark.slow)])
def test_npm_follows_no_url_and_runs_no_script(start, index, version):
    assert onyx("pull", f"node@{version}").returncode == 0
    index.npm("remote", dependencies={"beta": f"{index.url}/beta.tgz"})
    index.npm("cloned", dependencies={"beta": f"git+{index.url}/beta.git"})
    server = start()
    for name in "remote", "cloned":
        assert "named by URL" in server.run("node", "1", packages=[name], version=version).text
    assert not any("beta" in path for path in index.requests)
    code = "import a from 'alpha'; console.log(a.name, require('beta').name)"
    reply = server.run("node", code, packages=["alpha@^1", "beta"], version=version)
    assert (reply.stdout, reply.files, reply.warnings) == ("alpha beta\n", [], [])
    assert "/built" not in index.requests
