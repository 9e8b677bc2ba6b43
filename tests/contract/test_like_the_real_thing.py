"""A program cannot tell a launcher from the plain toolchain, which is the oracle here."""

# ruff: noqa: E501

import pytest

from onyx.backends.recipe import base_name

PLAIN = {
    "python": 'printf %s "$CODE" >main.py; python3 -u main.py "$@"',
    "node": 'printf %s "$CODE" >main.js; node main.js "$@"',
    "java": 'printf %s "$CODE" >Main.java; javac -g Main.java && java -ea Main "$@"',
}

JAVA = "public class Main { public static void main(String[] args) throws Exception {\n%s\n} }"

PROGRAMS = {
    "python": {
        "main module": "'Doc.'\nimport sys, __main__\nprint(__name__, __file__, __doc__, __spec__, __package__, sorted(globals()), vars(__main__) is globals(), sys.argv, sys.path[0])",
        "traceback": "def f():\n    try: 1 / 0\n    except Exception as e: raise ValueError('bad') from e\nf()",
        "syntax error": "print(1)\nprint(2",
        "exit hooks and threads": "import atexit, threading, time\natexit.register(print, 'hook')\nthreading.Thread(target=lambda: (time.sleep(.1), print('late'))).start()\nraise SystemExit('why')",
        "finalisers": "class A:\n    def __del__(self): print('finalised')\na = A()",
        "excepthook": "import sys\nsys.excepthook = lambda *a: print('mine', a[2].tb_lineno)\n1 / 0",
        "interrupt": "import signal\ntry: signal.raise_signal(signal.SIGINT)\nexcept KeyboardInterrupt: print('caught')",
        "pickle and source": "import pickle, inspect\nclass A:\n    pass\nprint(type(pickle.loads(pickle.dumps(A()))), inspect.getsource(A))",
        "forkserver": "import multiprocessing as m\ndef f(x): return -x\nif __name__ == '__main__':\n    with m.get_context('forkserver').Pool(2) as p: print(p.map(f, [1, 2]))",
        "descriptors": "import os\nprint(os.open('/dev/null', 0))",
        "warning": "import warnings\nwarnings.warn('old', DeprecationWarning)",
        "recursion limit": "import sys\nprint(sys.getrecursionlimit())",
        "annotations": "def f(x: int): ...\ny: str = ''\nimport __main__\nprint(f.__annotations__, __main__.__annotations__)",
    },
    "node": {
        "main module": "console.log(require.main === module, module.id, __filename, process.argv.slice(1), this, module.parent)",
        "exit hooks": "process.on('exit', c => console.log('hook', c)); setTimeout(() => console.log('late'), 50); process.exitCode = 4",
        "order of events": "setImmediate(() => console.log(4)); Promise.resolve().then(() => console.log(3)); process.nextTick(() => console.log(2)); console.log(1)",
        "sloppy mode": "x = 010; var await = 1; console.log(x, await); return",
        "worker": "const w = require('worker_threads'); if (w.isMainThread) new w.Worker(__filename); else console.log('worker')",
        "fork": "if (process.send) console.log('child'); else require('child_process').fork(__filename)",
        "readline": "require('readline').createInterface({input: process.stdin}).on('close', () => console.log('end'))",
        "uncaught": "process.on('uncaughtException', e => console.log('mine', e.message)); throw Error('x')",
    },
    "java": {
        "main thread": JAVA % 'System.out.println(Thread.currentThread() + " " + Thread.activeCount() + java.util.List.of(args) + Main.class.getClassLoader().getName() + new Thread().getName());',
        "stack trace": JAVA % 'new Exception("seen").printStackTrace();\nString s = null; s.length();',
        "exit hooks and threads": JAVA % 'Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));\nnew Thread(() -> { try { Thread.sleep(100); } catch (Exception e) {} System.out.println("late"); }).start();\nthrow new Error("first");',
        "by name": JAVA % 'System.out.println(Class.forName("Main").getName() + java.util.concurrent.ForkJoinPool.commonPool().submit(() -> 1).get());',
    },
}  # fmt: skip

PAIRS = {
    f"{name}-{kind}": (name, code) for name in PROGRAMS for kind, code in PROGRAMS[name].items()
}


@pytest.mark.parametrize(("language", "code"), PAIRS.values(), ids=PAIRS)
def test_same_as_the_plain_toolchain(server, engine, catalog, language, code):
    image = base_name(catalog.find(language).image)
    command = ["sh", "-c", PLAIN[language], "sh", "a b", "-c"]
    options = {"network_mode": "none", "working_dir": "/workspace", "environment": {"CODE": code}}
    plain = engine.containers.run(image, entrypoint=command, detach=True, **options)
    try:
        exit_code = plain.wait()["StatusCode"]
        streams = [plain.logs(stdout=first, stderr=not first).decode() for first in (True, False)]
    finally:
        plain.remove(force=True)
    reply = server.run(language, code, args=["a b", "-c"])
    assert [reply.stdout, reply.stderr] == streams
    assert reply.exit_code == exit_code
