"""The limits on `cases`, and their other forms."""

import pytest

from onyx import Onyx
from tests.support.containers import HOLD, SIGNAL


@pytest.mark.slow
def test_a_thousand_talkative_cases_fit_in_a_reply(server):
    code = '#include <stdio.h>\nint main(void) { puts("' + "\\1é" * 3000 + '"); }'
    reply = server.run("c", code, cases=[{"expected": "a"}, {}] * 500)
    assert (len(reply.cases), reply.truncated) == (1000, True)
    assert reply.summary == "1000 of 1000 cases ran successfully; 0 of 500 with `expected` passed."
    assert "limit is 1,000" in server.run("c", code, cases=[{}] * 1001).text


@pytest.mark.slow
def test_all_together_get_the_longest_time(serve):
    server = serve("[limits]\nmax_timeout = 8")
    reply = server.run("bash", "sleep $1", cases=[{"args": [n]} for n in ("1.5", "20", "0")])
    assert [each["status"] for each in reply.cases] == ["ok", "not_run", "not_run"]
    assert (reply.status, "2 did not run" in reply.summary) == ("timeout", True)


@pytest.mark.parametrize("first", ["true", "exec tail /dev/zero"])
def test_a_lost_sandbox_is_not_blamed_on_the_program(serve, engine, first):
    server = serve('[limits]\nmemory = "128m"')
    code = f'if [ "$1" ]; then $1; else {HOLD}; fi'
    call = server.begin("bash", code, cases=[{"args": [first]}, {}, {}])
    engine.api.remove_container(server.running(SIGNAL, engine), force=True)
    reply = server.reply(call)
    assert reply.error
    assert "was lost during the run" in reply.text
    assert "after 1 of 3 cases" in reply.text


def test_a_compile_error_runs_none(server):
    reply = server.run("c", "no", cases=[{"expected": ""}])
    assert (reply.status, reply.cases[0]["status"]) == ("compile_error", "not_run")


def test_loose_forms_and_wrong_ones(server):
    reply = server.run(
        "c", "cat; echo $1", shell=True, stdin="4", cases='[{"args": [2], "expected": 42}]'
    )
    assert reply.summary == "1 of 1 cases passed."
    assert "cases" not in server.run("bash", "true", cases=[]).raw["structuredContent"]
    assert (
        "Case 2: there is no key 'input'"
        in server.run("bash", "cat", cases=[{}, {"input": ""}]).text
    )
    assert "cannot go with `session`" in server.run("bash", "cat", cases=[{}], session="s").text


@pytest.mark.parametrize("tolerance", [-1e-9, "close", True, "1e999", [1]])
def test_a_tolerance_is_a_number_from_zero_up(server, tolerance):
    reply = server.run("bash", "true", cases=[{"expected": "1", "tolerance": tolerance}])
    assert reply.error
    assert "Case 1: `tolerance` must be a number from 0 up" in reply.text


def test_a_tolerance_is_the_cases_own(server):
    tolerances = [{"tolerance": 1e-6}, {"tolerance": "1e-6"}, {"tolerance": 0}, {}]
    cases = [{"expected": "x = 0.33333333333"} | each for each in tolerances]
    reply = server.run("bash", "echo x = 0.3333333", cases=cases)
    assert [each["passed"] for each in reply.cases] == [True, True, False, False]


def test_the_limit_on_input_counts_bytes(serve):
    server = serve('[limits]\ninput = "1KiB"')
    assert "limit" in server.run("bash", "true", cases=[{"expected": "é" * 513}]).text
    assert server.run("bash", "true", cases=[{"expected": "é" * 512}]).status == "wrong_answer"


def test_through_the_library_and_the_expected_stays_outside():
    code = "grep -rs 'needle[0-9]' /workspace /tmp /onyx /proc/*/environ; wc -c"
    with Onyx() as onyx:
        result = onyx.run("bash", code, cases=[{"stdin": b"\0\xff", "expected": "needle1"}])
    assert [(each.stdout, each.passed) for each in result.cases] == [("2\n", False)]


def test_a_cases_write_through_mapped_memory_is_its_own(server):
    code = """
import mmap, sys
file = open("data", "r+b")
text = mmap.mmap(file.fileno(), 0)
for _ in sys.argv[1:]:
    text[0] += 1
print(text[:].decode())
"""
    cases = [{}, {"args": ["write"]}, {"args": ["write"]}, {}]
    reply = server.run("python", code, files={"data": "aaa"}, cases=cases)
    assert [each["stdout"] for each in reply.cases] == ["aaa\n", "baa\n", "baa\n", "aaa\n"]


def test_a_cases_children_finish_and_its_streams_are_its_own(server):
    code = """
import os, subprocess
print(os.get_blocking(1), flush=True)
child = subprocess.Popen(["sh", "-c", "read -r word; echo $word"], stdin=subprocess.PIPE)
child.stdin.write(b"late"), child.stdin.flush(), os.set_blocking(1, False)
"""
    assert server.run("python", code, cases=[{"expected": "True\nlate"}] * 3).cases[2]["passed"]
    script = "python3 -c 'import os; print(os.get_blocking(1)); os.set_blocking(1, False)'"
    assert server.run("bash", script, cases=[{"expected": "True"}] * 2).cases[1]["passed"]
