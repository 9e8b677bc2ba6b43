from onyx import Executor


class Rust(Executor):
    name = "rust"
    aliases = ("rs",)
    description = "edition 2021 or 2024, optimised, overflow checks"
    source = "main.rs"
    support = "support/rust"
    compile = ("sh", "/onyx/support/compile.sh", "main.rs")
    run = ("/onyx/build/main",)
    installer = "cargo"
    env = {
        "CARGO_HOME": "/tmp/.cargo",  # The official image's is on the read-only root.
        "RUST_MIN_STACK": str(256 * 2**20),  # Spawned threads would get 2 MiB.
    }
    self_test = 'fn main() { println!("{}", 6 * 7); }'
