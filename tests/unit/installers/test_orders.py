"""What of a project goes to the fetching step."""

import json

import pytest

from onyx.installer.project import Wish, commands_in
from onyx.installer.sources import Sources
from onyx.model import BadRequest, File
from tests.support.installers import INSTALLERS

REGISTRIES = ["https://pypi.org/simple/", "https://me:pw@corp.invalid/mirror/simple"]


def order_for(installer, files, encode=str.encode, folder="", **wish):
    sources = Sources(
        {path: File(encode(text)) for path, text in files.items()}, files.keys(), folder
    )
    with sources.naming_faults():
        return INSTALLERS[installer].project.order(Wish(sources, registries=REGISTRIES, **wish))


def listed(order, name):
    return order.files[f".onyx/{name}.txt"].decode().splitlines()


def left_out(order):
    return [entry.partition(" (")[0] for entry in order.left_out]


def artifact(name):
    return f"<groupId>a</groupId><artifactId>{name}</artifactId>"


PYPROJECT = """
[project]
name = "My.App"
dependencies = ["a >= 1", "b ; os_name == 'nt'", "local"]
optional-dependencies = { Test = ["my-app[speed]"], speed = ["c"], docs = ["d"] }
[dependency-groups]
dev = [{ include-group = "lint" }]
lint = ["e"]
[tool.uv.sources]
local = { path = "../local" }
"""


def test_pyproject_gives_what_tests_need_and_the_extras_asked_for():
    files = {"pyproject.toml": PYPROJECT}
    order = order_for("pip", files, script="ls docs")
    assert listed(order, "wanted") == ["a >= 1", "b ; os_name == 'nt'", "c", "e"]
    assert (order.own, left_out(order)) == ({"my-app"}, ["local"])
    for wish in {"extras": ["docs"]}, {"script": "pip install -e '.[speed,docs]'"}:
        assert "d" in listed(order_for("pip", files, **wish), "wanted")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_requirements_files_as_they_are_saved(encoding):
    files = {
        "requirements.txt": "a==1 \\\n--hash=sha256:00  # Why.\n-r more/b.txt\n-e .\n--extra-index-url https://me:pw@x\ngit+https://y",
        "more/b.txt": "b\n-c c.txt\n-r ../requirements.txt\n-r ../../etc/passwd",
        "more/c.txt": "c==2",
        "requirements-docs.txt": "d",
    }
    order = order_for("pip", files, lambda text: text.replace("\n", "\r\n").encode(encoding))
    lists = [listed(order, name) for name in ("locked", "wanted", "constraints")]
    assert lists == [["a==1  --hash=sha256:00"], ["b"], ["c==2"]]
    assert left_out(order) == ["../etc/passwd", "https://x", "git+https://y"]


OTHER = "https://corp.invalid/private/simple"
NEEDS_A = '[project]\nname = "app"\ndependencies = ["a"]\n'


