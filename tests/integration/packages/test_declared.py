"""`packages: ["."]`, against a registry that has a newer version than each project's lock."""

import hashlib
import json
import random
import re
import subprocess
import sys

import pytest

BACKEND = """
import zipfile
def build_editable(folder, *_, **__):
    with zipfile.ZipFile(f"{folder}/app-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("app.pth", "/workspace/src")
        wheel.writestr("app-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: app\\nVersion: 1\\nRequires-Dist: alpha")
        wheel.writestr("app-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr("app-1.dist-info/RECORD", "")
    return "app-1-py3-none-any.whl"
build_wheel = build_editable
"""
PYPROJECT = """
build-system = { requires = ["gamma"], build-backend = "backend", backend-path = ["."] }
project = { name = "app", version = "1", dependencies = ["alpha"] }
dependency-groups = { test = ["plugin"], docs = ["beta"] }
"""


def run(server, language, code, files, **more):
    return server.run(language, code, files=files, packages=["."], shell=True, **more)


def locked(server, language, command, files, lock):
    """The lock that the real tool writes now, as a developer would have committed it."""
    reply = run(server, language, f"{{ {command}; }} >&2 && cat {lock}", files)
    assert reply.status == "ok", reply
    return {**files, lock: reply.stdout}


def test_pip_and_uv_keep_to_the_lock_and_its_hashes(start, index):
    index.wheel("app", "1")
    index.wheel("plugin", requires=["app"])
    files = {"pyproject.toml": PYPROJECT, "backend.py": BACKEND, "src/app.py": "version = 'own'"}
    files["check.py"] = "import alpha, app, plugin; print(alpha.version, app.version)"
    server = start("[limits]\noutput = '1MiB'")
    files = locked(server, "python", "uv lock", files, "uv.lock")
    assert "127.0.0.1" not in files["uv.lock"]
    index.wheel("alpha", "2.0")
    for code in "uv run --locked --group test check.py", "pip install -qe . && python check.py":
        reply = run(server, "python", code, files)
        assert (reply.stdout, reply.files, reply.warnings) == ("1.0 own\n", [], []), reply
    program = "import alpha; alpha.version"
    assert server.run("python", program, files=files, packages=["."]).value == "'1.0'"
    assert server.run("python", program, files=files, packages=[".", "alpha==2.0"]).value == "'2.0'"
    files["uv.lock"] = re.sub("sha256:....", "sha256:0000", files["uv.lock"])
    assert "expected hash" in run(server, "python", "true", files).text


def test_a_lock_wins_over_a_requirements_file_and_leaves_its_other_pins(start, index):
    manifest = '[project]\nname = "a"\nversion = "1"\ndependencies = ["alpha"]'
    server = start()
    files = locked(server, "python", "uv lock", {"pyproject.toml": manifest}, "uv.lock")
    digest = hashlib.sha256(index.pages["/beta-1.0-py3-none-any.whl"]).hexdigest()
    files["requirements.txt"] = f"Alpha==0.1 --hash=sha256:00\nbeta == 1.0 --hash=sha256:{digest}"
    code = "import alpha, beta; print(alpha.version, beta.version)"
    assert server.run("python", code, files=files, packages=["."]).stdout == "1.0 1.0\n"


@pytest.mark.slow
def test_a_lock_may_name_the_operators_mirror_or_another(start, index, tmp_path):
    (tmp_path / "pyproject.toml").write_text(
        own
        := '[project]\nname = "a"\nversion = "1"\nrequires-python = ">=3"\ndependencies = ["alpha"]'
    )
    lock = [sys.executable, "-m", "uv", "lock", "-q", f"--default-index={index.url}/simple"]
    subprocess.run(lock, cwd=tmp_path, check=True)
    files, server = {"pyproject.toml": own, "uv.lock": (tmp_path / "uv.lock").read_text()}, start()
    reply = run(server, "python", "uv run --locked python -c 'import alpha'", files)
    assert (reply.status, reply.files, reply.warnings) == ("ok", [], []), reply

    manifest = {"dependencies": {"alpha": "1"}}
    for mirror, code in (index.url, "npm ci"), ("https://a.invalid/npm", "true"):
        entry = {"version": "1.0.0", "resolved": f"{mirror}/alpha/-/alpha-1.0.0.tgz"}
        lock = {"lockfileVersion": 3, "packages": {"": manifest, "node_modules/alpha": entry}}
        files = {"package.json": json.dumps(manifest), "package-lock.json": json.dumps(lock)}
        reply = run(server, "node", f"{code} && ls node_modules/alpha", files)
        assert (reply.status, reply.files) == ("ok", []), reply


