"""The variety in ordinary code. Every program here prints 42."""

# ruff: noqa: E501

import pytest

MAIN = "public static void main(String[] a) { System.out.println(42); }"

PROGRAMS = {
    "java": {
        "no public class": f"class A {{}} class B {{ {MAIN} }}",
        "main outside the public class": f"public class Solution {{}}\nclass Demo {{ {MAIN} }}",
        "two public classes": f"public class A {{}}\npublic class B {{ {MAIN} }}",
        "two mains": f"class A {{ public static void main(String[] a) {{}} }}\npublic class B {{ {MAIN} }}",
        "nested main": f"package a.b;\npublic class A {{ static class B {{ {MAIN} }} }}",
        "Main among several": f"class Tests {{ public static void main(String[] a) {{}} }}\nclass Main {{ {MAIN} }}",
        "runaway recursion": "class A { static int f(int n) { return f(n + 1) + 1; } public static void main(String[] a) { try { f(0); } catch (StackOverflowError e) { System.out.println(42); } } }",
        "enum": f"enum E {{ X; {MAIN} }}",
        "interface": f"interface I {{ {MAIN} }}",
        "c-style array": "class A { static void main(final String a[]) { System.out.println(42); } }",
        "decoy in a text block": f'class A {{ String s = """\npublic class Z {{ {MAIN} }}\n"""; {MAIN} }}',
        "unicode name": f"public class Größe {{ {MAIN} }}",
        "inherited main": f"class Base {{ {MAIN} }}\npublic class Main extends Base {{}}",
        "a launcher's name": f"public class Compiler {{ {MAIN} }}",
        "sized by the cap": "class A { public static void main(String[] a) { var r = Runtime.getRuntime(); System.out.println(r.maxMemory() < 1 << 30 ? 41 + r.availableProcessors() : 0); } }",
    },
    "node": {
        "runaway recursion": "const f = n => f(n + 1) + 1; try { f(0) } catch (e) { console.log(e instanceof RangeError && 42) }",
        "exports with await": "exports.n = await 42; console.log(module.exports.n)",
        "export": "export const n = 42; console.log(n)",
        "import.meta": "console.log(import.meta.url.startsWith('file:') && 42)",
        "await in a call": "console.log(await Promise.resolve(42))",
        "await in a template": "console.log(`${await 42}`)",
        "import and require": "import os from 'os'; console.log(require('path').sep && __dirname && 42)",
        "own require": "import { createRequire } from 'module'; const require = createRequire(import.meta.url); console.log(require('os') && 42)",
        "require.main with await": "await 0; if (require.main === module) console.log(42)",
        "import in a string": "const s = `\nimport x from 'y'`; x = 42; console.log(x)",
        "shebang": "#!/usr/bin/env node\nconsole.log(await 42)",
        "user": "console.log(require('os').userInfo().uid - 958)",
        "heap sized by the cap": "console.log(require('v8').getHeapStatistics().heap_size_limit < 2 ** 30 && 42)",
    },
    "c": {
        "every thread taken": '#include <pthread.h>\n#include <stdio.h>\n#include <unistd.h>\nvoid *f(void *p) { pause(); return p; }\nint main() { pthread_t t; for (int i = 0; i < 200; i++) pthread_create(&t, 0, f, 0); usleep(400000); puts("42"); }',
        "posix": '#include <stdio.h>\n#include <string.h>\n#include <math.h>\nint main(int n, char **v) { printf("%s%.0f\\n", strdup("4"), cbrt(7 + n) + M_PI * 0); }',
        "c11 threads": '#include <stdio.h>\n#include <threads.h>\nint f(void *p) { return 42; }\nint main() { thrd_t t; int r; thrd_create(&t, f, 0); thrd_join(t, &r); printf("%d\\n", r); }',
    },
    "cpp": {
        "threads": "#include <future>\n#include <iostream>\nint main() { std::cout << std::async([] { return 42; }).get() << std::endl; }",
        "macro before the header": "#define _GLIBCXX_DEBUG\n#include <bits/stdc++.h>\nint main() { std::cout << (sizeof(std::vector<int>) > 24 ? 42 : 0) << '\\n'; }",
        "NDEBUG before the header": "#define NDEBUG\n#include <bits/stdc++.h>\nint main() { assert(false); puts(\"42\"); }",
        "names that only bits would take": "#include <iostream>\nusing namespace std;\nint vector = 40, accumulate = 2;\nint main() { cout << ::vector + accumulate << '\\n'; }",
        "header twice": "#include <iostream>\n#include <bits/stdc++.h>\n#include <iostream>\nint main() { std::cout << std::gcd(84, 42) << '\\n'; }",
    },
    "rust": {
        "own allocator": '#[global_allocator] static A: std::alloc::System = std::alloc::System;\nfn main() { println!("{}", 42.to_string()); }',
    },
    "python": {
        "long expression": f"print({'+'.join(['0'] * 1500)} + 42)",
        "tilde fence": "~~~\nprint(42)\n~~~\n",
        "fence in a string": "````python\ns = '''\n```\n'''\nprint(42)\n````",
        "user": "import getpass, os, pathlib, pwd\n(pathlib.Path.home() / 'x').touch()\nprint(getpass.getuser() and pwd.getpwuid(os.getuid()) and 42)",
    },
    "bash": {
        "tee": "exec > >(tee /tmp/log) 2>&1; echo 42",
        "busy filter": "exec > >(t=${EPOCHREALTIME/./}; while ((${EPOCHREALTIME/./} - t < 150000)); do :; done; cat); echo 42",
        "kill 0": "trap 'trap : TERM; kill 0' EXIT; sleep 99 & echo 42",
        "many orphans": "for i in {1..200}; do (true &); done; echo 42",
        "device files": "echo 42 >/dev/stdout",
        "own script": "printf '#!/bin/sh\\necho 42' >/tmp/s; chmod +x /tmp/s; /tmp/s",
    },
}  # fmt: skip

PAIRS = {
    f"{name}-{kind}": (name, code) for name in PROGRAMS for kind, code in PROGRAMS[name].items()
}


@pytest.mark.parametrize(("language", "code"), PAIRS.values(), ids=PAIRS)
def test_runs_the_first_time(server, language, code):
    reply = server.run(language, code)
    assert (reply.status, reply.stdout, reply.stderr) == ("ok", "42\n", ""), reply


@pytest.mark.parametrize(
    ("language", "code", "said"),
    [
        ("java", "public class Solution { int f() { return 1; } }", "main(String[] args)"),
        ("java", "public class Solution {\n int f() { return x; } }", "Solution.java:2"),
        ("cpp", "#include <iostream>\nint main() { std::map<int, int> m; }", "map"),
    ],
    ids=["no main", "file named for the class", "no header that was not asked for"],
)
def test_what_must_not_compile(server, language, code, said):
    reply = server.run(language, code)
    assert reply.status == "compile_error"
    assert said in reply.compile_output


@pytest.mark.parametrize(
    ("code", "value"),
    [("x = 1", None), ("None", None), ("0", "0"), ("print(1)", None), ("1\n'é'", "'é'")],
)
def test_python_value(server, code, value):
    assert server.run("python", code).value == value