@pytest.mark.parametrize(
    ("name", "text", "is_fetched"),
    [
        ("requirements.txt", f"--index-url {OTHER}", False),
        ("requirements.txt", f"--trusted-host corp.invalid -i{OTHER}", False),
        ("requirements.txt", f"--index-url='{OTHER}' --extra-index-url=https://b.invalid", False),
        ("requirements.txt", f"-i {OTHER}\n--extra-index-url https://pypi.org/simple", True),
        ("requirements.txt", f"--extra-index-url {OTHER}", True),
        ("requirements.txt", "-i https://pypi.python.org/simple/", True),
        ("requirements.txt", "-i https://${TOKEN}@corp.invalid/mirror/simple/", True),
        ("requirements.txt", f"--no-index\n--find-links {OTHER}", False),
        ("uv.toml", f"index = [{{url = 'https://pypi.org/simple'}}, {{url = '{OTHER}'}}]", True),
        ("uv.toml", f"index = [{{url = 'https://pypi.org/simple', default = true}}, {{url = '{OTHER}'}}]", False),
        ("pyproject.toml", f"[tool.poetry]\nsource = [{{name = 'PyPI'}}, {{name = 'x', url = '{OTHER}'}}]", True),
        ("pyproject.toml", f"[[tool.pdm.source]]\nname = 'x'\nurl = '{OTHER}'\ninclude_packages = ['a']", False),
        ("uv.toml", "index = [{url = 'wheels', format = 'flat'}]", True),
        ("uv.toml", f"index-url = '{OTHER}'", False),
        ("pyproject.toml", f"[[tool.uv.index]]\nurl = '{OTHER}'", False),
        ("pyproject.toml", f"[[tool.uv.index]]\nurl = '{OTHER}'\nexplicit = true", True),
        ("pyproject.toml", f"[tool.uv]\nindex = [{{name = 'x', url = '{OTHER}', explicit = true}}]\nsources.a.index = 'x'", False),
        ("pyproject.toml", "[tool.uv]\nindex = [{name = 'x', url = 'https://pypi.org/simple'}]\nsources.a.index = 'x'", True),
        ("pyproject.toml", f"[[tool.poetry.source]]\nname = 'x'\nurl = '{OTHER}'", False),
        ("pyproject.toml", f"[[tool.poetry.source]]\nname = 'x'\nurl = '{OTHER}'\npriority = 'supplemental'", True),
        ("pyproject.toml", f"[tool.poetry]\nsource = [{{name = 'x', url = '{OTHER}', priority = 'explicit'}}]\ndependencies.a.source = 'x'", False),
        ("pyproject.toml", "[tool.poetry]\nsource = [{name = 'PyPI'}]\ndependencies.a.source = 'PyPI'", True),
        ("pyproject.toml", "[tool.poetry.dependencies]\na = [{git = 'https://a.invalid'}]", False),
        ("pyproject.toml", f"[[tool.pdm.source]]\nname = 'pypi'\nurl = '{OTHER}'", False),
    ],
)  # fmt: skip
def test_a_name_on_another_index_is_left_out(name, text, is_fetched):
    files = {"pyproject.toml": NEEDS_A}
    order = order_for("pip", files | {name: files.get(name, "") + text})
    assert (
        listed(order, "wanted")
        == sorted(order.names - {"setuptools"})
        == (["a"] if is_fetched else [])
    )
    assert ("a" in left_out(order)) != is_fetched


def test_what_has_a_hash_is_the_same_file_on_any_index():
    files = {
        "pyproject.toml": NEEDS_A,
        "uv.lock": "package = [{name = 'app'}, {name = 'a', sdist.hash = 'sha256:00'}, {name = 'd'}]",
        "requirements.txt": f"-i {OTHER}\nb==1 --hash=sha256:00\nc",
    }
    order = order_for("pip", files)
    assert (listed(order, "locked"), listed(order, "wanted")) == (["b==1 --hash=sha256:00"], [])
    assert (order.names, left_out(order)) == ({"a", "b", "setuptools"}, ["c, d"])
    assert order.variables["unpinned"] == "d"


def test_a_named_version_replaces_the_declared_and_the_locked():
    files = {"requirements.txt": "a==1 --hash=sha256:00\nb\n-c c.txt", "c.txt": "a<2"}
    order = order_for("pip", files, overridden={"a": "a==2"})
    assert [listed(order, name) for name in ("locked", "wanted", "constraints")] == [[], ["b"], []]


@pytest.mark.parametrize(
    ("installer", "files", "names"),
    [
        ("pip", {"pyproject.toml": 'tool.poetry.dependencies = { python = "^3", A_b = "^1 || ^2" }'}, {"a-b"}),
        ("npm", {"package.json": '{"dependencies": {"a": "1", "b": "npm:c@1"}, "scripts": {"x": "hunter2"}}'}, {"a", "c"}),
        ("cargo", {"Cargo.toml": 'dependencies = { a = "1", b.package = "c", d.path = "d" }'}, {"a", "c"}),
        ("go", {"go.mod": "module a.com/app // It is b.com v1.\ntoolchain go1.22.3\nrequire a.com/a latest\nreplace a.com/b v1.0.0 => ../b"}, {"a.com/a", "a.com/b"}),
        ("maven", {"pom.xml": f"<project><parent>{artifact('b')}</parent><exclusion>{artifact('c')}</exclusion></project>", ".mvn/extensions.xml": f"<extensions><extension>{artifact('d')}</extension></extensions>"}, {"a:b", "a:d"}),
        ("go", {"go.mod": "module app\ngo 1.22\nrequire (\n\ta.com/a v1.0.0 // indirect\n)"}, {"a.com/a"}),
        ("maven", {"pom.xml": "<project><dependency><groupId>a</groupId><artifactId>b</artifactId></dependency></project>"}, {"a:b"}),
    ],
)  # fmt: skip
def test_an_order_has_the_names_for_allow_and_no_source(installer, files, names):
    sources = "src/main.rs src/a/__init__.py setup.py index.js a.go A.java README.md notes.txt"
    order = order_for(
        installer, files | dict.fromkeys(sources.split(), "hunter2"), script="uv # hunter2"
    )
    assert order.names == names
    assert "hunter2" not in repr(order)


