"""Whatever bytes come out of a container, however they are split."""

import subprocess

from hypothesis import given
from hypothesis import strategies as st

from onyx.sandbox.listing import parse_listing
from onyx.sandbox.protocol import Report, Scanner, start
from tests.support.platforms import posix_only
from tests.support.streams import CUTS, split

NONCE = "abc123"


def pieces(*fragments):
    return st.lists(st.one_of(st.sampled_from(fragments), st.binary(max_size=8))).map(b"".join)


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
    data = before + b"\x1eabc123 exited 3 1 10 - 0 7\n" + after
    assert scan(split(data, cuts)) == (before + after, [Report("exited", 3, True, 10, None, 0, 7)])


@given(NEAR_MISSES)
def test_the_scanner_holds_back_little(data):
    scanner = Scanner(NONCE)
    list(scanner.feed(data))
    assert len(scanner.rest()) < 200


@given(pieces(b"-rw-r--r-- 644 12 1:2.3 4.5 /", b"\\", b"/workspace/", b"../", b"/", b"a", b"\n"))
def test_a_listing_never_yields_a_path_that_climbs(listing):
    for path in parse_listing(listing).files:
        assert path.startswith("/")
        assert not {"", ".", ".."} & set(path[1:].split("/"))


@given(st.sets(pieces(b"\n-rw-r--r-- 644 1 1:2.3 4.5 ", b"/workspace", b"\n", b"a")))
def test_no_name_can_forge_or_hide_an_entry(names):
    names = {name.replace(b"\0", b"0") for name in names}
    names = {name for name in names if not {b"", b".", b".."} & {*name.split(b"/")}}
    listing = b"".join(b"-rw-r--r-- 644 7 1:2.3 4.5 //workspace/%s\n" % name for name in names)
    found = parse_listing(listing).files.values()
    assert {(each.path.encode(errors="surrogateescape"), each.size) for each in found} == {
        (b"/workspace/" + name, 7) for name in names
    }


@posix_only
@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0")), min_size=1))
def test_words_reach_the_driver_as_they_are(words):
    line = start(["printf", r"%s\0", *words]).line
    assert "\n" not in line
    echoed = subprocess.check_output(["sh", "-c", f"newline='\n'; start() {{ \"$@\"; }}; {line}"])
    assert echoed.decode().split("\0")[:-1] == words
