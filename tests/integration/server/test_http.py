import asyncio
import hashlib
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import httpx2
import mcp
import pytest
import requests
from cryptography.hazmat.primitives.asymmetric import rsa
from fastmcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client

from tests.support.compose import MEMBERS, TOKEN
from tests.support.containers import HOLD, held, watch
from tests.support.issuer import Issuer
from tests.support.server import eventually, onyx
from tests.support.web import ONE, TWO, bearer, post, reply_of


def test_it_never_serves_without_authentication_unless_told_to(start):
    blank = {"ONYX_TOKEN": " ", "ONYX_TOKENS": ""}
    done = onyx("serve", "--http", "127.0.0.1:0", env=blank, timeout=30)
    assert done.returncode == 1
    assert "--no-auth" in done.stderr
    assert start(flags=["--no-auth"]).status({}) == 200


@pytest.mark.parametrize(
    ("tokens", "cause"),
    [
        ("s3cret", "ONYX_TOKENS: Expected '='"),
        ("a = s3cret", "ONYX_TOKENS: Invalid value"),
        ('a.b = "s3cret"', 'ONYX_TOKENS: a: write each line as "name" = "secret"'),
        ('a = "s3cret\udce9"', "ONYX_TOKENS is not UTF-8"),
        ('filed = "s3cret"', "ONYX_TOKENS: filed is given twice"),
        ('a = "s3cret"\nb = "s3cret"', "ONYX_TOKENS: two callers have the same secret"),
    ],
)
def test_wrong_tokens_are_refused_and_not_shown(tokens, cause, put, tmp_path):
    put({"tokens.toml": 'filed = "1"', "images.toml": f'http.tokens = "{tmp_path}/tokens.toml"'})
    env = {"ONYX_TOKENS": tokens, "ONYX_CONFIG_DIR": str(tmp_path)}
    done = onyx("serve", "--http", "127.0.0.1:0", env=env, timeout=30)
    assert done.returncode == 1
    assert cause in done.stderr
    assert "s3cret" not in done.stderr


def test_tokens_from_a_file_saved_on_windows_join_the_others(start):
    server = start(env={"ONYX_TOKENS": '\ufeff"é.b@c" = "3"\r\nfour = "4"\r'})
    server.file("PUT", "a", "3", data=b"a")
    found = [server.file("GET", "a", token).status_code for token in ("3", "4", ONE, "5")]
    assert found == [200, 404, 404, 401]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_a_real_client_on_each_protocol_and_its_run_ends_when_it_drops(start, engine, mode):
    server = start(env={"ONYX_TOKEN": "shared"})

    async def talk():
        async with Client(f"{server.url}/mcp", auth="shared", mode=mode) as client:
            reply = await client.call_tool("run_code", {"language": "py", "code": "6 * 7"})
            assert reply.structured_content["value"] == "42"
            endless = {"language": "bash", "code": "sleep 77", "timeout": 100}
            call = client.call_tool("run_code", endless)
            task = asyncio.create_task(call)
            container = await asyncio.to_thread(server.running, "sleep 77", engine)
            ends = watch(engine, container)
            task.cancel()
            return ends

    ends = asyncio.run(talk())
    assert ends()


def test_credentials_hosts_origins_and_sizes(start):
    server = start('hosts = ["onyx.test"]\norigins = ["https://app.test"]')
    for wrong in {}, bearer(""), bearer(ONE[:-1]), bearer("é"), {"Authorization": ONE}:
        assert server.status(wrong) == 401
    assert server.status({"Authorization": f"bearer {ONE}", "Host": "onyx.test"}) == 200
    assert server.status({**bearer(ONE), "Origin": "https://app.test"}) == 200
    assert server.status({**bearer(ONE), "Host": "other.test"}) == 421
    assert server.status({**bearer(ONE), "Origin": "https://other.test"}) == 403
    assert server.run(ONE, "bash", "wc -c", stdin="é" * 2**23).stdout == f"{2**24}\n"
    assert (
        post(
            start('[limits]\ninput = "1k"\ncode = "1k"').url, bearer(ONE), stdin="x" * 3_000_000
        ).status_code
        == 413
    )


@pytest.mark.parametrize(
    ("config", "header"),
    [
        ('auth_type = "Basic"', {"Authorization": f"Basic {ONE}"}),
        ('auth_header = "X-Auth"\nauth_type = "ApiKey"', {"X-Auth": f"ApiKey {ONE}"}),
        ('auth_header = "X-Api-Key"', {"X-Api-Key": ONE}),
    ],
    ids=range(3),
)
def test_the_header_and_its_type_are_settings(start, config, header):
    server = start(config)
    assert (server.status(header), server.status(bearer(ONE))) == (200, 401)


