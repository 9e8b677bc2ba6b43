"""A session's workspace outlasts its sandbox and its server."""

import json
import os
import re
import shutil
import time

import pytest

from onyx import Onyx
from tests.support.released import SESSIONS_1
from tests.support.server import eventually, onyx
from tests.support.trees import apply, tree

NO_POOL = "[pool]\nsize = 0\n"
NO_ENGINE = {"DOCKER_HOST": "unix:///nonexistent"}  # The doctor then stops after the store.


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def start(serve, state, tmp_path):
    """Starts a server on the test's store."""

    def start(sessions="", folder=state, root=tmp_path / "code"):
        root.mkdir(exist_ok=True)
        config, flags = f"{NO_POOL}[sessions]\n{sessions}", ["--project-root", root]
        return serve(config, env={"ONYX_STATE_DIR": str(folder)}, flags=flags)

    return start


def kill(server):
    server.process.kill()
    server.process.wait()


def sessions(state):
    return sorted(state.glob("sessions/1/*-*"))


def contents(state):
    return sorted(path.read_bytes() for path in state.glob("sessions/1/*/files/*"))


def test_files_outlast_a_killed_server_and_the_call_says_what_is_back(start, state):
    made = r"mkdir -m 700 d; echo 1 >$'d/\xff'; ln -s ../../.. up; echo 2 >a; chmod 750 a; N=1"
    look = "find . ! -name main.sh -mindepth 1 -printf '%p %m %l\\n' | sort; stat -c %y a; cat d/*"
    first = start()
    first.run("bash", f"{made}; echo 3 >gone; sleep 99 &", session="s")
    before = first.run("bash", f"rm gone; {look}", session="s").stdout
    assert contents(state) == [b"1\n", b"2\n"]
    assert os.name == "nt" or not any(path.stat().st_mode & 0o077 for path in state.rglob("*"))
    kill(first)
    second = start()
    reply = second.run("bash", f"{look}; echo -n $N", session="s")
    assert (reply.stdout, reply.session, reply.files) == (before, "new", [])
    [warning] = reply.warnings
    assert "variables and processes are gone" in warning
    assert re.search(r"as they were at 20\d\d-.*: a, d/, up \(4 bytes in all\)", warning)
    reply = second.run("bash", "true", session="s")
    assert (reply.session, reply.warnings) == ("resumed", [])


def test_a_save_writes_only_what_has_changed(start, state):
    def stamps():
        return {p: p.stat().st_ino for p in state.rglob("*") if p.is_file() and p.name != "lock"}

    server = start()
    server.run("bash", "echo 1 >a; echo 2 >b", session="s")
    before = stamps()
    server.run("bash", "cat a b", session="s")
    server.run("node", "1", session="s")
    assert stamps().keys() == before.keys()
    server.run("bash", "echo 3 >b", session="s")
    assert [path.read_text() for path in stamps().keys() - before.keys()] == ["3\n"]


def test_a_server_that_is_killed_while_it_saves_leaves_the_earlier_files(start, state):
    first = start()
    first.run("bash", "echo 1 >a", session="s")
    call = first.begin("bash", "echo 2 >a; head -c 300M /dev/zero >large", session="s")
    eventually(lambda: len(list(state.glob("sessions/1/*/files/*"))) == 3 or call.done())
    kill(first)
    found = start().run("bash", "cat a; ls", session="s").stdout
    assert found in ("1\na\nmain.sh\n", "2\na\nlarge\nmain.sh\n")
    assert len(list(state.glob("sessions/1/*/files/*"))) == found.count("\n") - 2


def test_two_servers_never_share_a_session(start):
    first, second = start("idle = 0.1"), start()
    first.run("bash", "echo first >a", session="s")
    eventually(lambda: not first.containers())
    reply = second.run("bash", "ls; echo second >a", session="s")
    assert (reply.stdout, "Another running Onyx server" in reply.text) == ("main.sh\n", True)
    reply = first.run("bash", "cat a", session="s")
    assert (reply.stdout, reply.session) == ("first\n", "new")
    assert "idle for 0.1 s. Its files are back" in reply.warnings[0]


