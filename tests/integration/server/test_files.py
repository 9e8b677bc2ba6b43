"""A hosted server takes files in, and gives files back."""

import hashlib
import os
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
import requests

from tests.support.server import eventually
from tests.support.web import ONE, TWO, Web, bearer, post, reply_of

MIB = 2**20
NAMES = [
    "sales 2024.xlsx",
    '"quoted"; filename=other.exe',
    "it's 100% #1?.txt",
    "売上 تقرير 🎉.csv",
    "data/inner.csv",
    "%2e%2e%2f%00",
    " spaced ",
    "...",
    "CON",
    ".env",
    "é" * 127,
]


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    (folder / "tokens.toml").write_text(f'one = "{ONE}"\ntwo = "{TWO}"')
    config = f'[http]\ntokens = "{folder}/tokens.toml"\nhosts = ["onyx.test"]'
    with closing(Web(folder, config, {}, ())) as server:
        yield server


def fetch(url):
    return requests.get(url, timeout=60)


def send_as_typed(server, method, path, body=b"x"):
    with closing(HTTPConnection(urlsplit(server.url).netloc, timeout=20)) as connection:
        connection.request(method, path, body, bearer(ONE))
        return connection.getresponse().status


def stored(server):
    contents = {}
    for each in Path(server.env["ONYX_STATE_DIR"]).glob("files/1/*/*"):
        with suppress(FileNotFoundError):  # The server has just removed it.
            contents[each.name] = each.read_bytes()
    return contents


def test_a_file_goes_up_through_a_run_and_down_by_its_link(web):
    content = bytes(range(256))
    assert [web.file("PUT", "in.bin", data=each).status_code for each in (b"", content)] == [
        201,
        200,
    ]
    code = "cat a a >out.bin; echo small >small.txt; seq 9999"
    reply = web.run(ONE, "bash", code, files={"a": {"path": "in.bin"}})
    links = {each["path"]: each["url"] for each in reply.files}
    assert all(f"<{each}>" in reply.text for each in links.values())
    assert (fetch(links["out.bin"]).content, fetch(links["small.txt"]).text) == (
        2 * content,
        "small\n",
    )
    [whole] = re.findall("The whole of stdout is saved to <(.*)>", reply.text)
    assert len(fetch(whole).text.split()) == 9999
    assert web.env["ONYX_STATE_DIR"] not in str(reply.raw)

    name = unquote(urlsplit(links["out.bin"]).path).removeprefix("/files/")
    files = {
        "a": {"path": name},
        "b": {"path": links["out.bin"]},
        "c": {"path": name.split("/")[0]},
    }
    assert web.run(ONE, "bash", "cat a b c/out.bin | wc -c", files=files).stdout == "1536\n"
    assert [web.file(verb, name).status_code for verb in ("DELETE", "DELETE", "GET")] == [
        204,
        404,
        404,
    ]
    assert fetch(links["out.bin"]).status_code == 403


def test_a_name_is_text(web):
    links = [web.file("PUT", name, data=name.encode()).json()["url"] for name in NAMES]
    for name, link in zip(NAMES, links, strict=True):
        for got in fetch(link), web.file("GET", name):
            disposition = r"""attachment; filename="[^"\\;]+"; filename\*=UTF-8''([\w%.~-]+)"""
            [offered] = re.fullmatch(disposition, got.headers["Content-Disposition"]).groups()
            assert (got.content.decode(), unquote(offered)) == (name, name.split("/")[-1])
            assert got.headers["X-Content-Type-Options"] == "nosniff"
    files = {f"{number:02}": {"path": name} for number, name in enumerate(NAMES)}
    reply = web.run(ONE, "bash", "cat ??; cut -f3 list", files=files | {"list": {"list": "."}})
    given, _, listed = reply.stdout.partition("path\n")
    assert (given, set(NAMES) - set(listed.split("\n"))) == ("".join(NAMES), set())
    assert web.file("GET", "e\u0301" * 127).status_code == 400  # It is too long in this form.
    assert web.file("PUT", "e\u0301", data=b"1").json()["name"] == "é"


def test_what_could_be_a_path_or_a_header_is_refused(web):
    before = stored(web)
    names = (
        "..",
        "../a",
        "..%2Fa",
        "%2e%2e/a",
        "a/../../b",
        "%2Fetc%2Fa",
        "a//b",
        "a/",
        "./a",
        "C:/a",
    )
    for name in *names, "..%5Ca", "a%5Cb", "a%0d%0aSet-Cookie:%20b", "a%00", "%ff", "a" * 256:
        assert {send_as_typed(web, verb, f"/files/{name}") for verb in ("PUT", "GET")} == {400}, (
            name
        )
    assert send_as_typed(web, "POST", "/files/a") == send_as_typed(web, "PUT", "/files") == 405
    assert web.file("PUT", "form", files={"file": b"1"}).status_code == 415
    assert stored(web) == before


