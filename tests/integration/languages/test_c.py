"""What Onyx adds to GCC for speed changes nothing that a program means, and loses no output."""

# ruff: noqa: E501

import pytest

HEAD = """
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __cplusplus
#include <iostream>
#endif
volatile int zero;
int deep(int n) { volatile char room[999]; room[0] = n; return deep(n + 1) + room[0]; }
long writes(void) { long n = 0; char line[99]; FILE *io = fopen("/proc/self/io", "r");
  while (fgets(line, 99, io)) sscanf(line, "syscw: %ld", &n); return n; }
"""
ENDINGS = {
    "*(volatile int *)(long)zero = 1": ("runtime_error", 139),
    'printf("%s.", (char *)8)': ("runtime_error", 139),
    "deep(0)": ("runtime_error", 139),
    "abort()": ("runtime_error", 134),
    "kill(getpid(), SIGTERM)": ("runtime_error", 143),
    "for (;;) zero++": ("timeout", None),
    "pause()": ("timeout", None),
    "if (fork()) wait(0)": ("ok", 0),
}


@pytest.mark.parametrize("count", [3, 5000])
@pytest.mark.parametrize("way", ["alone", "session", "cases"])
def test_what_was_printed_is_kept_once(server, way, count):
    branches = "".join(f"case {n}: {ending}; break;\n" for n, ending in enumerate(ENDINGS))
    code = f"{HEAD}int main(int n, char **a) {{ for (n = 0; n < {count}; n++) putchar('x'); switch (atoi(a[1])) {{ {branches} }} }}"
    args = [{"args": [str(n)]} for n in range(len(ENDINGS))]
    if way == "cases":
        results = server.run("c", code, cases=args, timeout=2).cases
    else:
        session = f"printing-{count}" if way == "session" else ""
        replies = [server.run("c", code, timeout=2, session=session, **each) for each in args]
        results = [reply.raw["structuredContent"] for reply in replies]
    assert [(each["status"], each["exit_code"]) for each in results] == [*ENDINGS.values()]
    assert [len(each["stdout"]) for each in results] == [count] * len(ENDINGS)


@pytest.mark.parametrize(
    ("language", "printing", "is_buffered"),
    [
        ("c", "putchar('x')", True),
        ("c", "putchar_unlocked('x')", True),
        ("c", 'printf("%d\\n", n)', True),
        ("c", 'puts("x")', True),
        ("cpp", 'std::cout << n << "\\n"', True),
        ("c", "if (!n) setbuf(stdout, NULL); putchar('x')", False),
    ],
)
def test_a_burst_of_output_takes_few_writes(server, language, printing, is_buffered):
    code = f'{HEAD}int main() {{ for (int n = 0; n < 50000; n++) {{ {printing}; }} fprintf(stderr, "%ld", writes()); }}'
    assert (int(server.run(language, code).stderr) < 10_000) is is_buffered


def test_a_little_output_keeps_its_order_and_a_program_its_own_names(server):
    code = """
int printf(const char *, ...), system(const char *);
void _exit(int);
int putchar(int c) { return printf("[%c]", c); }
int raise, signal;
int main(void) { putchar('a'); system("printf b"); printf("%s", "cd"); _exit(0); }
"""
    assert server.run("c", code).stdout == "[a]bcd"


@pytest.mark.parametrize(
    ("head", "is_ahead"),
    [
        ("/* A\ncomment\n*/\n#include<stdio.h>\n#include<vector>\n#include<math.h>", True),
        ("#include <string>\nusing namespace std;\n#include <algorithm>", True),
        ("#include <queue>", True),
        ("#include <unordered_set>", True),
        ("#include <sstream>\n#include <map>", True),
        ("#include <print>", True),
        ("#include <stdio.h>", False),
        ("#define _GLIBCXX_DEBUG\n#include <vector>", False),
        ("#include <termios.h>\n#include <vector>", False),
    ],
)
def test_precompiled_headers_give_what_the_plain_compiler_reads(server, head, is_ahead):
    """Its macros show every header that a compiler has read, by their guards."""
    script = """
    mkdir bin; printf '#!/bin/sh\\n[ "$1" = -dumpversion ] && exec %s "$1"\\necho "$@"' "$(command -v g++)" >bin/g++; chmod +x bin/g++
    ahead=$(PATH=$PWD/bin:$PATH sh /onyx/support/compile.sh g++ a.cpp | grep -o -- '-include [^ ]*'); rm -r bin
    compiler=g++; . /onyx/support/flags.sh
    diff <(g++ $flags -E -dM a.cpp | sort) <(g++ $flags $ahead -E -dM a.cpp | sort) &&
      { [ -z "$ahead" ] || g++ $flags $ahead -H -fsyntax-only a.cpp 2>&1 | grep -c '^! '; }
    """
    reply = server.run("cpp", script, shell=True, files={"a.cpp": f"{head}\nint main() {{}}\n"})
    assert (reply.status, reply.stdout) == ("ok", "1\n" if is_ahead else ""), reply


@pytest.mark.parametrize("missing", ["std::vector<int> v", "std::sort", "std::cout", "sqrt(2)"])
def test_a_forgotten_include_is_an_error(server, missing):
    reply = server.run("cpp", f"#include <string>\nint main() {{ {missing}; }}")
    assert reply.status == "compile_error"


@pytest.mark.parametrize(
    "statement",
    [
        "if (!n) setvbuf(stdout, NULL, _IOFBF, 1 << 16); putchar(97)",
        "if (!n) setvbuf(stdout, NULL, _IOLBF, 0); putchar(97)",
        'fputs_unlocked(n % 2 ? "yes" : "no", stdout)',
        'fwrite_unlocked("abcde", 1, 1 + n % 5, stdout)',
        "std::wcout << L'a'",
    ],
)
def test_other_ways_of_printing_get_a_buffer_too(server, statement):
    code = f'{HEAD}int main() {{ for (int n = 0; n < 100000; n++) {{ {statement}; }} fprintf(stderr, "%ld", writes()); }}'
    assert 0 < int(server.run("cpp", code).stderr) < 2000


def test_printf_and_a_cout_of_its_own_come_in_the_usual_order(server):
    code = """#include <cstdio>
#include <iostream>
int main() { std::ios::sync_with_stdio(false); std::cout << "Case 1: "; printf("%.1f\\n", 1.5); }"""
    assert server.run("cpp", code).stdout == "Case 1: 1.5\n"