def test_a_dependency_on_a_repository_is_named_and_the_rest_is_fetched(start):
    files = {
        "requirements.txt": "alpha\ncloned @ git+https://example.invalid/a",
        "package.json": json.dumps({"dependencies": {"alpha": "1", "cloned": "github:a/b"}}),
    }
    server = start()
    for language, code in ("python", "import alpha"), ("node", "require('alpha')"):
        reply = server.run(language, code, files=files, packages=["."])
        assert reply.status == "ok"
        assert reply.warnings == ["Declared, but not fetched: cloned (not from the registry)."]


def test_a_name_on_another_registry_does_not_get_this_ones_package(start, index):
    server, code = start(), "import alpha"
    files = {"requirements.txt": "--index-url https://me:hunter2@a.invalid/simple\nalpha"}
    reply = server.run("python", code, files=files, packages=["."])
    assert "No module named 'alpha'" in reply.stderr
    assert "not fetched: alpha (on https://a.invalid/simple" in reply.warnings[0]
    scoped = {
        "package.json": json.dumps({"dependencies": {"@own/alpha": "1"}}),
        ".npmrc": "@own:registry=https://a.invalid/",
    }
    assert "a.invalid" in server.run("node", "1", files=scoped, packages=["."]).text
    assert not [each for each in index.requests if "alpha" in str(each)]

    assert server.run("python", code, files=files, packages=[".", "alpha"]).status == "ok"
    files = {"requirements.txt": f"-i {index.url}/simple/\nalpha"}
    reply = server.run("python", code, files=files, packages=["."])
    assert (reply.status, reply.warnings) == ("ok", []), reply


@pytest.mark.online
@pytest.mark.slow
def test_setup_py_says_what_it_needs_with_no_registry_and_a_tag_gives_the_version(
    start, index, put, tmp_path
):
    index.borrow("setuptools")
    setup = """import os, setuptools, subprocess
os.system("pip download -q --retries=0 --dest=/tmp hunter2")
version = subprocess.check_output("git describe --tags || echo 0", shell=True, text=True)
setuptools.setup(name="app", version=version, py_modules=[], install_requires=open("needs").read())
"""
    put({"root/setup.py": setup, "root/needs": "alpha"})
    git = "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm hunter2"
    more = "git tag v2.5.0 && git remote add origin https://hunter2.invalid"
    subprocess.run(f"{git} && {more}", shell=True, cwd=tmp_path / "root", check=True)
    server = start(f'[files]\nproject_roots = ["{tmp_path}/root"]')
    code = "pip install -q . && pip list | grep -E '^a(pp|lpha) ' | xargs; git log --format=%s; git remote; git status --short -uno"
    reply = server.run("python", code, project=".", packages=["."], shell=True)
    assert (reply.stdout, reply.diff) == ("alpha 1.0 app 2.5.0\nThe project\n", ""), reply
    assert not any("hunter2" in path for path in index.requests)


@pytest.mark.parametrize(
    ("files", "code"),
    [
        (
            {
                "pyproject.toml": '[tool.poetry]\npackage-mode = false\ndependencies = { python = "^3.9", six = "^0.1 || ~1.15" }'
            },
            "poetry install -q && poetry run python -c 'import six; print(six.__version__)'",
        ),
        (
            {
                "tox.ini": "[testenv]\nskip_install = true\ndeps = six==1.15.0\ncommands = python -c 'import six; print(six.__version__)'"
            },
            "tox -qq",
        ),
        (
            {
                "pyproject.toml": '[project]\nrequires-python = ">=3.11"\ndependencies = ["six==1.15.0"]\n[tool.pdm]\ndistribution = false'
            },
            "pdm install -q >&2 && pdm run python -c 'import six; print(six.__version__)'",
        ),
    ],
    ids=["poetry", "tox", "pdm"],
)
@pytest.mark.online
@pytest.mark.slow
def test_a_tool_that_the_image_lacks_comes_with_the_set(serve, files, code):
    server = serve("[limits]\nwait = 45")
    reply = server.finish(run(server, "python", code, files))
    assert (reply.stdout.split()[:1], reply.warnings) == (["1.15.0"], []), reply


