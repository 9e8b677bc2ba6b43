from onyx import Executor


class Tally(Executor):
    name = "tally"
    aliases = ("count",)
    description = "Bash, in a launcher that keeps its variables"
    image = "localhost/onyx-base/bash:latest"
    source = "main.tally"
    support = "tally"
    launcher = ("bash", "/onyx/support/launcher.sh")
    compile = ("check", "main.tally")
    run = ("once", "main.tally")
    run_in_session = ("keep", "main.tally")
    companions = (".tally",)
    env = {"TOTAL": "40"}
    self_test = "echo $((TOTAL + 2))"

    def source_for(self, code: str) -> str:
        return "named.tally" if "# named" in code else self.source
