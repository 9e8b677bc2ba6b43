import threading
import time

import psutil
import pytest

from tests.support.containers import HOLD, held
from tests.support.server import eventually

ECHOES = {
    "python": "print(%d)",
    "node": "console.log(%d)",
    "bash": "echo %d",
    "c": '#include <stdio.h>\nint main() { puts("%d"); }',
    "cpp": '#include <cstdio>\nint main() { std::puts("%d"); }',
    "java": "class A { public static void main(String[] a) { System.out.println(%d); } }",
    "rust": 'fn main() { println!("%d"); }',
}


@pytest.mark.slow
def test_a_hundred_calls_at_once_each_get_their_own_answer(serve):
    server, languages = serve("[pool]\nsize = 0"), list(ECHOES) * 15
    calls = [server.begin(languages[n], ECHOES[languages[n]] % n, timeout=5) for n in range(100)]
    assert [server.reply(call).stdout for call in calls] == [f"{n}\n" for n in range(100)]
    assert any("in line" in message for message in server.progress)
    eventually(lambda: not server.containers())


def test_calls_run_side_by_side(serve, engine):
    server = serve("[engine]\nconcurrency = 3")
    programs = "sleep 777", "sleep 888", "sleep 999"
    calls = [server.begin("bash", program, timeout=100) for program in programs]
    assert len({server.running(program, engine) for program in programs}) == 3
    assert not any(call.done() for call in calls)


def test_waiting_is_free_and_a_full_line_refuses(serve, engine):
    server = serve("[engine]\nconcurrency = 1\nqueue = 2")
    first = server.begin("bash", HOLD)
    with held(server, engine):
        leaver, patient = (server.begin("bash", "echo in", timeout=2) for _ in "ab")
        eventually(lambda: any("number 2" in message for message in server.progress))
        assert "busy" in server.run("bash", "true").text
        server.cancel(leaver)
        time.sleep(2.5)  # Longer than their timeout.
    assert (server.reply(first).status, server.reply(patient).stdout) == ("ok", "in\n")


def test_a_flood_neither_grows_the_server_nor_disturbs_other_calls(serve, engine):
    server = serve('[limits]\nmax_output = "1TiB"')
    server.run("bash", "true")
    process, sizes, done = psutil.Process(server.process.pid), [], threading.Event()

    def sample():
        while not done.wait(0.02):
            sizes.append(process.memory_info().rss)

    before = process.memory_info().rss
    threading.Thread(target=sample, daemon=True).start()
    flood = server.begin("bash", "cat /dev/urandom >&2 & yes $'\\036'", timeout=6)
    server.running("urandom", engine)
    assert server.run("python", "6 * 7").value == "42"
    assert server.reply(flood).status == "timeout"
    done.set()
    assert max(sizes) - before < 30e6


@pytest.mark.parametrize("megabytes", [1, 30])
def test_large_input_arrives_whole(server, megabytes):
    reply = server.run("bash", "wc -c", stdin="123456789\n" * (megabytes * 10**5))
    assert int(reply.stdout) == megabytes * 10**6


def test_the_reply_stays_under_a_megabyte_whatever_the_limits(serve):
    reply = serve('[limits]\noutput = "2MiB"').run("bash", "head -c 3M /dev/zero | tee /dev/stderr")
    assert (reply.status, reply.truncated) == ("ok", True)
    assert "1 MB" in reply.warnings[0]


def test_a_compiler_that_loops_is_stopped(serve):
    code = "#![allow(long_running_const_eval)]\nconst N: u8 = loop {};\nfn main() { N; }"
    reply = serve("[limits]\ncompile_timeout = 1").run("rust", code)
    assert (reply.status, reply.summary) == (
        "timeout",
        "Compilation timed out after 1 s and was stopped.",
    )
