from onyx import Executor

from ..c import NATIVE_PRODUCTS


class Go(Executor):
    name = "go"
    aliases = ("golang",)
    description = "runs tests if there is no main"
    source = "main.go"
    support = "support"
    compile = ("sh", "/onyx/support/compile.sh", "main.go")
    companions = (".go",)
    run = ("/onyx/build/main",)
    installer = "go"
    env = {
        "CGO_ENABLED": "0",
        "GOCACHE": "/onyx/go-cache",
        "GOPATH": "/tmp/go",  # The official image's is on the read-only root.
        "GOTOOLCHAIN": "local",
    }
    products = NATIVE_PRODUCTS
    leftovers = {"scratch": r"go/(pkg|bin)/|go-build\d+/"}
    hints = {"function main is undeclared": "It needs a main function."}
    symptoms = {
        "no_network": "dial (?:tcp|udp).{0,200}network is unreachable|dial tcp: lookup",
        "no_command": r'exec: "([\w.+-]+)"',
    }
    self_test = 'package main\n\nimport "fmt"\n\nfunc main() { fmt.Println(6 * 7) }'