@pytest.fixture
def issuer():
    with closing(Issuer()) as issuer:
        yield issuer


def trusting(issuer, more=""):
    return f'[http.jwt]\njwks_url = "{issuer.url}/keys"\nissuer = "{issuer.url}"\naudience = "onyx"\n{more}'  # noqa: E501


def test_login_tokens(start, issuer):
    server, token, other = (
        start(trusting(issuer)),
        issuer.token,
        rsa.generate_private_key(65537, 2048),
    )
    assert server.run(token()).value == "42"
    wrong = [token(other), token(None, "none"), token("k" * 32, "HS256"), "a.b.c"]
    wrong += [token(exp=None), token(exp=1), token(iss="them"), token(aud="x"), token(sub=None)]
    assert [server.status(bearer(each)) for each in wrong] == [401] * len(wrong)
    assert '"caller": "jwt:member"' in server.log
    assert "eyJ" not in server.log


def test_the_official_client_finds_the_login_by_itself(start, issuer):
    url = start(trusting(issuer, 'scopes = ["run"]')).url + "/mcp"

    async def browse(address):
        threading.Thread(target=requests.get, args=[address], daemon=True).start()

    async def talk():
        async with (
            httpx2.AsyncClient(auth=BrowserAuth("tests", open_url=browse), timeout=60) as http,
            mcp.Client(streamable_http_client(url, http_client=http)) as client,
        ):
            return await client.call_tool("run_code", {"language": "python", "code": "6 * 7"})

    assert asyncio.run(talk()).structured_content["value"] == "42"
    assert [(login["resource"], login["scope"]) for login in issuer.logins] == [(url, "run")]


def test_the_metadata_names_the_endpoint_as_clients_know_it(start, issuer):
    path, gateway = "/.well-known/oauth-protected-resource", {"X-Forwarded-Proto": "https"}
    server = start(trusting(issuer))
    assert (
        server.get(path, Host="onyx.test", **gateway).json()["resource"] == "https://onyx.test/mcp"
    )
    proxied = server.get(path, **gateway, **{"X-Forwarded-Host": "front.test"})
    assert proxied.json()["resource"] == "https://front.test/mcp"
    server = start(trusting(issuer, 'resource = "https://tools.test/onyx"'))
    challenge = post(server.url, {}).headers["WWW-Authenticate"]
    assert challenge == f'Bearer resource_metadata="https://tools.test{path}/onyx"'
    assert start().get(path).status_code == 401


def test_callers_are_apart_audited_and_counted(start, tmp_path):
    flags = ["--project-root", tmp_path, "--output-dir", tmp_path / "out"]
    server = start("[sessions]\nmost = 1", env={"ONYX_TOKEN": "shared"}, flags=flags)
    server.run(ONE, "python", "n = 1", session="s")
    assert server.run(TWO, "python", "'n' in dir()", session="s").value == "False"
    assert server.run(ONE, "python", "n", session="s").value == "1"
    assert "switched off" in server.run(ONE, project=".").text
    leak = server.run(ONE, "bash", "env | tee kept")
    assert leak.files[0]["saved_to"] is None
    assert all(secret not in server.log + leak.stdout for secret in (ONE, TWO, "shared"))

    audit = [line for line in map(json.loads, server.log.splitlines()) if line["event"] == "run"]
    assert [line["caller"] for line in audit] == [
        "token:one",
        "token:two",
        "token:one",
        "token:one",
    ]
    assert audit[0]["code_sha256"] == hashlib.sha256(b"n = 1").hexdigest()
    assert {"language", "status", "cpu_ms", "peak_memory_bytes"} < audit[0].keys()
    assert 'onyx_runs_total{language="python",status="ok"} 3.0' in server.get("/metrics").text
    assert start("host_files = true", flags=flags).run(ONE, "bash", "echo >a").files[0]["saved_to"]


def test_a_kept_session_is_its_callers(start, tmp_path):
    env = {"ONYX_STATE_DIR": str(tmp_path / "state")}
    first = start(env=env)
    first.run(ONE, "bash", "echo 42 >a", session="s")
    first.close()
    second = start(env=env)
    assert second.run(TWO, "bash", "ls", session="s").stdout == "main.sh\n"
    assert second.run(ONE, "bash", "cat a", session="s").stdout == "42\n"


def test_one_callers_flood_does_not_starve_another(start, engine):
    server = start("running = 1\nwaiting = 3\n[engine]\nconcurrency = 1")
    server.begin(ONE, "bash", HOLD)
    with held(server, engine):
        flood = [server.begin(ONE, "bash", "date +%s%N") for _ in range(5)]
        eventually(lambda: sum(call.done() for call in flood) == 2)
        other = server.begin(TWO, "bash", "date +%s%N")
        eventually(lambda: "onyx_waiting 4.0" in server.get("/metrics").text)
    replies = [call.result() for call in flood]
    assert sum("busy" in reply.text for reply in replies) == 2
    assert int(other.result().stdout) < min(int(each.stdout) for each in replies if not each.error)


