import pytest

from onyx.packages.failure import failure


@pytest.mark.parametrize(
    ("language", "said"),
    [
        ("python", "ERROR: [Errno 28] No space left on device"),
        ("node", "npm error nospc ENOSPC: no space left on device, write"),
        ("go", "go: write /tmp/a.zip: no space left on device"),
    ],
)
def test_a_set_that_does_not_fit_names_the_setting(catalog, language, said):
    assert "`largest`" in str(failure(catalog.find(language), said, []))
