import asyncio
import gc
import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import FrozenInstanceError, asdict
from pathlib import Path

import pytest

from onyx import AsyncOnyx, BadRequest, Onyx, OutcomeUnknown, Unavailable
from tests.support.containers import gone
from tests.support.server import ROOT, Process, eventually

EXAMPLES = re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL)
THIS_PROCESS = Process(os.getpid(), os.environ)


@pytest.fixture(scope="module")
def onyx():
    with Onyx() as onyx:
        yield onyx


def script(code, **options):
    return subprocess.Popen(
        [sys.executable, "-W", "error", "-c", code],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )


@pytest.mark.parametrize("code", EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_in_the_docs_works_prints_nothing_and_leaves_nothing(code, tmp_path):
    program = script(code, cwd=tmp_path)
    assert (program.communicate(timeout=120)[0], program.returncode) == ("", 0)
    assert Process(program.pid, os.environ).containers() == []


def test_the_examples_pass_a_strict_type_check(tmp_path):
    for number, code in enumerate(EXAMPLES):
        (tmp_path / f"example{number}.py").write_text(code)
    check = [sys.executable, "-m", "mypy", "--follow-imports=silent", *tmp_path.glob("*.py")]
    done = subprocess.run(check, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_the_callers_process_is_left_as_it_was():
    program = script("""
import logging, os, signal, sys, threading, structlog
def state():
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    return handlers, logging.root.handlers[:], logging.root.level, structlog.is_configured(), dict(os.environ)
before = state()
from onyx import Onyx
with Onyx() as onyx:
    assert onyx.run("bash", "echo out; echo err >&2; exit 1").exit_code == 1
    assert state() == before
assert not {"fastmcp", "mcp"} & sys.modules.keys()
""")  # noqa: E501
    assert (program.communicate(timeout=60)[0], program.returncode) == ("", 0)


def test_a_program_that_never_closes_it_leaves_nothing():
    program = script("from onyx import Onyx; onyx = Onyx(); onyx.run('bash', 'true', session='a')")
    assert (program.communicate(timeout=60)[0], program.returncode) == ("", 0)
    assert Process(program.pid, os.environ).containers() == []


def test_ctrl_c_stops_the_run_and_the_next_one_works(engine):
    program = script("""
import signal, sys
from onyx import Onyx
signal.signal(signal.SIGINT, signal.default_int_handler)
with Onyx() as onyx:
    try:
        onyx.run("bash", "sleep 77")
    except KeyboardInterrupt:
        print(onyx.run("bash", "echo " + input()).stdout, end="")
""", stdin=subprocess.PIPE)  # fmt: skip
    container = Process(program.pid, os.environ).running("sleep 77", engine)
    program.send_signal(signal.SIGINT)
    eventually(lambda: gone(engine, container))
    assert program.communicate("again\n", 60)[0] == "again\n"


def test_every_file_comes_back_whole(onyx):
    code = """
for number in range(1500): open(f"small{number}", "w").write(str(number))
open("large.bin", "wb").write(bytes(range(256)) * 200_000)
for number in range(25): open(f"{number}.png", "wb").write(bytes([number]) * 100_000)
"""
    result = onyx.run("python", code)
    files = {file.path: file for file in result.files}
    assert (len(files), len(result.pictures), result.warnings) == (1526, 25, [])
    assert files["small1499"].text == "1499"
    assert (files["large.bin"].content, files["large.bin"].text) == (
        bytes(range(256)) * 200_000,
        None,
    )
    assert all(each.content == bytes([int(each.path[:-4])]) * 100_000 for each in result.pictures)
    with pytest.raises(FrozenInstanceError):
        result.status = "timeout"


def open_sizes(folder):
    """The sizes of the files in the folder that this process has open, with or without a name."""
    sizes = []
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            if descriptor.readlink().is_relative_to(folder):
                sizes.append(descriptor.stat().st_size)
    return sizes


def test_a_large_file_is_on_disk_for_as_long_as_it_is_wanted(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with Onyx() as onyx:
        results = [onyx.run("bash", f"yes {n} | head -c 1M | tee a >b") for n in range(3)]
        assert open_sizes(tmp_path) == [6 * 2**20]
        assert asdict(results[0])["files"][0]["size"] == 2**20
        copies = pickle.loads(pickle.dumps(results))
        del results
        eventually(lambda: gc.collect() >= 0 and not open_sizes(tmp_path))
    assert [each.files[1].content for each in copies] == [b"%d\n" % n * 2**19 for n in range(3)]


def test_a_program_that_is_terminated_leaves_no_temporary_file(tmp_path):
    program = script("""
import os, signal
from onyx import Onyx
with Onyx() as onyx:
    result = onyx.run("bash", "head -c 1M /dev/zero >large")
print(len(result.files[0].content), flush=True)
os.kill(os.getpid(), signal.SIGTERM)
""", env={**os.environ, "TMPDIR": str(tmp_path)})  # fmt: skip
    assert (program.communicate(timeout=60)[0], program.returncode) == ("1048576\n", -15)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "body",
    [
        "async with AsyncOnyx() as onyx: await run(onyx)",
        "async with AsyncOnyx() as onyx: await asyncio.gather(*(run(onyx) for _ in range(4)))",
        "await run(AsyncOnyx())",
    ],
    ids=["one", "several", "never closed"],
)
@pytest.mark.parametrize("session", [None, "a"])
def test_ctrl_c_under_asyncio_prints_nothing(engine, body, session):
    program = script(f"""
import asyncio, signal
from onyx import AsyncOnyx
signal.signal(signal.SIGINT, signal.default_int_handler)
run = lambda onyx: onyx.run("bash", "sleep 76", session={session!r})
async def main():
    {body}
try:
    asyncio.run(main())
except KeyboardInterrupt:
    print("interrupted")
""")
    Process(program.pid, os.environ).running("sleep 76", engine)
    program.send_signal(signal.SIGINT)
    assert program.communicate(timeout=60)[0] == "interrupted\n"


def test_streams_are_whole(onyx):
    numbers = "".join(f"{n}\n" for n in range(1, 300_001))
    result = onyx.run("bash", "seq 300000; seq 300000 >&2")
    assert (result.stdout, result.stderr, result.truncated) == (numbers, numbers, False)
    assert onyx.run("bash", "seq 300000", cases=[{}]).cases[0].stdout == numbers
    assert onyx.run("python", "'x' * 2_000_000").value == repr("x" * 2_000_000)


@pytest.mark.parametrize(
    ("config", "limit"),
    [
        ("[limits]\noutput = 1000", 1000),
        ("[languages.bash]\nlimits.output = 1000", 1000),
        ("[limits]\ndisk = '1MiB'", 2**20),
    ],
    ids=["overall", "for the language", "disk"],
)
def test_streams_are_cut_at_the_users_limit_or_the_disks(put, tmp_path, config, limit):
    put({"images.toml": config})
    with Onyx(tmp_path) as onyx:
        result = onyx.run("bash", "head -c 2M /dev/zero")
    assert (result.stdout.count("\0"), result.truncated) == (limit, True)


@pytest.mark.parametrize(
    ("broken", "error"),
    [
        ("onyx.api.client.parse_request", Unavailable),
        ("onyx.run.execute.lease.commands_for", Unavailable),
        ("onyx.run.execute.streams.Stream.write", OutcomeUnknown),
    ],
)
def test_an_unexpected_failure_says_whether_the_code_ran(monkeypatch, broken, error):
    with Onyx() as onyx:
        with monkeypatch.context() as patch, pytest.raises(error, match="ZeroDivisionError"):
            patch.setattr(broken, lambda *_: 1 / 0)
            onyx.run("bash", "echo 1", session="a")
        assert onyx.run("bash", "echo 2", session="a").stdout == "2\n"


@pytest.mark.parametrize(
    "broken",
    [
        "onyx.sandbox.files.parse_listing",
        "onyx.workspace.spool._Segment.write",
        "onyx.run.execute.add_diff",
        "onyx.run.result.best_hint",
    ],
)
def test_an_unexpected_failure_after_the_run_costs_only_a_warning(
    onyx, monkeypatch, tmp_path, broken
):
    with monkeypatch.context() as patch:
        patch.setattr(broken, lambda *_, **__: 1 / 0)
        code = "yes | head -c 1M >a; echo 42; exit 3"
        result = onyx.run("bash", code, project=tmp_path, session=broken)
    assert (result.exit_code, result.stdout) == (3, "42\n")
    assert "ZeroDivisionError" in result.warnings[-1]
    assert onyx.run("bash", "echo 2", session=broken).stdout == "2\n"


def test_a_file_that_could_not_be_kept_says_so(onyx):
    result = onyx.run("bash", "truncate -s 1T sparse")
    assert "not kept: sparse" in result.warnings[0]
    with pytest.raises(Unavailable, match="sparse was not kept"):
        _ = result.files[0].content


def test_a_disk_with_no_room_costs_the_file_and_not_the_verdict(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with Onyx() as onyx:
        result = onyx.run("bash", "head -c 1M /dev/zero >large")
    assert (result.status, result.files[0].kept) == ("ok", False)
    assert "not kept: large" in result.warnings[0]


def test_an_unreadable_file_is_not_taken_for_an_empty_one(onyx):
    result = onyx.run("bash", "echo text >a; chmod 100 a")
    assert (result.files, result.warnings) == ([], ["Not readable, so not returned: a."])


def test_a_sessions_calls_run_in_the_order_made(tmp_path):
    os.mkfifo(slow := tmp_path / "slow")

    async def both():
        async with AsyncOnyx() as onyx:
            first = asyncio.create_task(onyx.run("bash", "true", session="a", files={"f": slow}))
            second = asyncio.create_task(onyx.run("bash", "cat f", session="a"))
            await asyncio.sleep(0.3)
            await asyncio.to_thread(slow.write_text, "42")
            return (await asyncio.gather(first, second))[1].stdout

    assert asyncio.run(both()) == "42"


def test_with_an_output_directory_a_large_file_is_read_from_there(put, tmp_path):
    put({"images.toml": f"[files]\noutput_dir = '{tmp_path}/out'"})
    with Onyx(tmp_path) as onyx:
        [file] = onyx.run("bash", "head -c 1M /dev/zero >large").files
    assert file.content == bytes(2**20)
    copy = pickle.loads(pickle.dumps(file))
    Path(file.saved_to).write_bytes(b"edited")
    assert (file.content, copy.content) == (b"edited", bytes(2**20))


def test_a_project_as_a_path_needs_no_root_and_as_text_does(onyx, put, tmp_path):
    put({"project/a": "1\n", "project/.env": "SECRET=1"})
    result = onyx.run("bash", "ls -A; echo 2 >a", project=tmp_path / "project")
    assert (result.stdout, result.diff.splitlines()[-2:]) == ("a\n", ["-1", "+2"])
    with pytest.raises(BadRequest, match="project_roots"):
        onyx.run("bash", "true", project=str(tmp_path / "project"))


def test_many_threads_each_get_their_own_answer(onyx):
    def ask(number):
        return onyx.run("bash", "cat", stdin=bytes([48 + number]), session="a" * (number % 2))

    with ThreadPoolExecutor(10) as threads:
        assert "".join(each.stdout for each in threads.map(ask, range(10))) == "0123456789"


def test_it_works_inside_a_running_loop_and_across_loops(onyx):
    async def blocking():
        return onyx.run("bash", "echo 1").stdout

    assert asyncio.run(blocking()) == "1\n"
    other = AsyncOnyx()
    assert [asyncio.run(other.run("bash", f"echo {n}")).stdout for n in (2, 3)] == ["2\n", "3\n"]
    asyncio.run(other.close())


def test_cancelling_a_call_stops_its_run(engine):
    async def cancel():
        async with AsyncOnyx() as onyx:
            call = asyncio.create_task(onyx.run("bash", "sleep 78"))
            container = await asyncio.to_thread(THIS_PROCESS.running, "sleep 78", engine)
            call.cancel()
            await asyncio.to_thread(eventually, lambda: gone(engine, container))
            return (await onyx.run("bash", "true")).status

    assert asyncio.run(cancel()) == "ok"


def test_closing_tells_each_caller_whether_its_code_may_have_run(engine, put, tmp_path):
    put({"images.toml": "[engine]\nconcurrency = 1"})
    with ThreadPoolExecutor() as threads:
        with Onyx(tmp_path) as onyx:
            running = threads.submit(onyx.run, "bash", "sleep 79")
            container = THIS_PROCESS.running("sleep 79", engine)
            waiting = threads.submit(onyx.run, "bash", "true")
        assert isinstance(running.exception(10), OutcomeUnknown)
        assert isinstance(waiting.exception(10), Unavailable)
    assert gone(engine, container)