def test_a_job_outlives_its_connection_and_belongs_to_its_caller(start, engine):
    server = start(flags=["--wait", 1])
    job = server.run(ONE, "bash", f"{HOLD}; echo whole").job
    with held(server, engine):
        assert "no such job" in server.run(TWO, job=job, stop=True).text
        post(server.url, bearer(ONE), job=job, stream=True).close()
        eventually(lambda: "onyx_jobs 1.0" in server.get("/metrics").text)
    assert eventually(lambda: server.run(ONE, job=job).stdout) == "whole\n"


@pytest.mark.slow
def test_twelve_large_calls_at_once_stay_under_600_mb(start):
    server, stdin = start(), "x" * 30_000_000

    def call(_):
        response = post(server.url, bearer(ONE), "bash", "wc -c", stdin=stdin)
        return call(_) if response.status_code == 503 else reply_of(response).stdout

    with ThreadPoolExecutor(12) as callers:
        assert list(callers.map(call, range(12))) == ["30000000\n"] * 12
    peak = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{server.pid}/status").read_text())
    assert int(peak[1]) * 1024 < 600e6


@pytest.mark.slow
def test_a_large_call_is_told_to_retry_while_small_ones_are_served(start, engine):
    server, large = start('in_flight = "1MiB"', flags=["--wait", 4]), "x" * 2**20

    def status(**arguments):
        return post(server.url, bearer(TWO), **arguments).status_code

    server.run(ONE, "bash", HOLD, stdin=large, session="s")
    with held(server, engine):
        assert status(stdin=large) == 200  # That job's input is in its sandbox.
        server.run(ONE, "bash", "true", stdin=large, session="s")  # This one's is not.
        busy = post(server.url, bearer(TWO), stdin=large)
        assert (busy.status_code, busy.headers["Retry-After"]) == (503, "5")
        assert (status(stdin=large, chunked=True), status(chunked=True)) == (503, 200)
    eventually(lambda: status(stdin=large, chunked=True) == 200)


@pytest.mark.slow
def test_an_upload_that_stalls_gives_its_room_back(start):
    server = start('in_flight = "1MiB"', flags=["--wait", 4])
    with closing(HTTPConnection(server.url.removeprefix("http://"))) as stalled:
        stalled.request("POST", "/mcp", b"{", {**bearer(ONE), "Content-Length": str(2**20)})
        for wanted in 503, 200:
            eventually(
                lambda s=wanted: post(server.url, bearer(TWO), stdin="x" * 2**20).status_code == s,
                60,
            )


def test_a_body_past_the_limit_is_refused_before_it_is_sent(start):
    connection = HTTPConnection(start().url.removeprefix("http://"), timeout=20)
    connection.request("POST", "/mcp", headers={**bearer(ONE), "Content-Length": str(2**30)})
    assert connection.getresponse().status == 413
    connection.close()


def test_sigterm_drains(start, engine):
    server = start()
    call = server.begin(ONE, "bash", f"{HOLD}; echo whole")
    with held(server, engine):
        server.process.terminate()
        eventually(lambda: server.get("/readyz").status_code == 503)
        assert server.status(bearer(TWO)) == 503
    assert call.result().stdout == "whole\n"
    assert server.process.wait(10) == 0
    eventually(lambda: not server.containers(), 5)


def test_readiness_follows_the_engine(start, proxy):
    server = start(env=proxy.env)
    assert (
        server.get("/healthz", Host="pod.test").status_code,
        server.get("/readyz").status_code,
    ) == (200, 503)
    proxy.start()
    assert server.get("/readyz").status_code == 200
    proxy.stop()
    assert server.get("/readyz").status_code == 503


def test_the_compose_file_serves(docker_services):
    url = f"http://127.0.0.1:{docker_services.port_for('onyx', 8000)}"

    def ready():
        try:
            return requests.get(f"{url}/readyz", timeout=5).ok
        except requests.ConnectionError:
            return False

    eventually(ready, 60)
    assert post(url, {}).status_code == 401
    assert reply_of(post(url, bearer(TOKEN))).value == "42"
    assert "<script" in requests.get(f"{url}/files", timeout=20).text
    stored = requests.put(f"{url}/files/a.txt", b"kept", headers=bearer(TOKEN), timeout=20)
    assert requests.get(stored.json()["url"], timeout=20).content == b"kept"
    for other in MEMBERS:
        seen = requests.get(f"{url}/files/a.txt", headers=bearer(other), timeout=20)
        assert seen.status_code == 404
