import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onyx.run.execute.cases.matcher import Matcher

PIECES = st.lists(
    st.sampled_from(["a", "é", " ", "\n", "\r\n", "a \nb", " " * 70_000, "\n" * 70_000]), max_size=5
)


def matches(pieces, expected, tolerance=None):
    matcher = Matcher(expected, tolerance)
    for piece in pieces:
        matcher.write(piece.encode())
    return matcher.finish()


def plain(text):
    return "\n".join(line.rstrip() for line in text.split("\n")).rstrip()


@given(PIECES, PIECES, st.booleans())
def test_it_agrees_with_comparing_the_whole(pieces, others, is_same):
    seen = "".join(pieces)
    expected = plain(seen) if is_same else "".join(others)
    assert matches(pieces, expected) == (plain(seen) == plain(expected))
    assert matches([expected], seen) == (plain(seen) == plain(expected))
    assert matches(pieces, expected, 0) == (seen.split() == expected.split())


@pytest.mark.parametrize(
    ("seen", "expected", "tolerance", "is_match"),
    [
        ("0.3333333", "0.33333333333", 1e-6, True),
        ("0.333", "0.33333333333", 1e-6, False),
        ("1000001", "1e6", 1e-6, True),
        ("1000002", "1e6", 1e-6, False),
        ("1.1", "1", 0.1, True),
        ("-0.0 +.5 5.", "0 0.5 5", 0, True),
        ("1000000000000000001", "1000000000000000000", 0, False),
        ("Case 1:\n\n  2.0", "Case 1: 2", 0, True),
        ("case 2", "Case 2", 1, False),
        ("1 2", "1", 1, False),
        ("1", "1 2", 1, False),
        ("nan", "1", 1e300, False),
        ("inf", "1e400", 1, False),
        ("nan inf", "nan inf", 0, True),
        ("1_0", "10", 1, False),
        ("1e99999999999999999999", "1", 1, False),
        ("1e999999999", "-1e-999999999", 1, False),
        ("0." + "0" * 10**6 + "x", "0", 1, False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_numbers_match_within_the_tolerance(seen, expected, tolerance, is_match):
    assert matches([seen], expected, tolerance) is is_match
    assert matches([*seen[:50], seen[50:]], expected, tolerance) is is_match


@pytest.mark.parametrize("tolerance", [None, 0])
def test_it_holds_little_of_either_side(tolerance):
    expected, part = "10 \n" * 2**19, b"10\n" * 2**12
    tracemalloc.start()
    matcher = Matcher(expected, tolerance)
    for _ in range(2**7):
        matcher.write(part)
    is_match, peak = matcher.finish(), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert is_match
    assert peak < 5 * 10**6  # A list of its lines would take 20 MB.
