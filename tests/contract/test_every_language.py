import pytest

from tests.contract.programs import program


def test_self_test_prints_42(server, catalog, language):
    executor = catalog.find(language).executor
    if executor.self_test:
        reply = server.run(language, executor.self_test)
        assert (reply.status, reply.stdout, reply.stderr) == ("ok", "42\n", ""), reply
        assert (reply.compile_output, reply.files, reply.warnings) == ("", [], [])
        assert (reply.compile_ms is None) == (not executor.compile)
    else:
        assert not server.run(language, "?").error


def test_nonsense_is_a_verdict_with_its_reason(server, catalog, language):
    reply = server.run(language, ")( nonsense ][")
    if catalog.find(language).executor.compile:
        assert (reply.status, reply.exit_code, reply.run_ms) == ("compile_error", None, None)
        assert reply.compile_output
    else:
        assert reply.status == "runtime_error"
        assert reply.stderr


@program("echo")
def test_arguments_and_input_arrive_unchanged(server, language, code):
    args = ["", "a b", "$(id) `id` $HOME *", 'it\'s "so" \\', "two\nlines\n", "--help", "世界🎉"]
    stdin = "\ufeffé\r\n\x00\x1e\x10\x11 no newline"
    reply = server.run(language, code, args=args, stdin=stdin)
    assert reply.stdout == "started" + "|".join([*args, stdin])
    assert reply.stderr == "é\n"


@program("spin")
def test_timeout_keeps_output_so_far(server, language, code):
    reply = server.run(language, code, timeout=1)
    assert (reply.status, reply.stdout, reply.exit_code) == ("timeout", "started", None)
    assert reply.summary == "Timed out after 1 s and was stopped."
    assert reply.stderr == ""


@program("hog")
def test_out_of_memory_is_named_and_keeps_output(server, language, code):
    reply = server.run(language, code, timeout=100)
    assert (reply.status, reply.stdout) == ("out_of_memory", "started"), reply
    assert "2 GiB" in reply.summary


@program("flood")
def test_endless_output_is_stopped(server, language, code):
    reply = server.run(language, code, timeout=100)
    assert (reply.status, reply.truncated) == ("output_limit", True)
    assert reply.stdout.startswith("started")
    assert len(reply.stdout) < 16_500


@program("exit 137")
def test_an_exit_code_never_decides_the_status(server, language, code):
    reply = server.run(language, code)
    assert (reply.status, reply.exit_code, reply.stdout) == ("runtime_error", 137, "started")


@program("assert")
def test_assertions_are_on_and_name_the_true_line(server, language, code):
    reply = server.run(language, f"```{language}\n{code}\n```")
    assert (reply.status, reply.stdout) == ("runtime_error", "started")
    line = len(code.splitlines())
    assert f":{line}" in reply.stderr or f"line {line}" in reply.stderr
    assert "onyx" not in reply.stderr.replace("/onyx/build/main", "")


@program("recurse")
def test_deep_recursion(server, language, code):
    assert server.run(language, code).stdout == "started300000\n"


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "raise MemoryError"),
        ("java", "class A { public static void main(String[] a) { var x = new long[1 << 30]; } }"),
        (
            "java",
            "class A { public static void main(String[] a) {"
            " java.util.concurrent.CompletableFuture.supplyAsync(() -> new long[1 << 30]).join();"
            " } }",
        ),
    ],
    ids=["python", "java", "java-wrapped"],
)
def test_one_huge_allocation_is_out_of_memory(server, language, code):
    assert server.run(language, code).status == "out_of_memory"


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("node", 'console.error("FATAL ERROR: JavaScript heap out of memory"); process.abort()'),
        (
            "java",
            "class A { public static void main(String[] a) {"
            " try { var x = new long[1 << 30]; } catch (Error e) { e.printStackTrace(); }"
            " System.exit(3); } }",
        ),
        (
            "java",
            "class A { public static void main(String[] a) { for (;;) { var t = new Thread("
            "java.util.concurrent.locks.LockSupport::park); t.setDaemon(true); t.start(); } } }",
        ),
    ],
    ids=["node", "java", "java-threads"],
)
def test_talk_of_memory_is_not_out_of_memory(server, language, code):
    assert server.run(language, code).status == "runtime_error"
