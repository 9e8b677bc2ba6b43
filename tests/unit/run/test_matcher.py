from hypothesis import given
from hypothesis import strategies as st

from onyx.util.matcher import Matcher

PIECES = st.lists(
    st.sampled_from(["a", " ", "\n", "\r\n", " " * 70_000, "\n" * 70_000]), max_size=5
)


def plain(text):
    return "\n".join(line.rstrip() for line in text.split("\n")).rstrip()


@given(PIECES, st.text("a \n", max_size=3))
def test_it_agrees_with_comparing_the_whole(pieces, expected):
    matcher = Matcher(expected)
    for piece in pieces:
        matcher.write(piece.encode())
    assert matcher.matches == (plain("".join(pieces)) == plain(expected))