@pytest.mark.parametrize(
    ("files", "script", "manager", "tools"),
    [
        ({}, "npm test", "npm", ""),
        ({"pnpm-lock.yaml": "lockfileVersion: '6.0'"}, "npm test", "pnpm", "pnpm@8"),
        ({"package-lock.json": "{}"}, "yarn test", "npm", "yarn@1"),
        ({"yarn.lock": "__metadata:"}, "", "berry", "@yarnpkg/cli-dist@4"),
        ({"package.json": json.dumps({"packageManager": "pnpm@9.1.0+sha512.ab"})}, "", "pnpm", "pnpm@9.1.0"),
    ],
)  # fmt: skip
def test_nodes_manager_is_the_locks_and_a_script_gets_those_that_it_names(
    files, script, manager, tools
):
    order = order_for("npm", {"package.json": "{}", **files}, script=script)
    assert (order.variables["manager"], order.variables["tools"]) == (manager, tools)


@pytest.mark.parametrize(
    ("wanted", "fitting"),
    [(">=18", "20 24"), ("^20.11.1", "20"), ("20.x || 22.x", "20"), (">= 22", "24"), ("22", "")],
)
def test_engines(wanted, fitting):
    manifest = File(json.dumps({"engines": {"node": wanted}}).encode())
    [wish] = INSTALLERS["npm"].project.toolchain(Sources({"package.json": manifest}, ()))
    assert list(filter(wish.accepts, ["20", "24"])) == fitting.split()


@pytest.mark.parametrize(
    ("script", "commands"),
    [
        ("cd a && CI=1 uv run pytest | tail", {"cd", "uv", "tail"}),
        ("if true; then python3 -m tox; fi", {"if", "tox", "fi"}),
        ("echo no uv here\n\t@./mvnw test", {"echo", "mvnw"}),
    ],
)
def test_the_commands_of_a_script(script, commands):
    assert commands_in(script) - {"true", "then"} == commands


@pytest.mark.parametrize(
    ("installer", "url", "spec"),
    [
        ("pip", "https://pypi.org/simple/a-b2/", "a-b2"),
        ("pip", "https://files.pythonhosted.org/packages/ab/a_b-1.0-py3-none-any.whl", "a_b==1.0"),
        ("pip", "https://files.pythonhosted.org/packages/a-3to2-1.0.tar.gz", "a-3to2==1.0"),
        ("npm", "https://registry.npmjs.org/@a%2fb", "@a/b"),
        ("npm", "https://registry.npmjs.org/a-2/-/a-2-1.0.0-rc.1.tgz", "a-2@1.0.0-rc.1"),
        ("cargo", "https://index.crates.io/ra/nd/rand", "rand"),
        ("go", "https://proxy.golang.org/a.com/!b/@v/v1.0.0.zip", "a.com/B@v1.0.0"),
        ("maven", "https://repo.maven.apache.org/maven2/a/b/c/1/c-1.pom", "a.b:c:1"),
        ("npm", "https://example.invalid/a", None),
    ],
)
def test_the_package_that_an_address_is_about(installer, url, spec):
    assert INSTALLERS[installer].site.spec_at(url) == spec


def test_a_manifest_that_cannot_be_read_is_named():
    with pytest.raises(BadRequest, match=r"pyproject\.toml cannot be read"):
        order_for("pip", {"pyproject.toml": 'project.dependencies = "a"'})


@pytest.mark.parametrize(
    ("installer", "files"),
    [
        ("npm", {"package.json": '{"workspaces": ["parts/*"], "dependencies": {"a": "1", "lib": "file:lib"}}', "lib/package.json": '{"dependencies": {"b": "1"}}', "parts/one/package.json": "{}", "examples/package.json": '{"dependencies": {"no": "1"}}'}),
        ("cargo", {"Cargo.toml": 'workspace = { members = ["parts/*"], dependencies.a = "1" }', "parts/one/Cargo.toml": 'dependencies = { a.workspace = true, b = "1" }'}),
        ("pip", {"pyproject.toml": 'tool.uv.workspace.members = ["parts/*"]', "parts/one/pyproject.toml": 'project = { name = "one", dependencies = ["a", "two"] }\ndependency-groups.dev = ["b"]', "parts/two/pyproject.toml": 'project.name = "two"'}),
    ],
)  # fmt: skip
def test_a_member_of_a_workspace_stands_for_the_whole(installer, files):
    order = order_for(installer, files, folder="parts/one/", script="uv sync")
    assert (order.folder, order.names - order.own - {"setuptools"}) == ("", {"a", "b"})


