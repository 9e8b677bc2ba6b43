"""`shell`: a script with the language's toolchain, files, packages and session."""

import uuid

import pytest

KEEP = {
    "python": ("x = 42", "print(x)"),
    "node": ("let x = 42", "console.log(x)"),
    "typescript": ("enum E { X = 42 }\nconst x: number = E.X", "console.log(x && E.X)"),
}
SCRIPTS = {
    "ends": ("echo a >made", "ok"),
    "fails": ("exit 3", "runtime_error"),
    "leaves children": ("setsid yes >/dev/null & timeout 99 yes >/dev/null &", "ok"),
    "ignores the interrupt": ("trap '' INT TERM; timeout 99 sleep 99", "timeout"),
    "floods": ("yes $(seq 99)", "output_limit"),
}
TOOLS = {
    "python": "python -c 'print(42)'",
    "node": "npm init -y >&2 && npm pkg set scripts.test='echo 42' && npm --silent test",
    "typescript": """echo 'enum E { X = 42 }; console.log(E.X)' >a.test.ts
        node --test | grep -qx 42 && node a.test.ts""",
    "java": "echo 'void main() { IO.println(42); }' >A.java && java A.java",
    "c": """printf 'int main() { int n = 42;\\nreturn *(int *)0 + n; }' >a.c && gcc -g a.c
        gdb -batch -ex run -ex 'print n' ./a.out 2>&1 | sed -n 's/^$1 = //p'""",
    "cpp": """echo 'int main() { return 42; }' >a.cpp
        printf 'cmake_minimum_required(VERSION 3.20)\\nproject(a CXX)\\n' >CMakeLists.txt
        echo 'add_executable(a a.cpp)' >>CMakeLists.txt
        cmake -B /tmp/b >&2 && cmake --build /tmp/b >&2; /tmp/b/a; echo $?""",
    "rust": """cargo new -q /tmp/a && cd /tmp/a && cargo fmt --check
        echo 'fn main() { let a = [1]; if a.len() == 0 {} }' >src/main.rs
        cargo clippy 2>&1 | grep -q len_zero && echo 42""",
    "go": """go mod init a
        echo 'package a; import "testing"; func TestA(*testing.T) {}' >a_test.go
        go test ./... >&2 && echo 42""",
}


@pytest.fixture
def run(server):
    name = uuid.uuid4().hex
    return lambda language, code, **more: server.run(language, code, session=name, **more)


def test_a_script_gets_the_calls_input_and_gives_back_its_files(server, language):
    code = 'words=("$@"); echo "${words[1]} $(cat) $(cat given)" >made; exit 3'
    reply = server.run(language, code, shell=True, args=["a", "b"], stdin="c", files={"given": "d"})
    assert (reply.status, reply.exit_code, reply.compile_ms) == ("runtime_error", 3, None), reply
    assert [(file["path"], file["text"]) for file in reply.files] == [("made", "b c d\n")]


def test_the_image_has_what_programs_take_for_granted(server, language):
    code = """TZ=US/Eastern date -d @0 +%Z; LC_ALL=en_US.UTF-8 env printf "%'d\\n" 1000
        getent hosts "$(hostname)" | grep -c sandbox"""
    assert server.run(language, code, shell=True).stdout == "EST\n1,000\n1\n"


def test_the_image_has_every_tool_that_a_hint_would_promise(server, catalog, language):
    tools = catalog.find(language).settings.tools
    code = 'for each; do command -v "$each" >/dev/null || echo "$each"; done'
    assert server.run(language, code, shell=True, args=list(tools)).stdout == ""


@pytest.mark.parametrize("language", TOOLS)
def test_a_toolchains_own_commands_work(server, language):
    reply = server.run(language, TOOLS[language], shell=True, timeout=100)
    assert reply.stdout == "42\n", reply


@pytest.mark.parametrize("language", KEEP)
def test_scripts_cost_a_session_no_variables(run, language):
    define, use = KEEP[language]
    run(language, "true", shell=True)
    run(language, define)
    for script, status in SCRIPTS.values():
        reply = run(language, script, shell=True, timeout=1 if status == "timeout" else 60)
        assert (reply.status, reply.session) == (status, "resumed"), reply
        assert all(warning.startswith("Still running") for warning in reply.warnings)
    left = run(language, "cat made", shell=True)
    assert left.stdout == "a\n"
    assert run(language, use).stdout == "42\n"


@pytest.mark.parametrize("language", ["python"])
def test_a_script_that_kills_the_runtime_costs_the_variables_alone(run, language):
    run(language, "x = open('made', 'w').write('a')")
    assert run(language, "pkill -KILL python3; sleep 0.3", shell=True).status == "ok"
    reply = run(language, "open('made').read(), 'x' in globals()")
    assert reply.value == "('a', False)"
    assert "variables were lost" in reply.warnings[0]


@pytest.mark.parametrize(
    ("language", "code", "shell", "has_it"),
    [
        ("bash", "go version 2>&1 | cat", False, "go"),
        ("java", "jq -n 1", True, "bash"),
        ("python", "import subprocess\nsubprocess.run(['cmake'])", False, "c"),
        ("node", "require('child_process').execFileSync('cargo')", False, "rust"),
        ("bash", "frobnicate", False, None),
        ("python", "print('sh: line 1: gcc: command not found')", False, None),
        ("python", "open('cargo')", False, None),
    ],
)
def test_a_missing_tool_is_found_in_another_language(server, language, code, shell, has_it):
    hint = server.run(language, code, shell=shell).hint or ""
    assert (f'{{"language": "{has_it}", "shell": true}}' in hint) if has_it else "shell" not in hint


@pytest.mark.parametrize(
    ("language", "code", "hint"),
    [
        ("typescript", "tsc --noEmit", "Name its package in `packages`"),
        ("node", "npm install zod", "libraries in `packages`"),
        ("rust", "echo 'extern crate obscure; fn main() {}' | rustc -", '["obscure"]'),
    ],
)
def test_a_script_that_lacks_a_package_is_told_so(server, language, code, hint):
    assert hint in server.run(language, code, shell=True).hint
