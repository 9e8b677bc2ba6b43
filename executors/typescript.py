from onyx import Executor


class TypeScript(Executor):
    name = "typescript"
    aliases = ("ts", "mts", "cts")
    description = "types are not checked"
    source = "main.ts"
    support = "support/node"
    launcher = (
        "sh",
        "/onyx/support/start.sh",
        "--enable-source-maps",
        "-r",
        "/onyx/support/preload.cjs",
    )
    run = ("run", "main.ts")
    run_in_session = ("run_session", "main.ts")
    installer = "npm"
    self_test = "const answer: number = 6 * 7;\nconsole.log(answer);"
