from onyx import Executor


class Node(Executor):
    name = "node"
    aliases = ("js", "javascript", "nodejs", "mjs", "cjs")
    description = "CommonJS or ES module"
    source = "main.js"
    support = "support/node"
    launcher = ("sh", "/onyx/support/start.sh")
    run = ("run", "main.js")
    run_in_session = ("run_session", "main.js")
    installer = "npm"
    self_test = "console.log(6 * 7)"
