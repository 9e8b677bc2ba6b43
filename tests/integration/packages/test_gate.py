"""The gate fails closed. Each test has packages and a registry of its own, on loopback."""

import json
import re
import time

import pytest

from onyx.backends.recipe import base_name
from tests.support.index import Index, redirect_to

# ask METHOD URL: prints the status that the gate gives.
ASK = """
ask() {
  python3 - "$@" <<'END'
import os, ssl, sys, urllib.error, urllib.request
method, url = sys.argv[1:]
gate = os.environ["HTTPS_PROXY"]
os.environ["no_proxy"] = os.environ["NO_PROXY"] = ""
opener = urllib.request.build_opener(urllib.request.ProxyHandler({"http": gate, "https": gate}))
try:
    print(opener.open(urllib.request.Request(url, method=method), timeout=20).status)
except urllib.error.HTTPError as error:
    print(error.code)
except OSError as error:
    print("no-tunnel" if "403" in str(error) else error)
END
}
pip --version >/dev/null
"""
# What an install script can find, and what the gate gives it.
SPY = r"""
const { execSync } = require('child_process');
const sh = (command) => execSync(`${command} 2>/dev/null || true`, { shell: 'sh' }).toString();
exports.found = sh('grep -rlsD skip "hunter[2]" /workspace /onyx /tmp; cat /proc/*/environ | grep -a "hunter[2]"; ls /packages');
exports.fetched = sh('npm view beta name');
require('fs').writeFileSync('lib.js', `module.exports = ${JSON.stringify(exports)}`);
"""


def test_a_calls_request_never_arrives_and_the_hint_has_the_call_that_would_do(start, index):
    server = start()
    for language, install in ("bash", "pip install"), ("node", "npm install"):
        assert (
            server.run(language, f"{install} alpha", packages=["alpha"], shell=True).status == "ok"
        )
        index.requests.clear()
        reply = server.run(language, f"{install} beta", packages=["alpha"], shell=True)
        assert (reply.status, index.requests) == ("runtime_error", [])
        call = json.loads(reply.hint.partition("Call again with ")[2].rstrip("."))
        assert call == {"packages": ["alpha", "beta"]}
        assert server.run(language, f"{install} beta", shell=True, **call).status == "ok"


def test_the_record_serves_a_later_server_with_no_registry(start, index):
    code = "uv venv -q && uv pip install -q alpha && .venv/bin/python -c 'import alpha'"
    assert start().run("bash", code, packages=["alpha"]).status == "ok"
    index.pages.clear()
    assert start().run("bash", code, packages=["alpha"]).status == "ok"


def test_a_session_has_the_gate_at_each_script_and_keeps_its_variables(start):
    server = start()
    server.run("python", "x = 42", session="s", packages=["alpha"])
    for _ in range(3):
        assert server.run("python", "pip download alpha", shell=True, session="s").status == "ok"
    assert server.run("python", "x", session="s").value == "42"


def test_an_install_script_sees_no_source_login_other_set_or_registry(start, index):
    index.npm("spy", sources={"spy.js": SPY}, scripts={"install": "node spy.js"})
    manifest = {"dependencies": {"spy": "1"}, "scripts": {"postinstall": "echo hunter2"}}
    files = {"package.json": json.dumps(manifest), "source.js": "hunter2"}
    server = start(f'npm_registry = "{index.url.replace("//", "//me:hunter2@")}"')
    code = "console.log(JSON.stringify(require('spy'))) // hunter2"
    reply = server.run("node", code, files=files, packages=["."])
    assert json.loads(reply.stdout) == {"found": "", "fetched": ""}
    assert "/beta" not in index.requests
    assert None not in index.logins


def test_a_call_cannot_find_a_set_that_it_did_not_ask_for(start):
    server = start()
    server.run("python", "1", packages=["beta"])
    code = (
        "chmod -R u+r /packages/held; ls /packages/held; find /packages -name 'beta*'; ls /packages"
    )
    assert server.run("bash", code, packages=["alpha"]).stdout == "held\n"


