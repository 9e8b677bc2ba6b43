"""The same small programs in every bundled language. Each first prints "started"."""

# ruff: noqa: E501

import pytest

FRAMES = {
    "python": 'import os, sys, time\nprint("started", end="")\n%s',
    "bash": "printf started\n%s",
    "node": 'process.stdout.write("started");\n%s',
    "java": "import java.util.*;\npublic class Job { static List<long[]> kept = new ArrayList<>();"
    " static int depth(int n) { return n == 0 ? 0 : 1 + depth(n - 1); }"
    ' public static void main(String[] args) throws Exception { System.out.print("started");\n%s } }',
    "c": "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include <assert.h>\n"
    "int depth(int n) { volatile char pad[200]; pad[0] = 1; return n ? depth(n - 1) + pad[0] : 0; }\n"
    'int main(int argc, char **argv) { printf("started");\n%s }',
    "cpp": "#include <iostream>\n#include <vector>\n#include <cassert>\n"
    "int depth(int n) { volatile char pad[200]; pad[0] = 1; return n ? depth(n - 1) + pad[0] : 0; }\n"
    'int main(int argc, char **argv) { std::cout << "started";\n%s }',
    "go": 'package main\nimport ("fmt"; "io"; "os"; "os/exec"; "strings")\n'
    "var _, _, _, _ = io.Copy, os.Exit, exec.Command, strings.Repeat\n"
    "func depth(n int) int { if n == 0 { return 0 }; return 1 + depth(n-1) }\n"
    'func main() { fmt.Print("started")\n%s }',
    "typescript": 'enum Word { first = "started" }\ntype Unused = {\n  n: number\n};\n'
    "process.stdout.write(Word.first as string);\n%s",
    "rust": "#![allow(unused)]\nuse std::{hint::black_box, io::*};\n"
    "fn depth(n: u32) -> u32 { if n == 0 { 0 } else { black_box(depth(n - 1)) + black_box([1; 50])[0] } }\n"
    'fn main() { print!("started"); stdout().flush();\n%s }',
}

BODIES = {
    "echo": {
        "python": 'print(*sys.argv[1:], sys.stdin.buffer.read().decode(), sep="|", end=""); print("é", file=sys.stderr)',
        "bash": 'printf "%s|" "$@"; cat; echo é >&2',
        "node": 'process.stdout.write(process.argv.slice(2).join("|") + "|"); process.stdin.pipe(process.stdout); console.error("é")',
        "java": 'for (String a : args) System.out.print(a + "|"); System.in.transferTo(System.out); System.out.flush(); System.err.println("é");',
        "c": 'for (int i = 1; i < argc; i++) printf("%s|", argv[i]); for (int c; (c = getchar()) != EOF;) putchar(c); fputs("é\\n", stderr);',
        "cpp": 'for (int i = 1; i < argc; i++) std::cout << argv[i] << "|"; std::cout << std::cin.rdbuf(); std::cerr << "é\\n";',
        "go": 'for _, a := range os.Args[1:] { fmt.Print(a + "|") }; io.Copy(os.Stdout, os.Stdin); println("é")',
        "rust": 'for a in std::env::args().skip(1) { print!("{a}|"); } copy(&mut stdin(), &mut stdout()); eprintln!("é");',
    },
    "spin": {
        "python": "while True: pass",
        "bash": "while :; do :; done",
        "node": "for (;;);",
        "java": "for (;;);",
        "c": "for (;;);",
        "cpp": "for (volatile int i = 0;; i = 0);",
        "go": "for {}",
        "rust": "loop {}",
    },
    "hog": {
        "python": 'kept = []\nwhile True: kept.append(b"x" * 10**7)',
        "bash": "tail /dev/zero",
        "node": "const kept = []; for (;;) kept.push(new Array(1e6).fill(1.5));",
        "java": "for (;;) kept.add(new long[100_000]);",
        "c": "for (;;) { char *volatile p = malloc(1 << 24); memset(p, 1, 1 << 24); }",
        "cpp": "std::vector<std::vector<int>> kept; for (;;) kept.emplace_back(1 << 22, 1);",
        "go": 'var kept []string; for { kept = append(kept, strings.Repeat("x", 1<<24)) }',
        "rust": "let mut kept = vec![]; loop { kept.push(black_box(vec![1u8; 1 << 24])); }",
    },
    "flood": {
        "python": 'while True: print("x" * 9999)',
        "bash": "yes",
        "node": 'for (;;) console.log("x".repeat(9999));',
        "java": 'for (;;) System.out.println("x".repeat(9999));',
        "c": 'for (;;) printf("%9999d\\n", 1);',
        "cpp": "for (;;) std::cout << std::string(9999, 'x');",
        "go": 'for { fmt.Println(strings.Repeat("x", 9999)) }',
        "rust": 'loop { println!("{}", "x".repeat(9999)); }',
    },
    "exit 137": {
        "python": "sys.exit(137)",
        "bash": "exit 137",
        "node": "process.exit(137)",
        "java": "System.exit(137);",
        "c": "return 137;",
        "cpp": "return 137;",
        "go": "os.Exit(137)",
        "rust": "std::process::exit(137);",
    },
    "assert": {
        "python": "assert len(sys.argv) > 5",
        "node": 'require("assert")(process.argv.length > 5)',
        "java": "assert args.length > 5;",
        "c": "assert(argc > 5);",
        "cpp": "assert(argc > 5);",
        "go": "_ = os.Args[5]",
        "rust": "debug_assert!(std::env::args().count() > 5);",
    },
    "recurse": {
        "python": "sys.setrecursionlimit(10**6)\ndepth = lambda n: n and 1 + depth(n - 1)\nprint(depth(300000))",
        "node": "const depth = n => n && 1 + depth(n - 1); console.log(depth(300000))",
        "java": "System.out.println(depth(300000));",
        "c": 'printf("%d\\n", depth(300000));',
        "cpp": 'std::cout << depth(300000) << "\\n";',
        "go": "fmt.Println(depth(300000))",
        "rust": 'println!("{}", std::thread::spawn(|| depth(300000)).join().unwrap());',
    },
}
for bodies in BODIES.values():
    bodies["typescript"] = bodies["node"]


def program(kind):
    """Parametrises a test with `language` and `code`, for each language that has this program."""
    pairs = [(name, FRAMES[name] % body) for name, body in BODIES[kind].items()]
    return pytest.mark.parametrize(("language", "code"), pairs, ids=list(BODIES[kind]))
