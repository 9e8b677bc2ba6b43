from onyx import Executor

from ..c import NATIVE_PRODUCTS


class Rust(Executor):
    name = "rust"
    aliases = ("rs",)
    description = "optimised, overflow checks; runs tests if there is no main"
    source = "main.rs"
    support = "support"
    compile = ("sh", "/onyx/support/compile.sh", "main.rs")
    run = ("/onyx/build/main",)
    installer = "cargo"
    env = {
        "CARGO_HOME": "/tmp/.cargo",  # The official image's is on the read-only root.
        "RUST_MIN_STACK": str(256 * 2**20),  # Spawned threads would get 2 MiB.
    }
    products = NATIVE_PRODUCTS
    leftovers = {"builds": "Cargo.lock", "outputs": "target", "manifests": "Cargo.toml"}
    hints = {"`main` function not found": "It needs a main function."}
    symptoms = {
        "no_network": "failed to lookup address",
        "no_memory": r"memory allocation of \d+ bytes failed",
    }
    suggest_on = {
        "1.85": [
            r"deny\((dangerous_implicit_autorefs|invalid_null_arguments|never_type_fallback\w+)\)"
        ]
    }
    self_test = 'fn main() { println!("{}", 6 * 7); }'