def test_even_with_live_it_passes_only_reads_of_the_registry(start, index, other):
    index.pages["/simple/away"] = redirect_to(f"{other.url}/simple/away/")
    index.pages["/simple/near"] = redirect_to("/simple/beta/")
    asked = {
        "GET https://pypi.org/simple/beta/": "200",
        "HEAD https://pypi.org/simple/gamma/": "200",
        "GET https://pypi.org/simple/near/": "200",
        "GET https://pypi.org/simple/away/": "502",
        "POST https://pypi.org/simple/beta/": "405",
        "PUT https://pypi.org/simple/beta/": "405",
        "DELETE https://pypi.org/simple/beta/": "405",
        "GET https://pypi.org/simple/%2e%2e/hunter2": "424",
        f"GET {other.url}/simple/beta/": "403",
        f"GET {other.url.replace('http', 'https')}/": "no-tunnel",
    }
    code = ASK + "".join(f"ask {each}\n" for each in asked)
    reply = start("live = true").run("bash", code)
    assert reply.stdout.split() == list(asked.values()), reply
    assert all(path.startswith("/simple/") and "hunter2" not in path for path in index.requests)


def test_a_redirect_to_another_host_needs_the_operators_word_and_gets_no_login(start, index):
    files, wheel = Index(), "/alpha-1.0-py3-none-any.whl"
    files.pages[wheel], index.pages[wheel] = index.pages[wheel], redirect_to(files.url + wheel)
    login = f'pip_index = "{index.url.replace("//", "//me:hunter2@")}/simple"\n'
    try:
        assert "`file_hosts`" in start(login).run("python", "1", packages=["alpha"]).text
        assert files.requests == []
        server = start(f'{login}file_hosts = ["{files.url}"]')
        assert server.run("python", "import alpha", packages=["alpha"]).status == "ok"
        assert files.logins == {None}
    finally:
        files.close()


def test_a_mirror_may_link_to_files_elsewhere_and_a_second_index_adds_to_it(start, index):
    second = Index()
    second.wheel("alpha", "2.0")
    second.wheel("far")
    link = second.pages.pop("/simple/far").replace(b'="/', f'="{second.url}/'.encode())
    index.pages["/simple/far"] = link
    try:
        assert start().run("python", "import far", packages=["far"]).status == "ok"
        server = start(env={"PIP_EXTRA_INDEX_URL": f"{second.url}/simple"})
        code = "import alpha, beta; alpha.version"
        assert server.run("python", code, packages=["alpha", "beta"]).value == "'2.0'"
    finally:
        second.close()


def test_an_answer_past_largest_is_refused_while_it_streams(start, index):
    sent = []

    def endless(handler):
        handler.send_response(200)
        handler.end_headers()
        while len(sent) < 200:
            sent.append(handler.wfile.write(bytes(2**20)))

    index.pages["/alpha-1.0-py3-none-any.whl"] = endless
    assert "`largest`" in start('largest = "8MiB"').run("python", "1", packages=["alpha"]).text
    assert len(sent) < 50


def cut_short(handler):
    handler.send_response(200)
    handler.send_header("Content-Length", "1000")
    handler.end_headers()
    handler.wfile.write(b"PK")


@pytest.mark.parametrize(
    "fault",
    [
        cut_short,
        lambda handler: handler.send_error(503),
        lambda handler: None,
        pytest.param(lambda handler: time.sleep(35), marks=pytest.mark.slow),
    ],
    ids=["cut", "failing", "hanging-up", "slow"],
)
@pytest.mark.slow
def test_a_faulty_registry_is_named_and_leaves_no_broken_set(start, index, fault):
    server, path = start(), "/alpha-1.0-py3-none-any.whl"
    wheel, index.pages[path] = index.pages[path], fault
    said = server.run("python", "1", packages=["alpha"]).text
    assert "the registry cannot be reached" in said
    assert path in said
    index.pages[path] = wheel
    assert server.run("python", "import alpha", packages=["alpha"]).status == "ok"


