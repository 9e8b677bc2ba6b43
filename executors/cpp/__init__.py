from ..c import Gcc


class Cpp(Gcc):
    name = "cpp"
    aliases = ("c++", "cxx")
    description = "-O2, gnu++23 from gcc 14"
    source = "main.cpp"
    compile = ("sh", "/onyx/support/compile.sh", "g++", "main.cpp")
    companions = (".cpp", ".cc", ".cxx", ".c")
    suggest_on = {
        "12": [
            "is defined in header .<cstdint>",
            "reference to .(print|println|format|expected|unexpected|generator|byteswap"
            "|unreachable). is ambiguous",
            r"call of overloaded .(print|println|format|to_underlying|byteswap)\(.* is ambiguous",
        ]
    }
    self_test = '#include <iostream>\nint main() { std::cout << 6 * 7 << "\\n"; }'
