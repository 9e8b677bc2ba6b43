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
        "compact source": "record P(int n) {}\nList<P> all = List.of(new P(42));\nvoid main() { IO.println(all.getFirst().n()); }",
        "instance main with arguments": "class A { int n = 42; void main() {} protected void main(String... a) { IO.println(n); } }",
        "static main without arguments": "class A { static void main() { IO.println(42); } }",
        "inherited instance main": "interface I { default void main() { IO.println(42); } }\nabstract class B implements I {}\nclass A extends B {}",
        "a helper called main": f"public class Menu {{ void main() {{}} }}\nclass B {{ {MAIN} }}",
        "virtual threads": "void main() throws Exception { Thread.startVirtualThread(() -> IO.println(42)).join(); }",
        "a launcher's name": f"public class Compiler {{ {MAIN} }}",
        "sized by the cap": "class A { public static void main(String[] a) { var r = Runtime.getRuntime(); System.out.println(r.maxMemory() < 1L << 31 ? 41 + r.availableProcessors() : 0); } }",
    },
    "node": {
        "runaway recursion": "const f = n => f(n + 1) + 1; try { f(0) } catch (e) { console.log(e instanceof RangeError && 42) }",
        "exports with await": "exports.n = await 42; console.log(module.exports.n)",
        "a type argument alone": "console.log(new Set<number>([1, 1]).size + 41)",
        "a type argument in a string": "x = 'new Set<number>('; console.log(42)",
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
        "heap sized by the cap": "console.log(require('v8').getHeapStatistics().heap_size_limit < 2 ** 31 && 42)",
    },
    "typescript": {
        "classes": "abstract class A<T> { constructor(protected readonly n: T) {} }\nclass B extends A<number> { get = () => this.n }\nconsole.log(new B(42).get() satisfies number)",
        "namespace and const enum": "namespace N { export const enum E { X = 42 } }\nconsole.log(N.E.X)",
        "wrong types": "const n: string = 42; console.log(n)",
        "require.main": "import * as os from 'os';\nexport const n = 42;\nif (require.main === module && os.EOL) console.log(n)",
        "await with require": "const n: number = await 42; console.log(require('os') && __dirname && n)",
        "import.meta": "console.log((import.meta.url as string).endsWith('.ts') && 42)",
        "own __dirname": "import { dirname } from 'path';\nimport { fileURLToPath } from 'url';\nconst __dirname: string = dirname(fileURLToPath(import.meta.url));\nconsole.log(__dirname === process.cwd() && 42)",
        "strict mode": "try { (Object.freeze({}) as any).n = 1 } catch { console.log(42) }",
        "property and parameter decorators": "const D = (_: any, key?: string) => { if (key) console.log(key.length * 21) };\nclass A { @D ab = 1; constructor(@D n: number) {} }",
        "decorator": "const twice = (f: any, _: ClassMethodDecoratorContext) => () => 2 * f();\nclass A { @twice n() { return 21 } }\nconsole.log(new A().n())",
        "older decorator": "function twice(t: any, k: string, d: PropertyDescriptor) { d.value = () => 42 }\nclass A { @twice n() { return 21 } }\nconsole.log(new A().n())",
        "worker": "import { Worker, isMainThread } from 'worker_threads';\nenum E { X = 42 }\nif (isMainThread) new Worker(__filename); else console.log(E.X)",
    },
    "go": {
        "current syntax": 'package main\nimport ("fmt"; "maps"; "slices"; "sync")\nfunc main() { var w sync.WaitGroup; m := map[int]int{}; w.Go(func() { for i := range 43 { m[i] = i } }); w.Wait(); fmt.Println(slices.Max(slices.Collect(maps.Keys(m)))) }',
        "a server on loopback": 'package main\nimport ("io"; "net/http"; "net/http/httptest"; "os")\nfunc main() { s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "42\\n") })); r, _ := http.Get(s.URL); io.Copy(os.Stdout, r.Body) }',
    },
    "c": {
        "what GCC 12 warned of": '#include <stdio.h>\nf() { return; }\nint main() { long *p = &main; int n = p; puts("42"); }',
        "every thread taken": '#include <pthread.h>\n#include <stdio.h>\n#include <unistd.h>\nvoid *f(void *p) { pause(); return p; }\nint main() { pthread_t t; for (int i = 0; i < 200; i++) pthread_create(&t, 0, f, 0); usleep(400000); puts("42"); }',
        "posix": '#include <stdio.h>\n#include <string.h>\n#include <math.h>\nint main(int n, char **v) { printf("%s%.0f\\n", strdup("4"), cbrt(7 + n) + M_PI * 0); }',
        "c11 threads": '#include <stdio.h>\n#include <threads.h>\nint f(void *p) { return 42; }\nint main() { thrd_t t; int r; thrd_create(&t, f, 0); thrd_join(t, &r); printf("%d\\n", r); }',
    },
    "cpp": {
        "C++23": '#include <expected>\n#include <print>\n#include <stacktrace>\nint main() { std::stacktrace::current(); std::println("{}", *std::expected<int, int>(42)); }',
        "threads": "#include <future>\n#include <iostream>\nint main() { std::cout << std::async([] { return 42; }).get() << std::endl; }",
        "macro before the header": "#define _GLIBCXX_DEBUG\n#include <bits/stdc++.h>\nint main() { std::cout << (sizeof(std::vector<int>) > 24 ? 42 : 0) << '\\n'; }",
        "NDEBUG before the header": "#define NDEBUG\n#include <bits/stdc++.h>\nint main() { assert(false); puts(\"42\"); }",
        "names that only bits would take": "#include <iostream>\nusing namespace std;\nint vector = 40, accumulate = 2;\nint main() { cout << ::vector + accumulate << '\\n'; }",
        "header twice": "#include <iostream>\n#include <bits/stdc++.h>\n#include <iostream>\nint main() { std::cout << std::gcd(84, 42) << '\\n'; }",
    },
    "rust": {
        "2021 alone": 'extern "C" { fn abs(n: i32) -> i32; }\nfn main() { let gen = unsafe { abs(-42) }; println!("{gen}"); }',
        "2024, and the errors do not say so": 'fn all(v: &[u8]) -> impl Iterator<Item = &u8> { v.iter() }\nfn f(_: &dyn Future<Output = ()>) {}\nfn main() { f(&async {}); println!("{}", all(&[42]).sum::<u8>()); }',
        "own allocator": '#[global_allocator] static A: std::alloc::System = std::alloc::System;\nfn main() { println!("{}", 42.to_string()); }',
    },
    "python": {
        "dropped modules": "import warnings; warnings.simplefilter('ignore')\nimport aifc, asynchat, asyncore, audioop, cgi, cgitb, chunk, crypt, imghdr, imp, mailcap, nntplib, pipes, pkg_resources, smtpd, sndhdr, sunau, telnetlib, uu, xdrlib\nfrom distutils.version import LooseVersion\nprint(LooseVersion('1.10') > LooseVersion('1.9') and 42)",
        "a pool with no main guard": "from concurrent.futures import ProcessPoolExecutor as P\ndef f(n): return 2 * n\nprint(*P().map(f, [21]))",
        "another start method": "import multiprocessing as m\nm.set_start_method('spawn')\nprint(m.get_start_method() == 'spawn' and 42)",
        "deep cached recursion": "import functools, sys\nsys.setrecursionlimit(10**6)\nf = functools.cache(lambda n: n and 1 + f(n - 1))\nprint(f(100000) - 99958)",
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
        (
            "rust",
            "fn main() { if let Some(n) = Some(1) && n > 0 {}\nabsent(); }",
            "1 previous error",
        ),
        ("go", "package main\nfunc main() { absent() }", "main.go:2"),
        ("go", "package tool\nfunc F() {}", "main package"),
    ],
    ids=[
        "no main",
        "file named for the class",
        "no header that was not asked for",
        "the errors of its own edition",
        "true line",
        "no main package",
    ],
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


@pytest.mark.parametrize("language", ["go"])
def test_go_builds_the_files_and_packages_that_come_with_it(server, language):
    code = 'package main\nimport ("fmt"; "app/n")\nfunc main() { fmt.Print(n.N + m) }'
    files = {
        "go.mod": "module app",
        "n/n.go": "package n\nconst N = 40",
        "m.go": "package main\nconst m = 2",
    }
    reply = server.run("golang", code, files=files)
    assert (reply.stdout, reply.files) == ("42", []), reply
