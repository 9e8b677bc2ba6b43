import os
import subprocess
import sys

import pytest

from tests.support.server import ROOT, Process


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_an_example_gets_the_answer_and_leaves_no_container(path, tmp_path):
    command = [sys.executable, path]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as program:
        assert (program.communicate(timeout=120)[0], program.returncode) == ("42\n", 0)
    assert Process(program.pid, os.environ).containers() == []


def test_the_library_imports_neither_framework():
    code = "import sys\nfrom onyx import *\nprint({'deepagents', 'inspect_ai'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
