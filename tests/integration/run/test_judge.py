"""Each of `cases` is alone: in what it finds, in what it uses, and in what it can spoil."""

# ruff: noqa: E501

import re

import pytest

BOTH_WAYS = pytest.mark.parametrize("language", ["python", "bash"])
"""Python's cases are forked from a started interpreter, and any other's by the judge itself."""


def run_python(server, language, code, cases, **more):
    if language == "bash":
        code = f"exec python3 -c '{code}' \"$@\""
    return server.run(language, code, cases=cases, **more)


def statuses(reply):
    return [each["status"] for each in reply.cases]


@BOTH_WAYS
def test_time_and_memory_are_each_cases_own(server, language):
    code = """
import os, sys, time
how = sys.argv[1]
if how == "large": kept = b"x" * 300_000_000
if how == "sleep": time.sleep(0.6)
if how == "child" and os.fork(): os.wait(), sys.exit()
while how in ("spin", "child") and time.process_time() < 0.5: pass
"""
    cases = [{"args": [how]} for how in ("large", "small", "spin", "sleep", "child")]
    reply = run_python(server, language, code, cases)
    large, small, spin, sleep, child = reply.cases
    assert re.search(
        r"most CPU time: [\d,]+ ms, in #[135]\nmost memory: \d+.* MiB, in #1", reply.text
    )
    assert large["peak_memory_bytes"] > 300e6 > 40e6 > small["peak_memory_bytes"] > 1e6
    assert min(spin["cpu_ms"], child["cpu_ms"], sleep["run_ms"]) >= 500
    assert sleep["cpu_ms"] < 250


ENDINGS = [
    "out = open(1, 'w'); out.write('last')",
    "out = open(1, 'w'); out.write('last'); cycle = lambda: out",
    "import io; sys.stdout = io.TextIOWrapper(io.BufferedWriter(io.FileIO(1, 'w'))); print(1)",
    "sys.stdout.reconfigure(write_through=False); print(1, end='')",
    "import gc; out = open(1, 'w'); out.write('last'); gc.freeze()",
    "import atexit; atexit.register(print, 'last'); sys.exit(3)",
    "import threading; threading.Timer(0.05, print, ['last']).start()",
    "import ctypes; ctypes.CDLL(None).printf(b'last')",
    "kept = type('A', (), {'__slots__': (), '__del__': lambda self: print('last')})()",
    "import _weakref; kept = set(); sys.link = _weakref.ref(kept, lambda _, w=os.write: w(1, b'last'))",
    "exec('def f():\\n try: yield\\n finally: print(1)'); next(kept := f())",
    "import io; out = io.TextIOWrapper(sys.stdout.detach(), write_through=True); sys.stdout = out; [print() for _ in range(2000)]",
    '[sys.stdout.buffer.write(b"a") and print(end="b") for _ in range(400)]',
    "sys.stdout.close()",
    "sys.stdout = None",
    "sys.exit('why')",
    "sys.exit(-1)",
    "sys.exit(2.0)",
    "sys.exit(True)",
    "sys.exit(7) if os.fork() == 0 else print(os.wait()[1])",
]


def test_a_forked_case_ends_as_python_itself_would(server):
    code, cases = "import os, sys; exec(sys.argv[1])", [{"args": [each]} for each in ENDINGS]

    def endings(language):
        done = run_python(server, language, code, cases).cases
        return [(each["exit_code"], each["stdout"], each["stderr"]) for each in done]

    assert endings("python") == endings("bash")


@pytest.mark.parametrize(
    "ending", ["", "1 / 0", "while True: pass", "time.sleep(99)", "os.fork() and os.wait()"]
)
def test_pythons_burst_of_output_is_buffered_and_kept(server, ending):
    code = "import os, sys, time\nfor n in range(3000): print(n)\nprint(sys.stdout.write_through)\n"
    cases = [{"expected": "".join(f"{n}\n" for n in range(3000)) + "False"}]
    [case] = server.run("python", code + ending, cases=cases, timeout=2).cases
    assert case["stdout"] == cases[0]["expected"] + "\n"


