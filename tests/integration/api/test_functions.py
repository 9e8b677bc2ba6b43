import asyncio
import contextvars
import json
import threading
import time

import pytest

from onyx import AsyncOnyx, BadRequest, Onyx

# What a program could do with no help from its launcher.
RAW = """import json, socket
def connect():
    port = json.load(open("/onyx/build/functions.json"))["port"]
    return socket.create_connection(("127.0.0.1", port))
def framed(message):
    return len(message).to_bytes(4) + message
"""


@pytest.fixture(scope="module")
def onyx():
    with Onyx() as onyx:
        yield onyx


def echo(*arguments, **keywords):
    return [arguments, keywords]


async def twice(number):
    await asyncio.sleep(0)
    return 2 * number


class Refused(Exception):
    pass


def fail(kind):
    raise {"key": KeyError, "own": Refused, "exit": SystemExit, "stop": StopIteration}[kind]("no")


@pytest.mark.parametrize(
    ("language", "code", "stdout"),
    [
        ("python", "print(echo('é', None, k=[1.5]), twice(21))", "[['é', None], {'k': [1.5]}] 42"),
        (
            "node",
            "echo('é', {k: 1}).then(r => console.log(JSON.stringify(r)))",
            '[["é",{"k":1}],{}]',
        ),
        ("node", "console.log(await twice(21))", "42"),
        ("typescript", "const n: number = await twice(21); console.log(n)", "42"),
        ("python", "print(len(echo('é' * 10**6)[0][0]))", "1000000"),
        ("node", "console.log((await echo('é'.repeat(3e6)))[0][0].length)", "3000000"),
        (
            "python",
            "import multiprocessing as m\ntwice(1)\nprint(m.Pool(2).map(twice, [1, 2]))",
            "[2, 4]",
        ),
    ],
)
@pytest.mark.parametrize("session", [None, "calls"])
def test_a_program_calls_plain_and_async_functions(onyx, language, code, stdout, session):
    result = onyx.run(language, code, functions={"echo": echo, "twice": twice}, session=session)
    assert (result.stdout, result.stderr, result.warnings) == (f"{stdout}\n", "", [])


@pytest.mark.parametrize(
    ("language", "code"),
    [
        (
            "python",
            "from concurrent.futures import ThreadPoolExecutor as T\n"
            "print(sum(a * b for a, b in enumerate(T(8).map(meet, range(400)))))",
        ),
        (
            "node",
            "const all = await Promise.all([...Array(400).keys()].map((n) => meet(n)));\n"
            "console.log(all.reduce((sum, a, b) => sum + a * b, 0))",
        ),
    ],
)
def test_calls_run_at_the_same_time_and_each_gets_its_own_answer(onyx, language, code):
    barrier = threading.Barrier(8, timeout=20)

    def meet(number):
        if number < 8:
            barrier.wait()
        return number

    assert (
        onyx.run(language, code, functions={"meet": meet}).stdout
        == f"{sum(n * n for n in range(400))}\n"
    )


def test_an_exception_brings_its_message_and_none_of_the_hosts_traceback(onyx):
    code = """calls = "fail('key') fail('own') fail('exit') fail('stop') odd() fail({1})"
for call in calls.split():
    try: eval(call)
    except Exception as error: print(repr(error)[:50])
fail("own")"""
    result = onyx.run("python", code, functions={"fail": fail, "odd": object})
    assert result.stdout.splitlines() == [
        "KeyError('no')",
        "RuntimeError('Refused: no')",
        "RuntimeError('SystemExit: no')",
        "StopIteration('no')",
        "TypeError('What odd returned is not JSON: Object o",
        "TypeError('Object of type set is not JSON serializ",
    ]
    assert (result.status, "test_functions" in result.stderr) == ("runtime_error", False)
    code = "fail('own').catch((e) => console.log(e instanceof Error, e.name, e.message))"
    assert onyx.run("node", code, functions={"fail": fail}).stdout == "true Refused no\n"


def test_async_functions_run_on_the_callers_loop_and_all_have_its_context():
    who = contextvars.ContextVar("who")

    async def main():
        loop = asyncio.get_running_loop()
        who.set("me")

        async def here():
            return asyncio.get_running_loop() is loop and who.get()

        async with AsyncOnyx() as onyx:
            return await onyx.run(
                "python", "here(), who()", functions={"here": here, "who": who.get}
            )

    assert asyncio.run(main()).value == "('me', 'me')"


@pytest.mark.parametrize("language", ["python", "node"])
def test_in_a_session_functions_last_for_their_call(onyx, language):
    say = {"python": "print({})", "node": "console.log(await {})"}[language].format
    with onyx.session() as box:
        assert (
            box.run(language, f"kept = f; {say('f()')}", functions={"f": lambda: 1}).stdout == "1\n"
        )
        assert "not defined" in box.run(language, say("f()")).stderr
        assert "lasted only for the call" in box.run(language, say("kept()")).stderr
        assert box.run(language, say("f()"), functions={"f": lambda: 2}).stdout == "2\n"


def test_a_sessions_own_variable_is_back_afterwards_and_modules_have_the_functions(onyx):
    with onyx.session() as box:
        box.write("helper.py", "def g(): return f()")
        box.run("python", "import helper\nf = 'mine'")
        assert box.run("python", "f(), helper.g()", functions={"f": lambda: 1}).value == "(1, 1)"
        assert box.run("python", "f").value == "'mine'"


