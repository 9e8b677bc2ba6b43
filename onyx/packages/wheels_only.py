"""pip, unable to start a process. It runs in the fetching container, never on the host.

--only-binary alone lets pip build a dependency that a wheel names by URL.
"""

import runpy
import sys


def refuse_processes(event: str, _: object) -> None:
    if event == "subprocess.Popen":
        raise PermissionError("Onyx installs wheels only and builds nothing from source")


if __name__ == "__main__":
    sys.addaudithook(refuse_processes)
    runpy.run_module("pip", run_name="__main__", alter_sys=True)