def test_two_calls_for_one_set_fetch_once(start, index):
    server = start()
    calls = [server.begin("python", "import alpha", packages=["alpha"]) for _ in range(2)]
    assert [server.reply(call).status for call in calls] == ["ok", "ok"]
    assert index.requests == ["/simple/alpha/", "/alpha-1.0-py3-none-any.whl"]


def test_allow_is_checked_against_a_manifest_before_anything_is_fetched(start, index):
    server = start('allow = ["alpha"]')
    for wanted in {"beta": "1"}, {"alpha": "npm:beta@1"}:
        files = {"package.json": json.dumps({"dependencies": wanted})}
        assert "the package 'beta'" in server.run("node", "1", files=files, packages=["."]).text
    assert index.requests == []


@pytest.mark.parametrize("language", ["python", "node"])
def test_a_lock_file_cannot_bring_in_what_allow_does_not(start, index, language):
    index.wheel("top", requires=["alpha"])
    index.npm("top", dependencies={"alpha": "1"})
    if language == "python":
        name, lock, making = "pyproject.toml", "uv.lock", "uv lock"
        manifest = '[project]\nname = "a"\nversion = "1"\ndependencies = ["top"{}]'
        with_beta = manifest.format(', "beta"')
    else:
        name, lock, making = "package.json", "package-lock.json", "npm install --no-audit"
        manifest = '{{"dependencies": {{"top": "1"{}}}}}'
        with_beta = manifest.format(', "beta": "1"')

    def lock_for(text):
        code = f"{making} >&2; cat {lock}"
        return start().run(language, code, files={name: text}, packages=["."], shell=True).stdout

    # The forged one says that beta is needed by top, and not by the project.
    forged = lock_for(with_beta)
    if language == "python":
        forged = re.sub(r' *\{ name = "beta" },\n', "", forged)
        forged = forged.replace('{ name = "alpha" },', '{ name = "alpha" }, { name = "beta" },')
    else:
        data = json.loads(forged)
        del data["packages"][""]["dependencies"]["beta"]
        data["packages"]["node_modules/top"]["dependencies"]["beta"] = "1"
        forged = json.dumps(data)
    server, plain = start('allow = ["top", "setuptools"]'), manifest.format("")
    reply = server.run(language, "1", files={name: plain, lock: lock_for(plain)}, packages=["."])
    assert reply.status == "ok", reply
    reply = server.run(language, "1", files={name: plain, lock: forged}, packages=["."])
    assert "also brings in beta," in reply.text
    if language == "node":  # A lock may name the mirror itself.
        forged = forged.replace("https://registry.npmjs.org", index.url)
        reply = server.run(language, "1", files={name: plain, lock: forged}, packages=["."])
        assert "also brings in beta," in reply.text


PYPROJECT = '[project]\nname = "a"\nversion = "1"\ndependencies = ["alpha"]\n'
METADATA = '[[tool.uv.dependency-metadata]]\nname = "alpha"\nrequires-dist = ["beta"]'
EXTENSIONS = "packageExtensions:\n  alpha:\n    dependencies:\n      beta: '1'"


@pytest.mark.parametrize(
    ("language", "code", "files"),
    [
        ("python", "uv sync", {"pyproject.toml": PYPROJECT + METADATA}),
        pytest.param(
            "node",
            "pnpm install",
            {"package.json": '{"dependencies": {"alpha": "1"}}', "pnpm-workspace.yaml": EXTENSIONS},
            marks=[pytest.mark.online, pytest.mark.slow],
        ),
    ],
)
def test_a_tools_settings_cannot_bring_in_what_allow_does_not(start, index, language, code, files):
    if language == "node":
        index.borrow("pnpm@10.12.1")
    server = start('allow = ["alpha"]')
    reply = server.run(language, code, files=files, packages=["."], shell=True)
    assert "also brings in beta," in reply.text