def test_a_folders_manifest_and_the_later_of_a_sessions_packages_win(start, index):
    index.wheel("alpha", "2.0")
    server, files = start(), {"backend/requirements.txt": "alpha<2"}

    def version(**more):
        code = "python -c 'import alpha; print(alpha.version)'"
        return server.run("bash", code, session="s", **more).stdout.strip()

    assert version(packages=["alpha==2.0"], files=files) == "2.0"
    assert (version(packages=["./backend"]), version()) == ("1.0", "1.0")
    assert (version(packages=["alpha==2.0"]), version()) == ("2.0", "2.0")


def test_a_session_gets_what_is_declared_now(start, put, tmp_path):
    put({"root/requirements.txt": "alpha"})
    server = start(f"allow = ['alpha', 'beta']\n[files]\nproject_roots = ['{tmp_path}/root']")
    reply = server.run("python", "import alpha", project=".", session="s")
    assert '{"packages": ["."]}' in reply.hint
    assert server.run("python", "import alpha", packages=["."], session="s").status == "ok"
    server.run("python", "print('\\nbeta', file=open('requirements.txt', 'a'))", session="s")
    assert server.run("python", "import beta", session="s").status == "ok"
    put({"root/requirements.txt": "gamma"})
    reply = server.run("python", "import alpha", session="s")
    assert (reply.status, "does not allow the package 'gamma'" in reply.text) == ("ok", True)


MANAGERS = {
    "npm": ("", "npm install", "npm ci", "package-lock.json"),
    "pnpm": ("pnpm@10.12.1", "pnpm install", "pnpm install --frozen-lockfile", "pnpm-lock.yaml"),
    "yarn-1": ("yarn@1.22.22", "yarn", "yarn --frozen-lockfile", "yarn.lock"),
    "yarn-4": ("yarn@4.4.1", "yarn", "yarn --immutable", "yarn.lock"),
}


@pytest.mark.parametrize("manager", MANAGERS)
@pytest.mark.online
def test_nodes_managers_keep_to_the_lock_and_its_hashes(start, index, manager):
    package, install, strictly, lock = MANAGERS[manager]
    tool, server = install.split()[0], start()
    if package:
        index.borrow(package.replace("yarn@4", "@yarnpkg/cli-dist@4"))
    index.npm("built", scripts={"postinstall": "echo exports.name = 42 >lib.js"})
    own = "1.0.0" if manager in ("npm", "yarn-1") else "workspace:*"
    manifest = {
        "private": True,
        "workspaces": ["parts/*"],
        "scripts": {"test": "node test.js", "postinstall": "echo own >/tmp/own"},
        "devDependencies": {"@own/a": own, "built": "1"},
    } | ({"packageManager": package} if package else {})
    wanted = "catalog:" if manager == "pnpm" else "^1"
    files = {
        "package.json": json.dumps(manifest),
        "parts/a/package.json": json.dumps(
            {"name": "@own/a", "version": "1.0.0", "dependencies": {"alpha": wanted}}
        ),
        "parts/a/index.js": "module.exports = require('alpha/package.json').version",
        "test.js": "console.log('found', require('@own/a'), require('built').name)",
    }
    if manager == "pnpm":
        files["pnpm-workspace.yaml"] = (
            "packages: [parts/*]\ncatalog: { alpha: ^1 }\nonlyBuiltDependencies: [built]"
        )
    files = locked(server, "node", install, files, lock)
    assert "127.0.0.1" not in files[lock]
    index.npm("alpha", "1.1.0")
    for code in f"{tool} test && ! ls /tmp/own", f"{strictly} && {tool} test && {tool} --version":
        reply = run(server, "node", code, files)
        assert (reply.status, reply.warnings) == ("ok", []), reply
        assert all(each["path"].endswith("package.json") for each in reply.files)  # Yarn indents.
        assert "found 1.0.0 42" in reply.stdout
    assert package.partition("@")[2] in reply.stdout
    assert manager != "yarn-1" or "Already up-to-date" in reply.stdout
    files[lock] = re.sub(r"(sha512-|10c0/)....", r"\g<1>0000", files[lock])
    assert "expected hash" in run(server, "node", "true", files).text


def test_npm_applies_overrides_minds_a_stale_lock_and_has_writable_folders(start, index):
    index.npm("user", dependencies={"beta": "2"})
    manifest = {"dependencies": {"user": "1"}, "overrides": {"beta": "1.0.0"}}
    server = start()
    files = locked(
        server, "node", "npm install", {"package.json": json.dumps(manifest)}, "package-lock.json"
    )
    assert run(server, "node", "echo >>node_modules/beta/lib.js", files).status == "ok"
    manifest["dependencies"]["alpha"] = "1"
    files["package.json"] = json.dumps(manifest)
    assert "are in sync" in run(server, "node", "npm ci", files).stderr


