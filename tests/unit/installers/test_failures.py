import pytest

from onyx.installers import INSTALLERS
from onyx.packages.failure import failure


@pytest.mark.parametrize(
    ("installer", "said"),
    [
        ("pip", "ERROR: [Errno 28] No space left on device"),
        ("npm", "npm error nospc ENOSPC: no space left on device, write"),
        ("go", "go: write /tmp/a.zip: no space left on device"),
    ],
)
def test_a_set_that_does_not_fit_names_the_setting(installer, said):
    assert "`largest`" in str(failure(INSTALLERS[installer], said, []))
