from onyx import Executor


class C(Executor):
    name = "c"
    description = "gnu17 -O2, libm, threads"
    source = "main.c"
    support = "support/gcc"
    compile = ("sh", "/onyx/support/compile.sh", "gcc", "main.c")
    companions = (".c",)
    run = ("/onyx/build/main",)
    self_test = '#include <stdio.h>\nint main(void) { printf("%d\\n", 6 * 7); }'