def test_a_node_session_gets_what_is_added_to_its_manifest(start):
    server, files = start(), {"package.json": json.dumps({"dependencies": {"alpha": "1"}})}
    assert (
        server.run("node", "require('beta')", files=files, packages=["."], session="s").status
        == "runtime_error"
    )
    files = {"package.json": json.dumps({"dependencies": {"alpha": "1", "beta": "1"}})}
    reply = server.run("node", "require('beta').seen = 42", files=files, session="s")
    assert reply.status == "ok", reply
    assert server.run("node", "console.log(require('beta').seen)", session="s").stdout == "42\n"


def test_a_new_set_replaces_the_old_ones_packages_and_none_of_the_sessions_files(start, index):
    index.npm("alpha", "2.0.0")
    server, code = (
        start(),
        "ls node_modules | xargs; node -p 'require(`alpha/package.json`).version'",
    )
    files = {"package.json": json.dumps({"dependencies": {"alpha": "1", "beta": "1"}})}
    run(server, "node", "mkdir node_modules/made && touch node_modules/made/a", files, session="s")
    files = {
        "package.json": json.dumps({"dependencies": {"alpha": "2"}}),
        "node_modules/given/a": "",
    }
    assert run(server, "node", code, files, session="s").stdout == "alpha given made\n2.0.0\n"


def test_an_import_leaves_a_projects_version_alone_and_a_named_one_reaches_its_members(
    start, index
):
    for name in "dayjs", "alpha":
        index.npm(name, "1.0.0")
        index.npm(name, "2.0.0")
    index.npm("user", dependencies={"dayjs": "1"})
    files = {
        "package.json": json.dumps({"workspaces": ["part"], "dependencies": {"user": "1"}}),
        "part/package.json": json.dumps({"name": "part", "dependencies": {"alpha": "1"}}),
        "part/index.js": "module.exports = require('alpha/package.json').version",
    }
    code = "console.log(require('dayjs/package.json').version, require('part'))"
    assert (
        start().run("node", code, files=files, packages=[".", "alpha@2"]).stdout == "1.0.0 2.0.0\n"
    )


@pytest.mark.online
@pytest.mark.parametrize("manager", ["pnpm", "yarn-1", "yarn-4"])
@pytest.mark.slow
def test_a_program_finds_a_members_packages_and_a_local_one(start, index, manager):
    package = MANAGERS[manager][0]
    index.borrow(package.replace("yarn@4", "@yarnpkg/cli-dist@4"))
    manifest = {"private": True, "workspaces": ["part"], "dependencies": {"lib": "file:./lib"}}
    files = {
        "package.json": json.dumps(manifest | {"packageManager": package}),
        "pnpm-workspace.yaml": "packages:\n  - part",
        "part/package.json": json.dumps(
            {"name": "part", "version": "1.0.0", "dependencies": {"alpha": "1"}}
        ),
        "lib/package.json": json.dumps({"name": "lib", "version": "1.0.0"}),
        "lib/index.js": "module.exports = 42",
    }
    code = "console.log(require('alpha').name, require('lib'))"
    reply = start().run("node", code, files=files, packages=["."])
    assert reply.stdout == "alpha 42\n", reply


def test_a_pin_of_one_of_the_images_packages_needs_the_operators_word(start):
    server = start("enabled = false")
    assert run(server, "python", "true", {"requirements.txt": "numpy"}).status == "ok"
    assert "switched off" in run(server, "python", "true", {"requirements.txt": "numpy==1"}).text


def test_a_tree_too_large_to_copy_is_linked(start, index):
    index.npm("huge", sources={"padding": random.Random(0).randbytes(2**23).hex()})
    files = {"package.json": json.dumps({"dependencies": {"huge": "1"}})}
    reply = run(
        start('[limits]\ndisk = "16MiB"'),
        "node",
        "mkdir node_modules/.cache && node -p 'require(`huge`).name'",
        files,
    )
    assert reply.stdout == "huge\n", reply


@pytest.mark.online
@pytest.mark.slow
def test_vitest_checks_types(serve):
    tools = {"vitest": "4.0.17", "typescript": "5.9.3"}
    options = {"module": "preserve", "skipLibCheck": True, "strict": True}
    files = {
        "package.json": json.dumps({"type": "module", "devDependencies": tools}),
        "tsconfig.json": json.dumps({"compilerOptions": options}),
        "a.test-d.ts": "import { test } from 'vitest'; test('a', () => { const n: number = 1 })",
    }
    server = serve("[limits]\nwait = 45")
    reply = server.finish(run(server, "typescript", "npx vitest run --typecheck", files))
    assert (reply.status, "1 passed" in reply.stdout) == ("ok", True), reply