def test_toxs_extras_and_a_local_packages_needs_are_wanted():
    files = {
        "pyproject.toml": 'project.optional-dependencies.checks = ["a"]\nbuild-system.requires = ["e"]',
        "tox.ini": "[testenv]\nextras =\n  checks\ndeps = b",
        "requirements.txt": "-e ./lib",
        "lib/pyproject.toml": 'project.dependencies = ["c"]\nbuild-system.requires = ["d"]',
    }
    order = order_for("pip", files, script="tox")
    assert (listed(order, "wanted"), order.names, order.left_out) == (["a", "c"], {*"abcde"}, [])


def test_a_file_can_be_both_constraints_and_requirements():
    files = {"requirements.txt": "a==1\nb", "requirements-dev.txt": "-c requirements.txt\nc"}
    assert sorted(listed(order_for("pip", files), "wanted")) == ["a==1", "b", "c"]


@pytest.mark.parametrize("script", ["pip install -c pins.txt .", "PIP_CONSTRAINT=pins.txt make"])
def test_a_scripts_constraints_hold(script):
    order = order_for("pip", {"requirements.txt": "a", "pins.txt": "a<2\nb<2"}, script=script)
    assert (listed(order, "wanted"), listed(order, "constraints")) == (["a"], ["a<2", "b<2"])


def test_a_local_package_that_only_its_code_can_describe_is_named():
    order = order_for("pip", {"requirements.txt": "./libs/a", "libs/a/setup.py": ""})
    assert order.left_out == ['what ./libs/a needs (unless `packages` has "./libs/a" too)']


def test_pnpms_list_of_members_is_no_lock():
    order = order_for("npm", {"package.json": "{}", "pnpm-workspace.yaml": "packages: []"})
    assert (order.variables["manager"], order.is_locked) == ("pnpm", False)


@pytest.mark.parametrize(
    ("installer", "files"),
    [
        ("pip", {"tox.ini": "", "a/requirements.txt": "-i https://me:hunter2@a.invalid/simple"}),
        ("pip", {"tox.ini": "", "docs/customer-requirements.txt": "Sign in with hunter2."}),
        ("npm", {"package.json": '{"repository": "git+https://hunter2@a.invalid/a"}'}),
        ("npm", {"package.json": "{}", ".yarnrc.yml": 'npmScopes:\n  a:\n    npmAuthToken: "hunter2"'}),
        ("npm", {"package.json": "{}", ".npmrc": "//a.invalid/:_authToken=hunter2"}),
        ("cargo", {"Cargo.toml": 'dependencies.a.git = "https://me:hunter2@a.invalid/a"'}),
    ],
)  # fmt: skip
def test_the_fetching_step_gets_no_login_and_no_document(installer, files):
    assert "hunter2" not in repr(order_for(installer, files, script="tox").files)


@pytest.mark.parametrize(
    "start",
    ["http://me@a.invalid:pw", "http://me:p@w", "http://me:p,w", "http://me:p'w", "HTTP://me:pw", "socks5://me:pw"],
)  # fmt: skip
def test_a_login_is_taken_out_whole(start):
    order = order_for("npm", {"package.json": "{}", ".npmrc": f"proxy={start}@a.invalid/@b"})
    assert order.files[".npmrc"].decode() == f"proxy={start.partition('//')[0]}//a.invalid/@b"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be"])
def test_a_login_is_taken_out_of_a_file_that_powershell_wrote(encoding):
    files = {"tox.ini": "", "a/requirements.txt": "-i https://me:hunter2@a.invalid\nb"}
    order = order_for("pip", files, lambda text: text.encode(encoding), script="tox")
    assert order.files["a/requirements.txt"].decode(encoding) == "-i https://a.invalid\nb"


def test_a_tool_gets_the_lists_that_its_settings_may_name_and_a_patch_as_it_is():
    pins = "# Two words.\na >= 1 ; os_name == 'nt' \\\n  --hash=sha256:00\n-r b.txt\nc @ https://c"
    order = order_for("pip", {"tox.ini": "", "requirements/ci.txt": pins}, script="tox")
    assert order.files["requirements/ci.txt"].decode() == pins
    files = {"package.json": "{}", "patches/a.patch": "+get('https://me:pw@a.invalid')"}
    assert order_for("npm", files).files["patches/a.patch"].decode() == files["patches/a.patch"]
