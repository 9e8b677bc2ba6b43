"""A call's own code is not in its project's tree, and still finds the project's modules."""

import pytest

from tests.support.server import onyx
from tests.support.trees import apply, tree

PROJECT = {
    "lib.py": "answer = 42\n",
    "lib.sh": "answer=42\n",
    "lib.cjs": "exports.answer = 42;\n",
    "lib.mjs": "export const answer = 42;\n",
    "typed.ts": "export const answer: number = 42;\n",
    "lib.h": "int answer = 42;\n",
    "lib.rs": "pub const ANSWER: i32 = 42;\n",
    "lib.go": "package lib\n\nconst Answer = 42\n",
    "go.mod": "module example.com/lib\n\ngo 1.21\n",
}
NODE_LISTS = "console.log(answer, ...fs.readdirSync('.'));"
PROGRAMS = [
    ("python", "import os, lib\nprint(lib.answer, *os.listdir())"),
    (
        "bash",
        '(ls -A) >/tmp/all\n. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"; echo $answer; cat /tmp/all',
    ),
    ("node", f"const fs = require('fs'), {{answer}} = require('./lib.cjs'); {NODE_LISTS}"),
    ("node", f"import fs from 'fs'; import {{answer}} from './lib.mjs'; {NODE_LISTS}"),
    ("typescript", f"import fs from 'fs'; import {{answer}} from './typed'; {NODE_LISTS}"),
    (
        "typescript",
        f"import fs from 'fs'; const {{answer}} = await import('./typed'); {NODE_LISTS}",
    ),
    (
        "c",
        '#include <stdio.h>\n#include <stdlib.h>\n#include "lib.h"\n'
        'int main() { printf("%d\\n", answer); return system("ls -A"); }',
    ),
    (
        "rust",
        'mod lib; fn main() { println!("{}", lib::ANSWER); '
        'std::process::Command::new("ls").arg("-A").status().unwrap(); }',
    ),
    (
        "go",
        'package main\nimport ("fmt"; "os"; "example.com/lib")\n'
        "func main() { fmt.Println(lib.Answer)\n"
        'all, _ := os.ReadDir("."); for _, each := range all { fmt.Println(each.Name()) } }',
    ),
    (
        "java",
        'void main() { IO.println(42 + " " + String.join(" ", new java.io.File(".").list())); }',
    ),
]


@pytest.fixture
def run(serve, put, tmp_path):
    put({f"app/{name}": text for name, text in PROJECT.items()})
    server = serve(flags=["--project-root", tmp_path])
    return lambda language, code, **more: server.run(language, code, project="app", **more)


@pytest.mark.parametrize(("language", "code"), PROGRAMS, ids=[name for name, _ in PROGRAMS])
def test_a_program_sees_only_the_project(run, language, code):
    for session in None, "s", "s":
        reply = run(language, code, session=session)
        assert sorted(reply.stdout.split()) == sorted(["42", *PROJECT]), reply
        assert (reply.diff, reply.files) == ("", [])


@pytest.mark.parametrize(("language", "code"), PROGRAMS, ids=[name for name, _ in PROGRAMS])
def test_each_case_sees_only_the_project(run, language, code):
    reply = run(language, code, cases=[{}] * 3)
    seen = [sorted(case["stdout"].split()) for case in reply.cases]
    assert (seen, reply.diff, reply.files) == ([sorted(["42", *PROJECT])] * 3, "", []), reply


@pytest.mark.parametrize(
    "change", ["rm lib.py", "mv lib.py x", "echo >>lib.py", "mkdir main.sh", "chmod -w ."]
)
def test_a_case_finds_nothing_of_the_one_before(run, change):
    reply = run(
        "bash", f"ls -A; cat lib.py; touch x && rm x && {change} && echo ok", cases=[{}] * 3
    )
    [said] = {case["stdout"] for case in reply.cases}
    assert said.endswith("42\nok\n")


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("bash", "cat lib.py >/dev/null; stat -c %i lib.py"),
        ("python", "import os; print(os.stat('lib.py').st_ino)"),
    ],
)
def test_the_project_is_not_copied_anew_for_a_case_that_changes_nothing(run, language, code):
    [inode] = {case["stdout"] for case in run(language, code, cases=[{}] * 3).cases}
    assert int(inode)


