from ..node import OnNode


class TypeScript(OnNode):
    name = "typescript"
    aliases = ("ts", "mts", "cts")
    description = "types are not checked"
    source = "main.ts"
    launcher = (
        "sh",
        "/onyx/support/start.sh",
        "--enable-source-maps",
        "-r",
        "/onyx/support/preload.cjs",
        "/onyx/support/launcher.cjs",
    )
    run = ("run", "main.ts")
    case_command = (*launcher, *run)
    run_in_session = ("run_session", "main.ts")
    self_test = "const answer: number = 6 * 7;\nconsole.log(answer);"
