from onyx import Executor

NATIVE_PRODUCTS = ("CMakeFiles/", ".deps/", ".libs/", "autom4te.cache/")
"""Other languages' images have a C compiler too."""


class Gcc(Executor):
    """What C and C++ share."""

    support = "../c/support"
    run = ("/onyx/build/main",)
    env = {"ONYX_STOP_SIGNAL": "XCPU"}  # output.c then writes out what it holds.
    products = NATIVE_PRODUCTS
    leftovers = {
        "builds": "*.[oa] *.l[oa] *.so *.so.* *.gcda *.gcno CMakeCache.txt cmake_install.cmake "
        "CTestTestfile.cmake CTestCostData.txt LastTest*.log",
        "manifests": "CMakeLists.txt",
        "markers": "CMakeCache.txt",
        "scratch": r"(.*/)?CMakeFiles/|(.*/)?(CMake\w*|install_manifest)\.txt$"
        r"|(.*/)?compile_commands\.json$",
    }
    hints = {
        r"fatal error: [\w+]+[/.][\w/.+]+: No such file": "Only the standard library is installed.",
        "undefined reference to .main'": "It needs a main function.",
    }
    symptoms = {"no_memory": "std::bad_alloc", "buffering": r"sync_with_stdio\((?:false|0)\)"}


class C(Gcc):
    name = "c"
    description = "gnu17 -O2, libm, threads"
    source = "main.c"
    compile = ("sh", "/onyx/support/compile.sh", "gcc", "main.c")
    companions = (".c",)
    suggest_on = {"12": [r"conflicting types for .(strlcpy|strlcat|arc4random\w*)."]}
    self_test = '#include <stdio.h>\nint main(void) { printf("%d\\n", 6 * 7); }'