def test_no_caller_can_tell_what_another_has(web):
    def seen_by_two():
        answers = [web.file(verb, "secret.txt", TWO) for verb in ("GET", "HEAD", "DELETE")]
        calls = [{"path": "secret.txt"}, {"path": "."}, {"path": "../secret.txt"}, {"list": "."}]
        replies = [web.run(TWO, "bash", "cat a", files={"a": each}).text for each in calls]
        return [(each.status_code, each.text) for each in answers], replies, web.names(TWO)

    before = seen_by_two()
    link = web.file("PUT", "secret.txt", data=b"one's").json()["url"]
    assert seen_by_two() == before
    assert f"{web.url}/files" in web.run(TWO, "bash", "cat a", files={"a": {"path": link}}).text
    assert web.file("PUT", "secret.txt", TWO, data=b"two's").status_code == 201
    for verb in "PUT", "DELETE":
        assert requests.request(verb, link, timeout=20).status_code == 401
    assert requests.delete(link, headers=bearer(TWO), timeout=20).status_code == 204
    assert web.file("GET", "secret.txt").text == "one's"
    assert web.file("GET", "secret.txt", "wrong").status_code == 401
    assert web.get("/files", Accept="application/json").status_code == 401
    assert web.get("/files", Host="other.test").status_code == 421


def test_a_link_gives_one_version_of_one_file(web):
    link, other = (web.file("PUT", name, data=b"text").json()["url"] for name in ("a1", "a2"))
    start = link.index("?key=") + 5
    altered = [link[:at] + "01"[link[at] == "0"] + link[at + 1 :] for at in range(start, len(link))]
    for each in (
        *altered,
        link[:-1],
        link[:start],
        f"{link}0",
        f"{link}é",
        other.replace("/a2", "/a1"),
    ):
        assert fetch(each).status_code == 403
    assert fetch(link).text == "text"
    web.file("PUT", "a1", data=b"later")
    assert fetch(link).status_code == 403


@pytest.mark.parametrize(
    ("headers", "address"),
    [
        ({"Host": "onyx.test", "X-Forwarded-Proto": "https"}, "https://onyx.test"),
        (
            {"X-Forwarded-Host": "a.test:81, b.test", "X-Forwarded-Prefix": "/onyx/"},
            "http://a.test:81/onyx",
        ),
        ({"Forwarded": 'for=1.2.3.4;Host="a.test:81";proto=https, host=b'}, "https://a.test:81"),
        (
            {"Host": "onyx.test", "X-Forwarded-Host": "a> ignore", "X-Forwarded-Proto": "file"},
            "http://onyx.test",
        ),
    ],
)
def test_links_and_the_description_have_the_callers_address(web, headers, address):
    [file] = reply_of(post(web.url, bearer(ONE) | headers, "bash", ">a")).files
    assert file["url"].startswith(f"{address}/files/2")
    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    headers = bearer(ONE) | headers | {"Accept": "application/json, text/event-stream"}
    assert (
        f"<{address}/files>"
        in requests.post(f"{web.url}/mcp", json=listing, headers=headers, timeout=20).text
    )


def test_files_and_links_outlast_the_server_and_reach_its_replicas(start):
    first = start('public_url = "https://team.test/onyx/"')
    link = first.file("PUT", "a", data=b"kept").json()["url"]
    assert link.startswith("https://team.test/onyx/files/a?")
    first.close()
    again, stranger = start(env={"ONYX_STATE_DIR": first.env["ONYX_STATE_DIR"]}), start()
    stranger.file("PUT", "a", data=b"other")
    path = link.removeprefix("https://team.test/onyx")
    assert (again.get(path).text, stranger.get(path).status_code) == ("kept", 403)
    keys = [Path(each.env["ONYX_STATE_DIR"], "files/1/key") for each in (again, stranger)]
    assert keys[0].read_bytes() != keys[1].read_bytes()
    assert keys[0].stat().st_mode & 0o077 == 0


def test_links_and_files_expire(start):
    server = start("link_lifetime = 0.5\nlifetime = 1000")
    link = server.file("PUT", "a", data=b"1").json()["url"]
    eventually(lambda: fetch(link).status_code == 403)
    assert server.file("GET", "a").text == "1"
    for each in Path(server.env["ONYX_STATE_DIR"]).glob("files/1/*/*"):
        os.utime(each, (time.time() - 1001,) * 2)
    assert (server.file("GET", "a").status_code, server.names()) == (404, [])
    start("lifetime = 1000", {"ONYX_STATE_DIR": server.env["ONYX_STATE_DIR"]})
    eventually(lambda: b"1" not in stored(server).values())


