from onyx import Executor


class Rust(Executor):
    name = "rust"
    aliases = ("rs",)
    description = "edition 2021, optimised, overflow checks, std only"
    source = "main.rs"
    support = "support/rust"
    compile = (
        *("env", "TMPDIR=/onyx/build"),  # A session may have filled /tmp.
        *("rustc", "--edition=2021", "-O", "-Coverflow-checks", "-Cdebug-assertions"),
        *("-Cstrip=debuginfo", "-Clink-arg=-B/opt/onyx/linker"),
        *("--crate-name=main", "-o", "/onyx/build/main", "main.rs"),
    )
    run = ("/onyx/build/main",)
    env = {"RUST_MIN_STACK": str(256 * 2**20)}  # Spawned threads would get 2 MiB.
    self_test = 'fn main() { println!("{}", 6 * 7); }'
