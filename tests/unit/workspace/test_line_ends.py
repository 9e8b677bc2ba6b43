"""A patch to a CRLF file applies, however git is set to convert line ends."""

import pytest

from onyx.model import File
from onyx.workspace.libgit import make_patch
from onyx.workspace.spool import Spool
from tests.support.platforms import needs_git
from tests.support.trees import apply, git

pytestmark = needs_git

LATIN = b"".join(b"caf\xe9 %d\r\n" % n for n in range(50))
MORE = b"th\xe9\r\n"
OLD = {
    "sub/edited": LATIN,
    "sub/deleted": b"\xff\r\n",
    "sub/moved": LATIN.replace(b"caf", b"soup"),
    "sub/to-lf": b"\xe9\r\n",
    "sub/from-utf-8": "é\r\n".encode(),
    "sub/utf-8": "à\r\n".encode(),
    "sub/zero": b"\0\r\n",
    "sub/lone-cr": b"\xe9\r\r\n",
    "sub/controls": b"\xe9\x01\r\n",
    "sub/few-controls": b"\x01" + LATIN + b"\x1a",
}
NEW = {path: content + MORE for path, content in OLD.items()} | {"sub/to-lf": b"\xe9\n"}
NEW["sub/utf-8"], NEW["elsewhere"] = "à\r\nè\r\n".encode(), NEW.pop("sub/moved")
del NEW["sub/deleted"]


@pytest.mark.parametrize(
    ("settings", "autocrlf"),
    [
        ({}, "false"),
        ({}, "input"),
        ({".gitattributes": "* text=auto\r\n"}, "false"),
        ({".gitattributes": "* text"}, "false"),
        ({"sub/.gitattributes": "* eol=lf"}, "false"),
        ({".git/info/attributes": "* text=auto"}, "false"),
        ({".gitattributes": "* text=auto\nedited binary\nmoved -text"}, "input"),
        ({".gitattributes": "[attr]keep -text\nedited keep\nmoved -crlf"}, "input"),
        ({".gitattributes": "\ufeff* text=auto"}, "false"),
        ({".gitattributes": "* binary\nedited text\nmoved crlf"}, "false"),
        ({".gitattributes": "* text=true"}, ""),
    ],
)
def test_git_applies_it_and_gives_the_new_files(tmp_path, put, settings, autocrlf):
    git(tmp_path, "init")
    git(tmp_path, "config", "core.autocrlf", autocrlf)
    put(OLD | settings)
    old, new = ({path: File(content) for path, content in each.items()} for each in (OLD, NEW))
    patch, _ = make_patch(old, new, {}, tmp_path, Spool())
    apply(patch.read().decode(), tmp_path)
    there = {path: tmp_path / path for path in OLD | NEW}
    assert {path: file.read_bytes() for path, file in there.items() if file.exists()} == NEW


def test_a_damaged_repository_converts_nothing(tmp_path, put):
    git(tmp_path, "init")
    old = {"a": File(LATIN)}
    expected = make_patch(old, {}, {}, tmp_path, Spool())[0].read()
    put({".git/config": "[core\nautocrlf = true"})
    assert make_patch(old, {}, {}, tmp_path, Spool())[0].read() == expected