def test_rust(start, index):
    checksum = index.crate("alpha", "1.0.0", yanked=True)
    index.crate("alpha", "1.1.0")
    source = "registry+https://github.com/rust-lang/crates.io-index"
    lock = (
        f'version = 3\n[[package]]\nname = "alpha"\nversion = "1.0.0"\nsource = "{source}"\n'
        f'checksum = "{checksum}"\n[[package]]\nname = "app"\nversion = "0.0.0"\ndependencies = ["alpha"]'
    )
    files = {
        "Cargo.toml": '[package]\nname = "app"\nedition = "2021"\n[dev-dependencies]\nalpha = "1"',
        "Cargo.lock": lock,
        "src/lib.rs": '#[test]\nfn locked() { assert_eq!(alpha::VERSION, "1.0.0") }',
    }
    server = start()
    reply = run(server, "rust", "cargo test --lib", files)
    assert "1 passed" in reply.stdout, reply
    assert re.findall(r"Compiling (\w+)", reply.stderr) == ["app"]
    assert {each["path"] for each in reply.files} <= {"Cargo.lock"}
    code = 'fn main() { print!("{}", alpha::VERSION) }'
    assert server.run("rust", code, files=files, packages=["."]).stdout == "1.0.0"
    files["Cargo.lock"] = lock.replace(checksum, "0" * 64)
    assert "expected hash" in run(server, "rust", "true", files).text


def test_go(start, index):
    index.go("alpha", "v1.0.0")
    index.go("alpha", "v1.1.0")
    files = {
        "go.mod": "module app\n\ngo 1.22\n\nrequire (\n\texample.com/alpha v1.0.0 // Why.\n)\n",
        "a_test.go": 'package app\n\nimport ("testing"; "example.com/alpha")\n\n'
        "func TestA(t *testing.T) { t.Log(alpha.Version) }",
    }
    server = start()
    assert "v1.0.0" in run(server, "go", "go mod download && go test -v ./...", files).stdout
    files["go.sum"] = f"example.com/alpha v1.0.0 h1:{'A' * 43}=\n"
    assert "expected hash" in run(server, "go", "true", files).text


def test_a_go_program_has_cgo_only_if_the_operator_turns_it_on(server, serve):
    code = 'package main\n\n// int answer() { return 42; }\nimport "C"\n\nfunc main() { print(C.answer()) }'
    assert server.run("go", code).status == "compile_error"
    assert serve('[languages.go]\nenv = ["CGO_ENABLED=1"]').run("go", code).stderr == "42"


def test_go_has_cgo_and_the_race_detector(server):
    files = {
        "go.mod": "module app\n\ngo 1.22\n",
        "a.go": 'package app\n\n// int answer() { return 42; }\nimport "C"\n\nvar N = int(C.answer())',
        "a_test.go": 'package app\n\nimport ("testing"; "time")\n\n'
        "func TestA(t *testing.T) { t.Log(N); go func() { N++ }(); time.Sleep(time.Millisecond); N++ }",
    }
    reply = run(server, "go", "go test -race -vet=off", files, timeout=120)
    assert ("DATA RACE" in reply.stdout, ": 42" in reply.stdout) == (True, True), reply


@pytest.mark.online
@pytest.mark.slow
def test_maven_has_its_plugins_and_its_test_provider(serve):
    junit = "<groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId><version>5.11.4</version>"
    files = {
        "pom.xml": "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId>"
        "<version>1</version><properties><maven.compiler.release>17</maven.compiler.release></properties>"
        f"<dependencies><dependency>{junit}</dependency></dependencies></project>",
        "src/test/java/ATest.java": "class ATest { @org.junit.jupiter.api.Test void a() {} }",
    }
    server = serve("[limits]\nwait = 45")
    reply = server.finish(run(server, "java", "mvn test", files))
    assert (reply.status, "Tests run: 1, Failures: 0" in reply.stdout) == ("ok", True), reply
    assert "Gradle does not run" in run(server, "java", "gradle test", {"build.gradle": ""}).hint


@pytest.mark.parametrize(
    ("files", "said"),
    [({}, "has no package.json"), ({"package.json": "{,}"}, "package.json cannot be read")],
)
def test_what_cannot_be_read_is_named(server, files, said):
    assert said in run(server, "node", "true", files).text