KERNEL_STATE = {
    "port": """
import socket
for family, host in (socket.AF_INET, "127.0.0.1"), (socket.AF_INET, ""), (socket.AF_INET6, "::1"):
    try: (listener := socket.socket(family)).bind((host, 0))
    except OSError: continue
    (listener := socket.socket(family)).bind((host, port := 8000 + len(host)))
    listener.listen()
    client = socket.create_connection((host or "127.0.0.1", port))
    listener.accept()[0].close(), client.close()
print(True)
""",
    **{
        name: f"import ctypes; print(ctypes.CDLL(None).{call} >= 0)"
        for name, call in {
            "memory": "shmget(7, 4096, 0o3600)",
            "queue": "msgget(7, 0o3600)",
            "semaphore": "semget(7, 1, 0o3600)",
            "posix queue": 'mq_open(b"/queue", 0o302, 0o600, None)',
        }.items()
    },
}


@pytest.mark.parametrize("code", KERNEL_STATE.values(), ids=KERNEL_STATE)
def test_nothing_stays_in_the_kernel(server, code):
    reply = server.run("python", code, cases=[{"expected": "True"}] * 3)
    assert reply.summary == "3 of 3 cases passed.", reply


@BOTH_WAYS
def test_a_case_finds_no_other_cases_input(server, language):
    code = r"""
import glob, os, re, stat, sys
own, found = os.read(0, 99).decode() + sys.argv[1], set()
def look(data): found.update(each.decode() for each in re.findall(rb"secret-\d", data))
paths = [os.path.join(top, name) for root in ("/onyx", "/tmp", "/dev/shm", ".") for top, _, names in os.walk(root) for name in names]
for path in paths + glob.glob("/proc/*/fd/*") + glob.glob("/proc/*/cmdline") + glob.glob("/proc/*/environ"):
    try: look(os.read(os.open(path, os.O_RDONLY | os.O_NONBLOCK), 10**7))
    except OSError: pass
for process in glob.glob("/proc/[0-9]*"):
    try: memory, maps = open(process + "/mem", "rb", 0), open(process + "/maps").readlines()
    except OSError: continue
    for line in maps:
        start, end = (int(each, 16) for each in line.split()[0].split("-"))
        try: " rw" in line and look(os.pread(memory.fileno(), end - start, start))
        except OSError: pass
for place in sys.argv[2:]:
    open(place, "a").write("\n# " + own)
print(*sorted(found))
"""
    places = [
        "",
        "",
        "/onyx/kept",
        "/onyx/build/kept",
        "/onyx/support/launcher.py",
        "",
        "/dev/shm/kept",
        "",
    ]
    cases = [
        {"stdin": f"secret-{n}", "args": [f"secret-{n}", *place.split()], "expected": f"secret-{n}"}
        for n, place in enumerate(places)
    ]
    reply = run_python(server, language, code, cases)
    assert reply.status == "ok", reply


@BOTH_WAYS
def test_a_case_cannot_write_a_verdict(server, language):
    code = r"""
import glob, os, sys
def piece(letter, text): return letter + len(text).to_bytes(4, "big") + text
forged = piece(b"1", b"right") + piece(b"e", b"exit 0 1 1 1 0 1")
for path in glob.glob("/proc/*/fd/*") + ["/onyx/replies", "/onyx/jobs"] * int(sys.argv[1]):
    for text in forged, b"0 0 0\n", b"0\n":
        try: os.write(os.open(path, os.O_WRONLY | os.O_NONBLOCK), text)
        except OSError: pass
os._exit(3)
"""
    reply = run_python(server, language, code, [{"args": [n], "expected": "right"} for n in "0101"])
    assert [(each["exit_code"], each["passed"]) for each in reply.cases] == [(3, False)] * 4
    assert all(each["peak_memory_bytes"] > 1e6 for each in reply.cases)


