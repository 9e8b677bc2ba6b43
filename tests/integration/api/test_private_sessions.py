import asyncio
import errno
import gc
import hashlib
import os
import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePosixPath

import pytest

from onyx import AsyncOnyx, BadRequest, Onyx, OutcomeUnknown, Unavailable
from tests.support.server import Process, eventually

THIS_PROCESS = Process(os.getpid(), os.environ)
MOUNTS, CONTAINER = "/proc/self/mountinfo", re.compile(rb"containers/(\w{64})/")
MIB = 1 << 20


@pytest.fixture(scope="module")
def onyx():
    with Onyx() as onyx:
        yield onyx


@pytest.fixture
def box(onyx):
    with onyx.session() as box:
        yield box


@pytest.fixture
def configured(put, tmp_path):
    def configured(text, kind=Onyx):
        put({"images.toml": text})
        return kind(tmp_path)

    return configured


def container_of(box):
    return CONTAINER.search(box.read(MOUNTS))[1].decode()


def exists(container):
    return any(each["Id"] == container for each in THIS_PROCESS.containers())


def test_what_is_written_is_input_and_follows_from_language_to_language(box):
    box.write("data/in.csv", b"a,1\n")
    result = box.run("bash", "cut -d, -f2 data/in.csv >out.txt")
    assert ([file.path for file in result.files], box.read("out.txt")) == (["out.txt"], b"1\n")
    box.write("/mnt/data/more.txt", "é")
    result = box.run("node", "const fs = require('fs'); fs.copyFileSync('more.txt', 'copy.txt')")
    assert [file.path for file in result.files] == ["copy.txt"]
    assert (box.read("copy.txt"), box.read(PurePosixPath("out.txt"))) == ("é".encode(), b"1\n")


def test_a_file_may_have_the_name_of_a_calls_source(box):
    box.run("python", "x = 42")
    with pytest.raises(FileNotFoundError):
        box.read("main.py")
    for name in "main.py", "main_2.py":
        box.write(name, "y = 1")
    assert box.run("python", "x").value == "42"
    assert box.read("main.py") == box.read("main_2.py") == b"y = 1"


@pytest.mark.parametrize(
    "name", ["-n", "a b", 'it\'s "$(x)"\n\\*', "日本/語", "/tmp/a/b", "a: Is a directory"]
)
@pytest.mark.parametrize("size", [0, 300_001])
def test_any_name_and_any_content_move_whole(box, name, size):
    content = random.Random(size).randbytes(size)
    box.write(name, content)
    assert box.read(name) == content
    code = "import hashlib, sys; print(hashlib.md5(open(sys.argv[1], 'rb').read()).hexdigest())"
    assert box.run("python", code, args=[name]).stdout.strip() == hashlib.md5(content).hexdigest()


def test_failures_are_pythons_own_and_cost_nothing(box):
    box.run("bash", "x=42; mkdir d; mkfifo pipe; echo old >f; chmod 0 f; ln -s loop loop")
    shared = {"d": errno.EISDIR, "f": errno.EACCES, "f/x": errno.ENOTDIR, "pipe": errno.EINVAL}
    shared |= {"/dev/zero": errno.EINVAL, "loop": errno.ELOOP, "x" * 300: errno.ENAMETOOLONG}
    reads = {"none": errno.ENOENT, "": errno.ENOENT, "/root/a": errno.EACCES}
    writes = {"/etc/new": errno.EACCES, "/new/file": errno.EACCES, "f/x/y": errno.ENOTDIR}
    for action, failures in (box.read, reads), (lambda path: box.write(path, bytes(MIB)), writes):
        for path, code in (shared | failures).items():
            with pytest.raises(OSError) as raised:
                action(path)
            assert (raised.value.errno, raised.value.filename) == (code, path)
    with pytest.raises(ValueError, match="null byte"):
        box.read("a\0")
    assert box.run("bash", "chmod +r f; echo $x; cat f").stdout == "42\nold\n"


