import pytest
from hypothesis import given
from hypothesis import strategies as st

from onyx.util.capture import clip
from onyx.util.screen import Screen


def shown(*parts, limit=1000):
    screen = Screen(limit)
    for part in parts:
        screen.write(part)
    return screen.text().partition("\n[Carriage returns")[0]


SAMPLES = {
    "a bar": (b"\r 10%\r 55%\r100%\ndone\n", "100%\ndone"),
    "the return last": (b"one of many\rtwo\r", "two"),
    "windows' line ends": (b"a\r\nb\r\r\n", "a\nb\n"),
    "colours": (b"\x1b[1;31mred\x1b[0m \x1b[?25l\x1b]8;;link\x1b\\text\n", "red text\n"),
    "nested bars": (b"\ra 0\n\rb 0\x1b[A\n\rb 9\x1b[A\n\r   \x1b[A\ra 1\n", "a 1"),
    "an erased line": (b"working\x1b[2K\rdone\n", "done"),
    "a spinner": ("wait |\b/\bé\bok".encode(), "wait ok"),
    "a block redrawn": (b"a 1\nb 1\n\x1b[2Aa 2\nb 2\nend", "a 2\nb 2\nend"),
}


@pytest.mark.parametrize(("written", "left"), SAMPLES.values(), ids=SAMPLES)
def test_what_a_terminal_would_show_is_left_however_it_is_split(written, left):
    assert shown(written).rstrip("\n") == left.rstrip("\n")
    assert shown(*(bytes([byte]) for byte in written)).rstrip("\n") == left.rstrip("\n")


@pytest.mark.parametrize(
    ("written", "noted"), [(b"Hi Bob\r!\n", True), (b"a,b\r1,2\r3,4\r", True), (b"\ra\r\n", False)]
)
def test_no_text_is_overwritten_in_silence(written, noted):
    screen = Screen(1000)
    screen.write(written)
    assert ("Carriage returns overwrote" in screen.text()) == noted


def test_redrawing_pushes_nothing_out():
    bar = b"".join(b"\r%d" % n for n in range(20_000))
    assert shown(bar, b"\nthe answer\n", bar) == "19999\nthe answer\n19999"


@given(st.lists(st.sampled_from([b"a", b"\n", b" ", b"\n" * 60, b"x" * 5000, "é".encode()])))
def test_plain_output_is_kept_as_written(parts):
    assert shown(*parts) == clip(b"".join(parts), 1000)


@pytest.mark.timeout(60)
@pytest.mark.parametrize("piece", [b"\r", b"\rx", b"\x1b[A\n", b"\x1b]", b"\x1b[", b"x\b", b"\r\n"])
def test_a_flood_of_codes_takes_linear_time_and_little_memory(piece):
    assert len(shown(*[piece * 16_000] * 100)) < 1100