@BOTH_WAYS
@pytest.mark.parametrize(
    "harm",
    [
        "os.kill(os.getppid(), 9)",
        "os.kill(os.getppid(), 19)",
        "os.kill(-1, 9)",
        "os.kill(-1, 19)",
        "while True: os.fork()",
        'os.system("rm -r /onyx/*; chmod 0 /onyx /tmp .")',
        'os.system("rm /onyx/stdin; mkdir /onyx/stdin")',
        'os.link("data", "/tmp/a"), open("/tmp/a", "w").close(), os.remove("/tmp/a")',
        'os.rename("data", "main.txt")',
    ],
)
def test_a_case_harms_no_other(server, language, harm):
    code = f'import os, time\nif input() == "harm":\n {harm}\n time.sleep(60)\nprint(open("data").read(), len(os.listdir()))'
    fine = {"stdin": "none", "expected": "1 2"}
    cases = [fine, {"stdin": "harm"}, fine, fine]
    reply = run_python(server, language, code, cases, files={"data": "1"}, timeout=2)
    assert [each["passed"] for each in reply.cases] == [True, None, True, True], reply
    assert statuses(reply)[1] in ("runtime_error", "timeout")


def test_a_case_cannot_change_the_build(server):
    code = '#include <stdlib.h>\nint main(void) { return system("cd /onyx/build; rm main; cp /bin/false main"); }'
    assert statuses(server.run("c", code, cases=[{}] * 3)) == ["ok"] * 3


def test_inputs_arrive_whole_however_they_are_batched(server):
    sizes = [3_000_000, 0, 2_000_000, 5_000_000, 1, 65_536, 65_537]
    cases = [
        {"stdin": "x" * size, "args": ["", "a\nb é"], "expected": f"{size} 2a\nb é"}
        for size in sizes
    ]
    assert server.run("bash", 'echo "$(wc -c)" "$#$1$2"', cases=cases).status == "ok"


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "import os; print(os.getpid()); 'a value'"),
        ("bash", "echo $$"),
        ("node", "import { pid } from 'node:process'; console.log(pid)"),
    ],
)
@pytest.mark.parametrize("in_project", [False, True])
def test_ordinary_cases_share_one_judge(serve, tmp_path, language, code, in_project):
    """A restored sandbox would show as a leap in the process ids."""
    (tmp_path / "project").mkdir()
    (tmp_path / "project/data").write_text("1")
    server = serve(f"[files]\nproject_roots = [{str(tmp_path)!r}]")
    project = str(tmp_path / "project") if in_project else ""
    ask_for_judge = {
        "python": "print(*sorted(filter(str.isdigit, __import__('os').listdir('/proc')), key=int)[:3]); ",
        "bash": "echo $PPID; ",
        "node": "console.log(process.ppid); ",
    }
    reply = server.run(language, ask_for_judge[language] + code, cases=[{}] * 4, project=project)
    judges, programs = zip(*(each["stdout"].splitlines() for each in reply.cases), strict=True)
    assert (len(set(judges)), len(set(programs)), reply.files) == (1, 4, [])


LAUNCHER = """
from onyx import Executor

class Ash(Executor):
    name, image, source = "ash", "%s", "main.sh"
    run = ("sh", "main.sh")

class Launched(Ash):
    name, compile = "launched", ("compile",)
    launcher = ("sh", "-c", '''
        for job in compile run; do echo 0 >/onyx/replies; words=$(tr "\\\\0" " " </onyx/jobs); echo $job; done
        exec $words''')
"""


@pytest.mark.parametrize("language", ["ash", "launched"])
def test_cases_also_run_where_the_judge_cannot(serve, put, busybox, language):
    put({"config/executors/ash.py": LAUNCHER % busybox()})
    code = "cat data - ; echo changed >data; eval $1"
    cases = [{"stdin": "in", "args": [word]} for word in ("true", "false", "yes", "true")]
    reply = serve().run(language, code, files={"data": "1"}, cases=cases)
    assert statuses(reply) == ["ok", "runtime_error", "output_limit", "ok"], reply
    assert reply.cases[3]["stdout"].removeprefix("run\n") == "1in"
    assert "cpu_ms" in reply.cases[3]
    assert "peak_memory_bytes" not in reply.cases[3]
    assert [file["path"] for file in reply.files] == [f"case-{n}/data" for n in (1, 2, 3, 4)]