def test_a_file_may_fill_the_disk_and_one_that_does_not_fit_harms_no_other(configured):
    with configured('[limits]\ndisk = "16MiB"') as onyx, onyx.session() as box:
        box.write("a", whole := os.urandom(16 * MIB))
        assert box.read("a") == whole
        box.write("a", bytes(10 * MIB))
        box.write("b", b"kept")
        for size in 10 * MIB, 17 * MIB:
            with pytest.raises(OSError) as raised:
                box.write("b", bytes(size))
            assert (raised.value.errno, box.read("b")) == (errno.ENOSPC, b"kept")
        box.run("bash", "cat /dev/zero >fill")
        with pytest.raises(OSError, match="No space"):
            box.write("b", bytes(20_000))
        box.run("bash", "truncate -s 1T sparse")
        with pytest.raises(OSError, match="larger than `disk`"):
            box.read("sparse")
        assert box.read("b") == b"kept"


def test_a_first_write_goes_to_the_language_that_was_named(onyx):
    with onyx.session("node") as box:
        box.write("/tmp/a", b"42")
        assert box.run("node", "cat /tmp/a", shell=True).stdout == "42"


def test_a_write_that_takes_a_runtimes_memory_is_named_as_the_cause(configured):
    with configured('[limits]\nmemory = "256MiB"') as onyx, onyx.session() as box:
        box.run("python", f"x = b'x' * {180 * MIB}")
        box.write("a", bytes(120 * MIB))
        result = box.run("python", "6 * 7")
    assert (result.value, result.session) == ("42", "new")
    assert "Files count as memory" in " ".join(result.warnings)


def test_arguments_that_contradict_a_session_are_refused(box):
    for more in {"session": "other"}, {"cases": [{}]}:
        with pytest.raises(BadRequest, match=next(iter(more))):
            box.run("bash", "true", **more)


def test_leaving_the_block_frees_the_sandbox_and_ends_its_run(onyx):
    started = threading.Event()
    with ThreadPoolExecutor() as threads:
        with pytest.raises(ZeroDivisionError), onyx.session() as box:
            container, functions = container_of(box), {"started": started.set}
            running = threads.submit(
                box.run, "python", "started()\nwhile 1: 0", functions=functions
            )
            assert started.wait(30)
            _ = 1 / 0
        assert isinstance(running.exception(30), OutcomeUnknown)
    eventually(lambda: not exists(container))
    for use in lambda: box.read("a"), lambda: box.write("a", b""), lambda: box.run("bash", ":"):
        with pytest.raises(Unavailable, match="closed"):
            use()


def test_one_that_is_dropped_is_freed(onyx):
    container = container_of(box := onyx.session())
    assert exists(container)
    del box
    eventually(lambda: gc.collect() < 0 or not exists(container))


def test_a_cancelled_task_frees_its_sandbox_and_a_cancelled_write_confuses_nothing():
    async def sample(onyx, containers):
        async with onyx.session() as box:
            containers.put_nowait(CONTAINER.search(await box.read(MOUNTS))[1].decode())
            await box.run("bash", "sleep 30")

    async def main():
        async with AsyncOnyx() as onyx:
            task = asyncio.create_task(sample(onyx, containers := asyncio.Queue()))
            container = await containers.get()
            task.cancel()
            await asyncio.to_thread(eventually, lambda: not exists(container))
            async with onyx.session() as box:
                await box.write("a", b"42")
                with pytest.raises(TimeoutError):
                    await asyncio.wait_for(box.write("b", bytes(200 * MIB)), 0.02)
                assert (await box.run("bash", "cat a")).stdout == "42"

    asyncio.run(main())


def test_a_lost_sandbox_is_named_as_the_cause(box, engine):
    box.write("a", b"1")
    engine.api.remove_container(container_of(box), force=True)
    with pytest.raises(Unavailable, match="files and variables were lost"):
        box.read("a")
    assert box.run("bash", "ls a").session == "new"


def test_the_limits_of_named_sessions_do_not_hold(configured):
    with configured("[sessions]\nmost = 0\ntotal = 1\nidle = 1") as onyx:
        boxes = [onyx.session() for _ in range(4)]
        for number, box in enumerate(boxes):
            box.run("python", f"x = {number}")
        onyx.run("bash", "sleep 3")
        assert [box.run("python", "x").value for box in boxes] == ["0", "1", "2", "3"]


def test_fifty_samples_eight_at_a_time_all_finish(onyx):
    def sample(number):
        with onyx.session() as box:
            box.write("n", str(number))
            box.run("bash", "echo $(($(cat n) * 2)) >twice")
            return int(box.read("twice"))

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(sample, range(50))) == list(range(0, 100, 2))
