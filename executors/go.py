from onyx import Executor


class Go(Executor):
    name = "go"
    aliases = ("golang",)
    source = "main.go"
    support = "support/go"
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
    self_test = 'package main\n\nimport "fmt"\n\nfunc main() { fmt.Println(6 * 7) }'
