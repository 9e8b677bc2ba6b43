import subprocess

import pytest

from onyx.backends.recipe import base_name
from onyx.util.scripts import read_script
from tests.support.containers import HOLD, held, spares
from tests.support.index import Index
from tests.support.server import eventually, onyx


def test_packages_are_fetched_once_shared_and_read_only(start, index):
    index.wheel("alpha", "2.0", requires=["beta"])
    servers = start(), start()
    code = "import alpha, beta; alpha.version"
    calls = [(each, each.begin("python", code, packages=["Alpha"])) for each in servers * 2]
    assert [server.reply(call).value for server, call in calls] == ["'2.0'"] * 4
    server, fetched = servers[0], len(index.requests)
    assert start().run("bash", "python3 -c 'import beta'", packages='["alpha"]').status == "ok"
    writing = server.run("python", "import alpha; open(alpha.__file__, 'w')", packages=["alpha"])
    assert "Read-only file system" in writing.stderr
    interfaces = server.run("bash", "ls /sys/class/net").stdout
    assert server.run("bash", "ls /sys/class/net", packages=["alpha"]).stdout == interfaces
    assert len(index.requests) == fetched
    assert (
        server.run("python", "import alpha; alpha.version", packages=["alpha == 1.*"]).value
        == "'1.0'"
    )
    assert "`packages`" in server.run("python", "import alpha").hint


def test_the_second_call_is_pooled(start, engine):
    server = start()
    first = server.begin("bash", HOLD, packages=["alpha"])
    with held(server, engine) as used:
        assert not first.done()
    assert server.reply(first).status == "ok"
    [spare] = spares(server, after=used)
    second = server.begin("bash", HOLD, packages=["alpha"])
    with held(server, engine) as used:
        assert used == spare
    assert server.reply(second).status == "ok"


@pytest.mark.parametrize("language", ["python", pytest.param("node", marks=pytest.mark.slow)])
def test_a_session_keeps_every_package_named(start, language):
    server = start()
    code = "import {}" if language == "python" else "console.assert(require('{}').name)"
    assert server.run(language, code.format("beta"), session="s").status == "runtime_error"
    for name in "alpha", "beta":
        assert server.run(language, code.format(name), session="s", packages=[name]).status == "ok"
    reply = server.run(language, code.format("alpha"), session="s")
    assert (reply.status, reply.session) == ("ok", "resumed")


@pytest.mark.slow
def test_another_version_in_a_session_is_warned_of(start):
    server = start()
    server.run("python", "import alpha", session="s", packages=["alpha"])
    reply = server.run("python", "1", session="s", packages=["alpha<2"])
    assert "keeps its old version" in reply.warnings[0]


@pytest.mark.slow
def test_a_workspaces_own_node_modules_does_not_hide_packages(start):
    server = start()
    server.run("node", "1", session="s", files={"node_modules/own.js": ""})
    code = "require('own'); console.log(require('alpha').name)"
    assert server.run("node", code, session="s", packages=["alpha"]).stdout == "alpha\n"


def test_a_slow_fetch_reports_progress_goes_on_and_never_sees_the_code(start, index, engine):
    server = start()
    index.open.clear()
    call = server.begin(
        "python", "import alpha  # hunter2", packages=["alpha"], files={"a": "hunter2"}
    )
    fetcher = engine.containers.get(server.running("only-binary", engine))
    assert (
        fetcher.exec_run(["grep", "-srD", "skip", "hunter2", "/workspace", "/onyx", "/tmp"]).output
        == b""
    )
    eventually(lambda: any("alpha" in message for message in server.progress))
    server.cancel(call)
    index.open.set()
    eventually(lambda: any(path.endswith(".whl") for path in index.requests))
    assert server.run("python", "import alpha", packages=["alpha"]).status == "ok"
    assert sum(path.endswith(".whl") for path in index.requests) == 1


@pytest.mark.slow
def test_the_cache_is_bounded_and_spares_what_is_in_use(start, index):
    index.wheel("huge", padding=5 * 2**20)
    server = start('cache = "2.5MiB"')
    server.run("python", "1", packages=["alpha"], session="holds")
    for name in "beta", "gamma", "beta":
        assert server.run("python", f"import {name}", packages=[name]).status == "ok"
        eventually(lambda: len(server.containers()) <= 2)
    assert [
        sum(f"{name}-1.0" in path for path in index.requests) for name in ("alpha", "beta")
    ] == [1, 2]
    assert server.run("python", "import alpha", session="holds").status == "ok"
    assert "do not fit" in server.run("python", "1", packages=["huge"]).text


