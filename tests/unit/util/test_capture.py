from hypothesis import given
from hypothesis import strategies as st

from onyx.util.capture import Capture
from tests.support.streams import CUTS, split


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\ufffd\n")), st.integers(1, 60), CUTS
)
def test_capture_cuts_between_characters_and_counts_the_gap(text, limit, cuts):
    capture, data = Capture(limit), text.encode()
    for chunk in split(data, cuts):
        capture.write(chunk)
    assert capture.truncated == (len(data) > limit)
    if capture.truncated:
        head, gap, tail = capture.text().split("\n")
        assert text.startswith(head)
        assert text.endswith(tail)
        assert gap == f"[... {len(data) - len((head + tail).encode()):,} bytes left out ...]"
    else:
        assert capture.text() == text


@given(st.binary(), st.integers(1, 60))
def test_capture_makes_valid_text_of_any_bytes(data, limit):
    capture = Capture(limit)
    capture.write(data)
    assert len(capture.text().encode().decode()) < limit + 40