@pytest.mark.slow
@pytest.mark.parametrize("code", [code for name, code in PROGRAMS if name == "node"])
def test_node_20_sees_only_the_project(run, code):
    assert onyx("pull", "node@20").returncode == 0
    reply = run("node", code, version="20")
    assert (sorted(reply.stdout.split()), reply.diff) == (sorted(["42", *PROJECT]), ""), reply


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "import os\nprint(*os.listdir(os.path.dirname(__file__)))"),
        (
            "node",
            "import fs from 'fs'; import path from 'path'; import {fileURLToPath} from 'url';\n"
            "const __filename = fileURLToPath(import.meta.url); new URL('a', import.meta.url);\n"
            "if (process.argv[1] === fileURLToPath(import.meta.url))\n"
            "  console.log(...fs.readdirSync(path.dirname(__filename)))",
        ),
        ("node", "process.execPath; console.log(...require('fs').readdirSync('.'))"),
    ],
)
def test_a_program_that_does_not_open_its_own_file_does_not_meet_it(run, language, code):
    assert sorted(run(language, code).stdout.split()) == sorted(PROJECT)


@pytest.mark.parametrize("shell", [False, True])
def test_a_search_and_replace_does_not_meet_its_own_script(run, shell, tmp_path):
    code = "grep -rl answer . | xargs sed -i s/answer/reply/\n! grep -rq answer ."
    reply = run("bash", code, shell=shell)
    apply(reply.diff, tmp_path / "app")
    assert (reply.status, tree(tmp_path / "app").keys()) == ("ok", PROJECT.keys())


def test_a_file_that_takes_the_sources_name_is_the_projects(run):
    run("bash", "echo 1 >$0; ln -s lib.sh script.sh", session="s")
    reply = run("bash", "cat main.sh script.sh", session="s", shell=True)
    assert (reply.stdout, reply.diff.count("new file")) == ("1\nanswer=42\n", 2)


@pytest.mark.parametrize(
    ("language", "code", "said"),
    [
        ("python", "x = 1\nraise ValueError(x)", "line 2, in <module>\n    raise ValueError(x)"),
        (
            "python",
            "import pathlib\nprint(open(pathlib.Path(__file__).parent / 'lib.py').read())",
            "42",
        ),
        (
            "python",
            "import lib, pytest\ndef test_it(): assert lib.answer\n"
            "if __name__ == '__main__': pytest.main([__file__])",
            "1 passed",
        ),
        (
            "python",
            "import os\nhere = __file__\nprint(open(os.path.dirname(here) + '/lib.py').read())",
            "42",
        ),
        (
            "python",
            "import multiprocessing as m\ndef f(n): return n * 7\n"
            "if __name__ == '__main__': print(m.get_context('spawn').Pool(1).map(f, [6]))",
            "[42]",
        ),
        ("node", "import fs from 'fs'; console.log(fs.realpathSync(process.argv[1]))", "main.mjs"),
        ("python", "import os\nprint(os.path.exists(__file__) == True)", "True"),
        ("node", "require('fs').createReadStream(__filename).pipe(process.stdout)", "pipe("),
        (
            "node",
            "import fs from 'fs'; console.log(fs.readFileSync(new URL(import.meta.url), 'utf8'))",
            "utf8",
        ),
        ("bash", "if then", "line 1: `if then'"),
        ("bash", "#!/bin/bash\nno_such_command", "main.sh: line 2: no_such_command"),
        ("go", "package main\n\nfunc main() {\n\tnope()\n}", "./main.go:4:2: undefined: nope"),
        ("go", "package main\n\nfunc main() {\n\tpanic(1)\n}", "/workspace/main.go:4"),
        (
            "go",
            'package main\nimport ("testing"; "example.com/lib")\n'
            "func TestIt(t *testing.T) { t.Log(lib.Answer) }",
            "main.go:3: 42",
        ),
        (
            "node",
            "const {Worker, isMainThread} = require('worker_threads');\n"
            "isMainThread ? new Worker(__filename) : console.log('in the worker');",
            "in the worker",
        ),
    ],
)
def test_a_program_still_knows_its_own_lines_and_place(run, language, code, said):
    reply = run(language, code)
    assert (said in reply.text, reply.diff) == (True, ""), reply


def test_c_has_patch_valgrind_and_python(server):
    code = """
        echo 'int main() { __builtin_malloc(7); }' >a.c && gcc -O0 -g -w a.c
        valgrind --leak-check=full ./a.out; patch --version; python -c 'print(6 * 7)'
    """
    reply = server.run("c", code, shell=True)
    assert "definitely lost: 7 bytes" in reply.stderr
    assert ("GNU patch" in reply.stdout, reply.stdout.split()[-1]) == (True, "42")
