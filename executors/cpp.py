from onyx import Executor


class Cpp(Executor):
    name = "cpp"
    aliases = ("c++", "cxx")
    description = "-O2, gnu++23 from gcc 14"
    source = "main.cpp"
    support = "support/gcc"
    compile = ("sh", "/onyx/support/compile.sh", "g++", "main.cpp")
    companions = (".cpp", ".cc", ".cxx", ".c")
    run = ("/onyx/build/main",)
    self_test = '#include <iostream>\nint main() { std::cout << 6 * 7 << "\\n"; }'
