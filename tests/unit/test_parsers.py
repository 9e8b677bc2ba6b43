"""Whatever bytes come out of a container, however they are split."""

import struct
import subprocess

from hypothesis import given
from hypothesis import strategies as st

from onyx.backends.docker.frames import demultiplex
from onyx.sandbox.capture import Capture
from onyx.sandbox.link import command
from onyx.sandbox.reports import Report, Scanner
from onyx.sandbox.survey import parse_survey
from tests.support.platforms import posix_only

NONCE = "abc123"
CUTS = st.lists(st.integers(0, 400))


def pieces(*fragments):
    return st.lists(st.one_of(st.sampled_from(fragments), st.binary(max_size=8))).map(b"".join)


def split(data, cuts):
    edges = [0, *sorted(cuts), len(data) + 400]
    return [data[start:end] for start, end in zip(edges, edges[1:], strict=False)]  # noqa: RUF007


def scan(chunks):
    scanner = Scanner(NONCE)
    found = [piece for chunk in chunks for piece in scanner.feed(chunk)]
    output = b"".join(piece for piece in found if isinstance(piece, bytes)) + scanner.rest()
    return output, [piece for piece in found if isinstance(piece, Report)]


NEAR_MISSES = pieces(
    b"\x1e", b"\x1eabc", b"\x1eabc123 ", b"\x1eabc123 exited x\n", b"\n", b"9" * 99
)


@given(NEAR_MISSES, NEAR_MISSES, CUTS)
def test_a_report_is_found_and_the_output_around_it_is_untouched(before, after, cuts):
    data = before + b"\x1eabc123 exited 3 1 10 - 0\n" + after
    assert scan(split(data, cuts)) == (before + after, [Report("exited", 3, True, 10, None, 0)])


@given(NEAR_MISSES)
def test_the_scanner_holds_back_little(data):
    scanner = Scanner(NONCE)
    list(scanner.feed(data))
    assert len(scanner.rest()) < 200


@given(st.lists(st.tuples(st.sampled_from([1, 2]), st.binary(max_size=40))), CUTS)
def test_frames_come_apart_as_they_were_sent(frames, cuts):
    wire = b"".join(struct.pack(">BxxxL", stream, len(data)) + data for stream, data in frames)
    found = list(demultiplex(split(wire, cuts)))
    for number in 1, 2:
        sent, read = (
            [data for stream, data in each if stream == number] for each in (frames, found)
        )
        assert b"".join(read) == b"".join(sent)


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


@given(
    pieces(
        b"12 ", b"x ", b"- ", b"\\", b"0" * 32 + b"  ", b"/workspace/", b"../", b"/", b"a", b"\n"
    )
)
def test_a_listing_never_yields_a_path_that_climbs(listing):
    for path in parse_survey(listing).files:
        assert path.startswith("/")
        assert not {"", ".", ".."} & set(path[1:].split("/"))


@posix_only
@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0")), min_size=1))
def test_words_reach_the_driver_as_they_are(words):
    line = command("printf", r"%s\0", *words)
    assert "\n" not in line
    echoed = subprocess.check_output(["sh", "-c", f"newline='\n'; {line}"])
    assert echoed.decode().split("\0")[:-1] == words