def in_the_cache(volume, catalog, script, *words):
    """The command that runs a script where the keeper would."""
    mounts = f"-v{volume}:/var/tmp", f"-v{volume}-index:/tmp"
    image = base_name(catalog.find("bash").image)
    return ["docker", "run", "--rm", "-u1000", *mounts, image, "sh", "-c", script, *words]


def test_a_set_that_another_server_is_replacing_is_not_lent(start, volume, catalog):
    server = start()
    assert server.run("python", "import alpha", packages=["alpha"]).status == "ok"
    replace_slowly = r"""
        old=$(ls /tmp/index/sets) && cp -a /var/tmp/held/$old /var/tmp/held/${old}2
        touch /tmp/index/drafts/${old}2 && mkdir /tmp/slow
        printf '#!/bin/sh\necho removing; sleep 1; exec /bin/rm "$@"' >/tmp/slow/rm
        chmod +x /tmp/slow/rm && PATH=/tmp/slow:$PATH sh -c "$0" keeper.sh commit ${old}2 99999
    """
    script = read_script("onyx.packages", "keeper.sh")
    command = in_the_cache(volume, catalog, replace_slowly, script)
    with subprocess.Popen(command, stdout=subprocess.PIPE) as keeper:
        assert keeper.stdout.readline() == b"removing\n"
        reply = server.run("python", "import time; time.sleep(3); import alpha", packages=["alpha"])
        assert (keeper.wait(), reply.status) == (0, "ok")


@pytest.mark.parametrize("language", ["python", pytest.param("node", marks=pytest.mark.slow)])
def test_a_session_whose_set_was_removed_gets_it_again(start, volume, catalog, language):
    server, remove = start(), "rm -r /var/tmp/held/$(ls /tmp/index/sets)"
    assert server.run(language, "1", session="s", packages=["alpha"]).status == "ok"
    subprocess.run(in_the_cache(volume, catalog, remove), check=True)
    code = "import alpha" if language == "python" else "require('alpha')"
    assert server.run(language, code, session="s").status == "ok"


def test_a_name_with_no_version_follows_new_releases(start, index, volume, catalog):
    def a_day_later():
        """Dates the cache back, and gives a server that has not seen it yet."""
        script = 'for name in $(ls /tmp/index/sets); do touch -d "25 hours ago" /var/tmp/held/$name/lock; done'
        subprocess.run(in_the_cache(volume, catalog, script), check=True)
        return start()

    def version(server, spec="alpha"):
        return server.run("python", "import alpha; alpha.version", packages=[spec]).value

    assert (version(server := start()), version(server, "alpha<9")) == ("'1.0'", "'1.0'")
    index.wheel("alpha", "2.0")
    assert version(server) == "'1.0'"
    assert (version(server := a_day_later()), version(server, "alpha<9")) == ("'2.0'", "'1.0'")
    index.pages["/simple/alpha"] = lambda handler: handler.send_error(503)
    assert version(a_day_later()) == "'2.0'"


@pytest.mark.usefixtures("engine")
def test_listed_packages_are_there_from_onyx_pull(start, index):
    server = start('enabled = false\n[languages.python]\npackages = ["alpha"]')
    assert onyx("pull", "python", env=server.env).returncode == 0
    index.pages.clear()
    assert server.run("python", "import alpha").status == "ok"
    assert "has alpha" in server.tools[0]["description"]


def test_refusals_name_their_cause(start, index):
    server = start('allow = ["al*", "absent"]')
    assert "does not allow the package 'beta'" in server.run("python", "1", packages=["beta"]).text
    assert "c takes no `packages`" in server.run("c", "1", packages=["alpha"]).text
    assert index.requests == []
    for language in "python", "node":
        assert "absent: no such package" in server.run(language, "1", packages=["absent"]).text


def test_the_operators_proxy_is_used(start, index):
    server = start(f'proxy = "{index.url}"\npip_index = "http://me:hunter2@index.invalid/simple"')
    assert server.run("python", "import alpha", packages=["alpha"]).status == "ok"
    assert index.requests[0] == "http://index.invalid/simple/alpha/"
    assert "hunter2" not in server.run("python", "1", packages=["absent"]).text + server.log


@pytest.mark.slow
def test_the_operators_certificates_are_used(start, tmp_path):
    secure = Index(tmp_path / "ca.pem")
    secure.wheel("alpha")
    secure.npm("alpha")
    where = f'pip_index = "{secure.url}/simple"\nnpm_registry = "{secure.url}"\n'
    try:
        assert "cannot be reached" in start(where).run("python", "1", packages=["alpha"]).text
        trusting = start(f'{where}certificates = "{tmp_path}/ca.pem"')
        for language in "python", "node":
            assert trusting.run(language, "1", packages=["alpha"]).status == "ok"
    finally:
        secure.close()