def test_an_exception_is_caught_by_its_built_in_base(onyx):
    async def cancelled():
        raise asyncio.CancelledError

    code = "try: parse('{')\nexcept ValueError as error: print(error)\ncancelled()"
    result = onyx.run("python", code, functions={"parse": json.loads, "cancelled": cancelled})
    assert result.stdout.startswith("JSONDecodeError: Expecting")
    assert "RuntimeError: CancelledError" in result.stderr


@pytest.mark.parametrize(
    ("language", "code"),
    [
        (
            "python",
            "from multiprocessing.dummy import Pool\n"
            "print(sum(Pool(24).map(f, ['x' * 4 * 10**6] * 24)))",
        ),
        (
            "node",
            "const all = await Promise.all(Array(24).fill('x'.repeat(4e6)).map((s) => f(s)));\n"
            "console.log(all.reduce((a, b) => a + b))",
        ),
    ],
)
def test_many_large_calls_at_once_all_get_through(onyx, language, code):
    functions = {"f": lambda text: time.sleep(0.1) or len(text)}
    assert onyx.run(language, code, functions=functions).stdout == "96000000\n"


@pytest.mark.parametrize("language", ["python", "node"])
def test_each_case_has_them(onyx, language):
    code = {"python": "print(twice(21))", "node": "twice(21).then(console.log)"}[language]
    result = onyx.run(language, code, functions={"twice": twice}, cases=[{"expected": "42"}] * 2)
    assert result.summary == "2 of 2 cases passed."


@pytest.mark.parametrize("language", ["python", "node"])
def test_the_timeout_holds_while_a_function_runs(onyx, language):
    release, cancelled = threading.Event(), threading.Event()

    async def never():
        try:
            await asyncio.Future()
        finally:
            cancelled.set()

    with onyx.session() as box:
        box.run(language, "x = 42")
        for function in release.wait, never:
            assert (
                box.run(language, "f()", functions={"f": function}, timeout=1).status == "timeout"
            )
        assert cancelled.wait(20)
        release.set()
        code = {"python": "print(f(x))", "node": "console.log(await f(x))"}[language]
        assert box.run(language, code, functions={"f": twice}).stdout == "84\n"


def test_cancelling_a_call_cancels_its_function():
    async def main():
        started, cancelled = asyncio.Event(), asyncio.Event()

        async def never():
            started.set()
            try:
                await asyncio.Future()
            finally:
                cancelled.set()

        async with AsyncOnyx() as onyx:
            call = asyncio.create_task(onyx.run("python", "f()", functions={"f": never}))
            await started.wait()
            call.cancel()
            return await asyncio.wait_for(cancelled.wait(), 20)

    assert asyncio.run(main())


@pytest.mark.parametrize(
    ("message", "said"),
    [
        ("""framed(b'["__import__", ["os"], {}]')""", "no function '__import__'"),
        ("framed(b'\\xff{')", "not a call"),
        ("framed(b'[' * 10**6)", "not a call"),
        ("""framed(b'["twice", 1, 2]')""", "not a call"),
        ("b'\\xff' * 4", "over the limit of 8 MiB"),
    ],
)
def test_a_bad_message_is_an_error_in_the_program(onyx, message, said):
    code = f"{RAW}c = connect()\nc.sendall({message})\nprint(c.recv(999)[4:].decode(), twice(21))"
    stdout = onyx.run("python", code, functions={"twice": twice}).stdout
    assert said in stdout and stdout.endswith(" 42\n")


@pytest.mark.parametrize("language", ["python", "node"])
def test_oversized_arguments_are_an_error_in_the_program(onyx, language):
    code = {"python": "f('x' * 10**7)", "node": "await f('x'.repeat(1e7))"}[language]
    assert "over the limit" in onyx.run(language, code, functions={"f": len}).stderr


def test_a_flood_is_cut_off_and_starts_only_so_many_functions(onyx):
    release, calls = threading.Event(), []
    code = f"""{RAW}
call = framed(b'["f", [], {{}}]')
for _ in range(300):
    with connect() as c:
        c.sendall(call)
        __import__("time").sleep(0.003)
c = connect()
for _ in range(200):
    c.sendall(call * 10**5)"""
    result = onyx.run("python", code, functions={"f": lambda: calls.append(1) or release.wait()})
    release.set()
    assert result.stderr.splitlines()[-1].startswith(("BrokenPipeError", "ConnectionResetError"))
    assert 0 < len(calls) <= 32


@pytest.mark.parametrize(
    ("language", "more", "cause"),
    [
        ("python", {"functions": [len]}, "maps names to functions"),
        ("python", {"functions": {"a-b": len}}, "not a name"),
        ("python", {"functions": {"class": len}}, "not a name"),
        ("python", {"functions": {"f": 1}}, "no function, but int"),
        ("python", {"functions": {"f": len}, "shell": True}, "A script takes no"),
        ("node", {"functions": {"process": len}}, "node itself needs"),
        ("c", {"functions": {"f": len}}, "c takes no"),
    ],
)
def test_what_cannot_work_is_refused(onyx, language, more, cause):
    with pytest.raises(BadRequest, match=cause):
        onyx.run(language, "1", **more)


def test_the_tool_has_no_such_argument(server):
    assert "functions" not in server.tools[0]["inputSchema"]["properties"]
    assert "no argument 'functions'" in server.run("python", "1", functions={"f": "g"}).text
