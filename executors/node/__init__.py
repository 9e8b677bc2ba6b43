from onyx import Executor

from ..c import NATIVE_PRODUCTS

# JavaScript's own words, and the globals that Node and the launcher cannot do without.
_RESERVED = """
    arguments case catch const debugger default delete do enum eval export extends false function
    instanceof let new null static super switch this throw true typeof undefined var void
    Array Buffer Error JSON Object Promise Reflect Set console exports global globalThis module
    process require setImmediate
"""


class OnNode(Executor):
    """What JavaScript and TypeScript share."""

    support = "../node/support"
    installer = "npm"
    takes_functions = True
    reserved_names = _RESERVED.split()
    products = (*NATIVE_PRODUCTS, ".nyc_output/", ".turbo/")
    leftovers = {
        "caches": "node_modules .next .pnp.cjs .pnp.loader.mjs install-state.gz .yarn/cache "
        ".yarn/unplugged",
        "builds": "*.tsbuildinfo .eslintcache package-lock.json pnpm-lock.yaml yarn.lock",
        "manifests": "package.json",
        "scratch": r"node-compile-cache/|(tsx|v8-compile-cache)-\d+/|jest_\w+/"
        r"|(.*/)?(package(-lock)?|tsconfig[^/]*)\.json$",
    }
    hints = {"ReferenceError: (describe|it|test) is not defined": 'Import it from "node:test".'}
    symptoms = {
        "no_network": "EAI_AGAIN|ENETUNREACH|ENOTFOUND",
        "no_variable": r"ReferenceError: \S+ is not defined",
        "no_command": r"spawn(?:Sync)? ([\w.+/-]{1,100}) ENOENT",
        "no_file": r"ENOENT(?:: [^'\n]{0,60}'([^'\n]{1,300})')?",
        "writing": r"""(?:write|append)File|WriteStream|\bmkdir(?:Sync)?\b|, ?['"][wa]x?\+?['"]""",
        "reading": "readFile|ReadStream",
    }


class Node(OnNode):
    name = "node"
    aliases = ("js", "javascript", "nodejs", "mjs", "cjs")
    description = "CommonJS or ES module"
    source = "main.js"
    launcher = ("sh", "/onyx/support/start.sh", "/onyx/support/launcher.cjs")
    run = ("run", "main.js")
    case_command = (*launcher, *run)
    run_in_session = ("run_session", "main.js")
    suggest_on = {
        "20": [
            r"\b(is(Boolean|Buffer|Date|Error|Function|Null|NullOrUndefined|Number|Object|Primitive"
            r"|RegExp|String|Symbol|Undefined)|create(C|Dec)ipher|util\.log) is not a function",
            "SyntaxError: Unexpected identifier 'assert'",
        ]
    }
    self_test = "console.log(6 * 7)"
