import pytest

from onyx.installer.names import parse
from onyx.model import BadRequest
from tests.support.installers import INSTALLERS


@pytest.mark.parametrize("installer", INSTALLERS)
@pytest.mark.parametrize(
    "spec",
    ["-r", "a --pre", ".", "./a", "/a", "a/b", "a.tar.gz", "a.tgz", "a@b.tgz", "git+https://a/b",
     "a @ http://b", "a@file:b", "a@npm:b", "a@..", "a@b/c", "a;b", "a\nb", "$(id)", ""],
)  # fmt: skip
def test_only_names_and_versions_are_taken(installer, spec):
    with pytest.raises(BadRequest, match="is not a package"):
        parse(INSTALLERS[installer], [spec])
