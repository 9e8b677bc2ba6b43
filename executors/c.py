from onyx import Executor


class C(Executor):
    name = "c"
    description = "gnu17 -O2, libm, threads"
    source = "main.c"
    support = "support/c"
    compile = (
        *("env", "TMPDIR=/onyx/build"),  # A session may have filled /tmp.
        *("gcc", "-std=gnu17", "-O2", "-pipe", "-pthread", "-iquote.", "-B/opt/onyx/linker"),
        "-fsigned-char",  # As on x86, or on arm64 `char c = getchar()` would never be EOF.
        # libm is named before any source, so the linker must not drop it as unused.
        *("-o", "/onyx/build/main", "-Wl,--no-as-needed", "-lm", "main.c"),
    )
    companions = (".c",)
    run = ("stdbuf", "-o0", "/onyx/build/main")  # A crash would lose what stdio had buffered.
    self_test = '#include <stdio.h>\nint main(void) { printf("%d\\n", 6 * 7); }'
