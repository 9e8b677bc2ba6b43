from onyx import Executor


class Go(Executor):
    name = "go"
    aliases = ("golang",)
    description = "package main, standard library only"
    image = "golang:1.24-bookworm"
    source = "main.go"
    support = "go"
    compile = ("sh", "/onyx/support/compile.sh", "main.go")
    companions = (".go",)
    run = ("/onyx/build/main",)
    env = {"CGO_ENABLED": "0", "GOCACHE": "/onyx/build/cache", "GOTOOLCHAIN": "local"}
    self_test = 'package main\nimport "fmt"\nfunc main() { fmt.Println(6 * 7) }'