def test_a_projects_edits_come_back_and_meet_the_hosts(start, state, put, tmp_path):
    lines, app = "".join(f"{n}\n" for n in range(20)), tmp_path / "code/app"
    files = {"a": lines, "applied": lines, "gone": "x", "same": "untouched", ".env": "KEY=withheld"}
    put({f"code/app/{name}": text for name, text in files.items()})
    first = start()
    apply(first.run("bash", "sed -i 5s/$/x/ applied", project="app", session="s").diff, app)
    shutil.move(app / "applied", tmp_path / "applied")
    (app / "applied").write_text(lines)
    first.run(
        "bash", "sed -i 5s/$/y/ applied; sed -i 1s/$/ours/ a; rm gone; echo >new", session="s"
    )
    assert not any(b"withheld" in each or b"untouched" in each for each in tree(state).values())
    kill(first)

    shutil.move(tmp_path / "applied", app / "applied")
    put({"code/app/a": f"{lines}theirs\n", "code/app/added": "z"})
    refused = start(root=tmp_path / "elsewhere")
    assert "out of reach" in refused.run("bash", "cat a", session="s").text
    kill(refused)
    reply = start().run(
        "node", "ls; head -1 a; tail -1 a; sed -n 5p applied", shell=True, session="s"
    )
    assert reply.stdout.split() == [
        "a",
        "added",
        "applied",
        "new",
        "same",
        "0ours",
        "theirs",
        "4xy",
    ]
    assert len(reply.warnings) == 1
    assert f"its edits to {app}" in reply.warnings[0]
    apply(reply.diff, app)
    assert sorted(tree(app)) == [".env", "a", "added", "applied", "new", "same"]


def test_packages_come_back(volume, index, serve, state):
    env = {"ONYX_STATE_DIR": str(state), "PIP_INDEX_URL": f"{index.url}/simple"}
    first = serve(config := f'{NO_POOL}[packages]\nvolume = "{volume}"', env=env)
    first.run("python", "1", packages=["alpha"], session="s")
    kill(first)
    reply = serve(config, env=env).run("bash", "python -c 'import alpha'", session="s")
    assert reply.status == "ok"
    assert "the packages [alpha]" in reply.warnings[0]


def test_a_full_disk_is_named_and_costs_only_what_does_not_fit(start, small_disk):
    server = start("idle = 2", small_disk)
    server.run("bash", "echo 1 >moved", session="s")
    reply = server.run("bash", "mv moved big; truncate -s 20M big; echo 2 >small", session="s")
    unkept = "These changes will not outlast the sandbox (the host's disk is full): big, moved."
    assert (reply.status, reply.warnings[0]) == ("ok", unkept)
    assert server.run("c", "wc -c <big", shell=True, session="s").stdout == f"{20 * 2**20}\n"
    eventually(lambda: not server.containers())
    reply = server.run("bash", "cat moved small", session="s")
    assert reply.stdout == "1\n2\n"
    assert reply.warnings[0].endswith("had not been kept: big, moved.")


def test_a_store_that_cannot_be_written_is_named(start, tmp_path):
    (blocked := tmp_path / "file").touch()
    reply = start(folder=blocked).run("bash", "echo 1 >a; echo 42", session="s")
    assert reply.stdout == "42\n"
    assert re.fullmatch(r"These changes will not outlast the sandbox \(.+\): a\.", *reply.warnings)
    found = onyx("doctor", env={"ONYX_STATE_DIR": str(blocked)} | NO_ENGINE)
    assert "cannot be written" in found.stdout


