"""Onyx on Windows, with the engine behind a named pipe. `make test-windows` runs these."""

import _winapi
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.containers import gone, spares
from tests.support.server import ONYX, eventually, onyx

PIPE = r"\\.\pipe\onyx_test"


def test_paths_as_windows_users_type_them(serve, put, tmp_path):
    put({"My Projects/The App/src/a.txt": "one\r\n", "My Projects/The App/go": "#!/bin/sh\necho 1"})
    put({"My Projects/The App/.gitignore": "*.log\r\n", "My Projects/The App/src/x.log": ""})
    root = str(tmp_path / "My Projects")
    server = serve(f"[files]\nproject_roots = ['{root.upper()}']\noutput_dir = '{tmp_path}\\O ut'")
    for project in "the app", f"{root}\\The App\\", f"{root}/THE APP".lower():
        reply = server.run("bash", "./go; ls src; sed -i s/one/two/ src/a.txt", project=project)
        assert reply.stdout == "1\na.txt\n"
        assert "+++ b/src/a.txt" in reply.diff
        assert "+two\r\n" in reply.diff


def test_a_file_whose_name_windows_forbids_is_saved_in_its_folder(serve, tmp_path):
    names = ["12:30.log", "12?30.log", "nul.txt", "C:\\x", "..\\..\\up", "a", "A", "end.", "é世"]
    server = serve(flags=["--output-dir", tmp_path / "My Results"])
    reply = server.run("bash", 'for name; do printf %s "$name" >"$name"; done', args=names)
    saved = {file["path"]: Path(file["saved_to"]) for file in reply.files}
    assert {name: path.read_text("utf-8") for name, path in saved.items()} == {n: n for n in names}
    assert {path.parent.parent for path in saved.values()} == {tmp_path / "My Results"}


def test_onyx_run_passes_bytes_on_as_they_are(put, tmp_path):
    put({"My File.py": "\ufeffimport sys\r\nprint(repr(sys.stdin.read()), '世界')\r\nsys.exit(3)"})
    done = subprocess.run(
        [*ONYX, "run", tmp_path / "My File.py"], input=b"a\n", capture_output=True
    )
    assert (done.returncode, done.stdout.decode()) == (3, "'a\\n' 世界\n")


def test_the_doctor_passes():
    doctor = onyx("doctor", "python")
    assert doctor.returncode == 0, doctor.stdout


def test_a_missing_pipe_is_an_engine_that_is_not_running(serve):
    reply = serve(env={"DOCKER_HOST": "npipe:////./pipe/absent"}).run("python", "1")
    assert reply.text.startswith("Docker is not running (tried npipe:////./pipe/absent). Start it")
    assert reply.text.endswith("Your code did not run.")


class Relay:
    """A second pipe to the engine, which the test can take away."""

    env = {"DOCKER_HOST": "npipe:////./pipe/onyx_test"}

    def start(self):
        command = [sys._base_executable, os.environ["PIPE_RELAY"], os.environ["PIPE_PORT"], PIPE]
        self._process = subprocess.Popen(command)

        def listens():
            with suppress(OSError):
                return _winapi.WaitNamedPipe(PIPE, 100) or True

        eventually(listens)

    def stop(self):
        self._process.kill()
        self._process.wait()


@pytest.fixture
def relay():
    relay = Relay()
    relay.start()
    yield relay
    relay.stop()


def test_a_pipe_that_breaks_mid_run_is_an_unknown_outcome(serve, relay, engine):
    server = serve(env=relay.env)
    call = server.begin("bash", "sleep 77")
    container = server.running("sleep 77", engine)
    relay.stop()
    assert "outcome is unknown" in server.reply(call, within=30).text
    assert "Docker is not running" in server.run("bash", "true").text
    eventually(lambda: gone(engine, container))
    relay.start()
    assert server.run("bash", "echo back").stdout == "back\n"


def test_the_first_call_after_an_engines_restart_works(serve, relay):
    server = serve(env=relay.env)
    assert server.run("bash", "true").status == "ok"
    spares(server)
    relay.stop()
    relay.start()
    assert server.run("bash", "echo back").stdout == "back\n"


def test_a_cancelled_call_is_stopped(server, engine):
    call = server.begin("bash", "sleep 77")
    container = server.running("sleep 77", engine)
    server.cancel(call)
    eventually(lambda: gone(engine, container), 10)
    assert server.run("python", "6 * 7").value == "42"


@pytest.mark.parametrize("ending", ["end of input", "killed"])
def test_no_container_outlives_the_server(serve, engine, ending):
    server = serve('[pool]\nwarm = ["python"]')
    spares(server)
    server.begin("bash", "sleep 77", timeout=100)
    server.running("sleep 77", engine)
    if ending == "killed":
        server.process.kill()
    else:
        server.process.stdin.close()
        assert server.process.wait(15) == 0
    eventually(lambda: not server.containers(), 15)
    assert "Traceback" not in server.log
