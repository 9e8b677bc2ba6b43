from onyx import Executor


class Cpp(Executor):
    name = "cpp"
    aliases = ("c++", "cxx")
    description = "gnu++20 -O2"
    source = "main.cpp"
    support = "support/cpp"
    compile = (
        *("env", "TMPDIR=/onyx/build"),  # A session may have filled /tmp.
        *("sh", "/onyx/support/compile.sh", "main.cpp"),
    )
    companions = (".cpp", ".cc", ".cxx", ".c")
    run = ("stdbuf", "-o0", "/onyx/build/main")  # A crash would lose what stdio had buffered.
    self_test = '#include <iostream>\nint main() { std::cout << 6 * 7 << "\\n"; }'