def test_damage_is_named_and_the_rest_comes_back(start, state):
    server = start("most = 1")
    server.run("bash", "echo 1 >a; echo 2 >b; echo 3 >c", session="s")
    [session] = sessions(state)
    server.run("bash", "true", session="other")
    by_content = {path.read_text(): path for path in session.glob("files/*")}
    by_content["1\n"].write_text("9\n")
    by_content["2\n"].unlink()
    reply = server.run("bash", "cat ?", session="s")
    assert reply.stdout == "3\n"
    assert reply.warnings[0].endswith("Not back, since the kept copy is damaged: a, b.")

    server.run("bash", "true", session="other")
    (session / "manifest.json").write_text('{"own": 5}')
    reply = server.run("bash", "ls; echo 4 >d", session="s")
    assert reply.stdout == "main.sh\n"
    assert "None of its files is back" in reply.warnings[0]

    shutil.rmtree(state, ignore_errors=True)  # Windows holds on to the server's lock.
    assert server.run("bash", "true", session="s").warnings == []
    assert contents(state) == [b"4\n"]


def test_the_oldest_make_room_and_the_expired_are_pruned(start, state):
    server = start('most = 1\nstore = "5MiB"')
    for name in "abc":
        server.run("bash", f"yes {name} | head -c 2M >file", session=name)
    assert [each[:1] for each in contents(state)] == [b"b", b"c"]
    assert "files and variables were lost" in server.run("bash", "true", session="a").warnings[0]
    reply = server.run("bash", "truncate -s 6M huge", session="a")
    assert "over 5 MiB" in reply.warnings[0]
    assert [each[:1] for each in contents(state)] == [b"b", b"c"]
    kill(server)

    env, long_ago = {"ONYX_STATE_DIR": str(state)}, time.time() - 8 * 24 * 3600
    for session in sessions(state)[:1]:
        os.utime(session / "manifest.json", (long_ago, long_ago))
    start()
    eventually(lambda: len(sessions(state)) == 2)
    assert "2 kept in" in onyx("doctor", "bash", env=env | NO_ENGINE).stdout
    assert "Removed" in onyx("prune", "--sessions", env=env).stdout
    assert sessions(state) == []


def test_with_keep_at_0_nothing_is_on_disk_and_files_still_follow(start, state):
    server = start("keep = 0\nmost = 1")
    server.run("bash", "echo 1 >a", session="s")
    assert server.run("c", "cat a", shell=True, session="s").stdout == "1\n"
    server.run("bash", "true", session="other")
    assert "files and variables were lost" in server.run("bash", "true", session="s").warnings[0]
    assert not state.exists()


def test_a_librarys_sessions_end_with_it(state, monkeypatch, put, tmp_path):
    monkeypatch.setenv("ONYX_STATE_DIR", str(state))
    put({"library/images.toml": f"{NO_POOL}[sessions]\nmost = 1"})
    with Onyx(tmp_path / "library") as first, Onyx(tmp_path / "library") as second:
        first.run("bash", "echo 1 >a", session="s")
        first.run("bash", "true", session="other")
        assert second.run("bash", "ls", session="s").stdout == "main.sh\n"
        assert first.run("bash", "cat a", session="s").stdout == "1\n"
    assert sessions(state) == []


def test_the_first_layout_opens_whole(volume, index, serve, state, put, tmp_path):
    shutil.copytree(SESSIONS_1, state / "sessions/1", copy_function=shutil.copyfile)
    [manifest], shop = state.glob("sessions/1/*/manifest.json"), tmp_path / "shop"
    manifest.write_text(manifest.read_text().replace('"/code/shop"', json.dumps(str(shop))))
    put({"shop/prices": "1\n2\n3\n4\nhost\n", "shop/old": "old\n", "shop/same": "same\n"})
    env = {"ONYX_STATE_DIR": str(state), "PIP_INDEX_URL": f"{index.url}/simple"}
    config = f'{NO_POOL}[packages]\nvolume = "{volume}"'
    server = serve(config, env=env, flags=["--project-root", tmp_path])
    look = """
        ls; cat prices latest; stat -c '%a %Y' notes; stat -c %a empty
        python -c 'import alpha, sys; print(sys.version[:4])'
    """
    assert server.run("bash", look, session="sample").stdout.split() == [
        *("empty", "latest", "notes", "prices", "same"),
        *("session", "2", "3", "4", "host", "kept"),
        *("600", "1700000000", "700", "3.11"),
    ]
