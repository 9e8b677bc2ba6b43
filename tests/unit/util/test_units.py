import pytest

from onyx.util.units import parse_size


@pytest.mark.parametrize(
    ("text", "size"),
    [("512m", 2**29), ("2GB", 2**31), ("1 GiB", 2**30), ("1.5k", 1536), ("100", 100), ("7 b", 7)],
)
def test_sizes(text, size):
    assert parse_size(text) == size
