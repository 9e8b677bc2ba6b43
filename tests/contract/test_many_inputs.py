"""`cases`: one build, and a fresh run and a verdict for each input."""

# ruff: noqa: E501

import pytest

from tests.contract.programs import program

MOODS = """
import os, sys, time
mood = sys.argv[1]
print(sorted(os.listdir()), os.listdir("/tmp"), open("data").read(), len(os.listdir("/dev/shm")), hasattr(os, "seen"))
os.seen = True
if mood == "messy":
    os.system("echo >data; mkdir -p a/b; chmod 0 a; echo >/tmp/t; echo >/dev/shm/s; setsid sh -c 'sleep 0.3; echo late' &")
if mood == "crash": os.abort()
if mood == "slow": time.sleep(60)
if mood == "hog": kept = [b"x" * 10**8 for _ in range(100)]
if mood == "flood":
    while True: print("x" * 10**5)
if mood == "wait": time.sleep(0.5)
"""


@program("echo")
def test_every_language_takes_cases(server, language, code):
    cases = [{"stdin": "é\n" * count, "args": [str(count)]} for count in (1, 3000, 0)]
    cases = [each | {"expected": f"started{each['args'][0]}|{each['stdin']}"} for each in cases]
    reply = server.run(language, code, cases=[*cases, {"expected": "no"}])
    assert [each["passed"] for each in reply.cases] == [True, True, True, False], reply
    assert {each["stderr"] for each in reply.cases} == {"é\n"}
    assert (reply.status, reply.exit_code) == ("wrong_answer", 0)
    assert (reply.summary, reply.files) == ("3 of 4 cases passed.", [])
    assert "case 4: wrong output\nexpected:\nno\nstdout:\nstarted" in reply.text
    assert "case 1" not in reply.text


@pytest.mark.parametrize("language", ["python"])
def test_one_cases_accident_does_not_touch_the_next(server, language, mode):
    def run(accidents, timeout):
        clean = "['data', 'main.py'] [] 1 0 False"
        cases = [{"args": [m], "expected": clean} for each in accidents for m in (each, "wait")]
        reply = server.run(language, MOODS, files={"data": "1"}, cases=cases, timeout=timeout)
        assert [each["status"] for each in reply.cases[::2]] == [*accidents.values()]
        assert all(each["passed"] for each in reply.cases[1::2]), reply
        return reply

    accidents = {"messy": "ok", "crash": "runtime_error", "flood": "output_limit"}
    accidents |= {"hog": "out_of_memory"} if mode in ("warm", "cold") else {}
    reply = run(accidents, timeout=60)
    assert (reply.status, reply.exit_code) == ("runtime_error", 134)
    run({"slow": "timeout"}, timeout=6)


@pytest.mark.parametrize(
    ("scripts", "status", "exit_code"),
    [
        (["echo 1", "echo 2", "exit 3"], "wrong_answer", 0),
        (["echo 1", "exit 3", "echo 2"], "runtime_error", 3),
        (["echo 1", "echo 1"], "ok", 0),
    ],
)
def test_the_first_case_that_fails_decides_the_status(server, scripts, status, exit_code):
    cases = [{"args": [script], "expected": "1"} for script in scripts]
    reply = server.run("bash", 'eval "$1"', cases=cases)
    assert (reply.status, reply.exit_code) == (status, exit_code)
    assert {each["status"] for each in reply.cases} <= {"ok", "runtime_error"}


def test_each_cases_files_come_back_under_its_number(server):
    code = 'cat data; [ -z "$1" ] || echo $1 | tee data /tmp/a.csv >/dev/null'
    cases = [{"args": [word], "expected": "0"} for word in ("1", "", "1")]
    reply = server.run("bash", code, files={"data": "0"}, cases=cases)
    assert (reply.status, reply.warnings) == ("ok", [])
    assert {file["path"]: file["text"] for file in reply.files} == {
        f"case-{number}/{name}": "1\n" for number in (1, 3) for name in ("data", "tmp/a.csv")
    }