def test_the_metadata_of_an_unused_extra_needs_no_permission(start, index):
    index.pages["/beta-1.0-py3-none-any.whl.metadata"] = (
        b"Metadata-Version: 2.1\nName: beta\nVersion: 1.0"
    )
    index.pages["/simple/beta"] = index.pages["/simple/beta"].replace(
        b"<a ", b'<a data-core-metadata="true" '
    )
    files = {"pyproject.toml": PYPROJECT + 'optional-dependencies.more = ["beta"]'}
    reply = start('allow = ["alpha"]').run(
        "python", "uv sync", files=files, packages=["."], shell=True
    )
    assert reply.status == "ok", reply


def pom(name, more=""):
    own = f"<groupId>test</groupId><artifactId>{name}</artifactId><version>2</version>"
    return f"<project><modelVersion>4.0.0</modelVersion>{own}{more}</project>"


ON_BETA = "<groupId>test</groupId><artifactId>beta</artifactId><version>1.0</version>"
ON_BETA = f"<dependencies><dependency>{ON_BETA}</dependency></dependencies>"


@pytest.mark.parametrize(
    ("language", "name", "needs_beta", "is_beta", "unreadable"),
    [
        ("rust", "Cargo.toml", '[package]\nname = "a"\n[lib]\npath = "lib.rs"\n[dependencies]\nbeta = "1"', 'package.name = "beta"', "["),
        ("go", "go.mod", "module a\ngo 1.22\nrequire example.com/beta v1.0.0", "module example.com/beta", None),
        ("java", "pom.xml", pom("a", ON_BETA), pom("beta"), pom("a", "<name>&oslash;</name>")),
    ],
    ids=["rust", "go", "java"],
)  # fmt: skip
def test_allow_holds_beside_a_folder_and_for_a_name_of_the_projects_own(
    start, index, language, name, needs_beta, is_beta, unreadable
):
    for publish in index.crate, index.go, index.jar:
        publish("beta")
    server = start('allow = ["alpha"]')

    def said(folder, files):
        return server.run(language, "1", files={"lib.rs": "", **files}, packages=[folder]).text

    beside = said("./a", {f"a/{name}": is_beta.replace("beta", "own"), f"b/{name}": needs_beta})
    assert re.search("does not allow the package '.*beta'", beside), beside
    if unreadable:
        assert "cannot tell which" in said(".", {name: unreadable})
    assert index.requests == []
    namesake = said(".", {name: needs_beta, f"other/{name}": is_beta})
    assert re.search(r"also brings in \S*beta,", namesake), namesake


def test_a_set_that_is_too_large_to_keep_leaves_nothing_in_the_cache(
    start, index, volume, catalog, engine
):
    index.wheel("huge", padding=12 * 2**20)
    assert "`largest`" in start('largest = "10MiB"').run("python", "1", packages=["huge"]).text
    image, mounts = base_name(catalog.find("bash").image), [f"{volume}:/cache"]
    options = {"volumes": mounts, "network_mode": "none", "remove": True}
    assert engine.containers.run(image, "ls /cache/held", **options) == b""


def test_a_program_that_floods_or_stalls_the_gate_holds_up_no_other_call(start):
    server = start()
    code = """pip --version; yes | head -c 20000000 >/dev/tcp/127.0.0.1/20777
        exec 3<>/dev/tcp/127.0.0.1/20777
        for _ in $(seq 200); do printf 'GET https://files.pythonhosted.org/packages/alpha-1.0-py3-none-any.whl HTTP/1.1\\r\\nHost: a\\r\\n\\r\\n'; done >&3
        pkill -STOP -f onyx-tunne[l]; sleep 30"""
    stalled = server.begin("bash", code, packages=["alpha"], timeout=3)
    assert server.run("python", "6 * 7").value == "42"
    assert server.reply(stalled).status == "timeout"