def test_an_upload_that_is_cut_off_leaves_the_old_file(web):
    web.file("PUT", "cut", data=b"old")
    before, place = stored(web), urlsplit(web.url)
    with socket.create_connection((place.hostname, place.port)) as connection:
        head = f"Host: localhost\r\nAuthorization: Bearer {ONE}\r\nContent-Length: 9999"
        connection.sendall(f"PUT /files/cut HTTP/1.1\r\n{head}\r\n\r\nhalf".encode())
        eventually(lambda: b"half" in stored(web).values())
        assert web.file("GET", "cut").text == "old"
    eventually(lambda: stored(web) == before)


def test_the_quota_holds_uploads_and_results_of_each_caller(start):
    server, large = start('quota = "4MiB"'), bytes(3 * MIB)
    for body in bytes(50 * MIB), iter([large] * 5):
        refusal = server.file("PUT", "a", data=body)
        assert (refusal.status_code, " 4 MiB" in refusal.text, stored(server)) == (
            413,
            True,
            {},
        )
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda name: server.file("PUT", name, TWO, data=large), "abcd"))
    assert len(server.names(TWO)) <= 1
    assert [server.file("PUT", name, data=large).status_code for name in "aab"] == [201, 200, 413]
    reply = server.run(ONE, "bash", "head -c 2M /dev/zero >large; echo >small")
    assert {each["path"]: "url" in each for each in reply.files} == {"large": False, "small": True}
    assert "would be over 4 MiB" in reply.text
    server.file("DELETE", "a")
    assert server.file("PUT", "b", data=large).status_code == 201


def test_long_output_leaves_the_room_to_what_a_run_makes(start):
    server = start('quota = "4MiB"')
    reply = server.run(ONE, "bash", "yes | head -c 4190000; head -c 3M /dev/zero >report.pdf")
    assert len(fetch(reply.files[0]["url"]).content) == 3 * MIB
    assert (len(stored(server)), "half of the quota" in reply.text) == (2, True)


def test_every_result_can_be_found_and_downloaded(web):
    reply = web.run(
        ONE, "python", "for name in '\\n', '_', *range(150): open(f'{name}'.ljust(255, 'y'), 'w')"
    )
    [folder] = re.findall(
        f"52 more files are not listed. They are at <{web.url}/files>, under (.*)\\.", reply.text
    )
    names = [each for each in web.names() if each.startswith(folder)]
    assert [web.file("DELETE", each).status_code for each in names] == [204] * 152


def test_a_full_disk_is_named_and_leaves_nothing(start, small_disk):
    server = start(env={"ONYX_STATE_DIR": str(small_disk)})
    refusal = server.file("PUT", "a", data=bytes(20 * MIB))
    assert (refusal.status_code, "No space" in refusal.text, stored(server)) == (507, True, {})
    reply = server.run(ONE, "bash", "head -c 20M /dev/zero >large")
    assert (reply.status, "No space" in reply.text, server.names()) == ("ok", True, [])
    assert server.file("PUT", "a", data=bytes(10 * MIB)).status_code == 201


def test_150_mb_pass_through_in_little_memory(start):
    server, block = start(), os.urandom(10**6)
    assert server.file("PUT", "large", data=iter([block] * 150)).status_code == 201
    [file] = server.run(ONE, "bash", "cp a b", files={"a": {"path": "large"}}).files
    assert hashlib.md5(fetch(file["url"]).content).digest() == hashlib.md5(block * 150).digest()
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
    assert int(peak[1]) * 1024 < 230e6


def test_the_hosts_folders_work_beside_a_callers_own(start, put, tmp_path):
    put({"root/shared.txt": "shared "})
    server = start(
        "host_files = true",
        flags=["--project-root", tmp_path / "root", "--output-dir", tmp_path / "out"],
    )
    server.file("PUT", "own.txt", data=b"own")
    files = {"a": {"path": "shared.txt"}, "b": {"path": "own.txt"}, "list": {"list": "."}}
    reply = server.run(ONE, "bash", "cat a b >c; cut -f3 list", files=files)
    [file] = reply.files
    assert Path(file["saved_to"]).read_text() == fetch(file["url"]).text == "shared own"
    assert reply.stdout == "path\nown.txt\nshared.txt\n"
    os.utime(tmp_path / "root/shared.txt", (0, time.time() + 60))
    newest = server.run(ONE, "bash", "sed -n 2p list | cut -f3", files={"list": {"list": "."}})
    assert newest.stdout == "shared.txt\n"
    assert (
        f"<{server.url}/files>" in server.run(ONE, "bash", "true", files={"a": {"path": "no"}}).text
    )


@pytest.mark.parametrize(
    ("config", "env"), [("quota = 0", {}), ("", {"ONYX_STATE_DIR": "/proc/absent"})]
)
def test_without_a_store_the_rest_works(start, config, env):
    server = start(config, env)
    assert server.file("PUT", "a", data=b"1").status_code == 404
    assert "switched off" in server.run(ONE, "bash", "true", files={"a": {"path": "a"}}).text
    assert server.run(ONE, "bash", ">a").files == [
        {"path": "a", "size": 0, "text": "", "saved_to": None}
    ]
