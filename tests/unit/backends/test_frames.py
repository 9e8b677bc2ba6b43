import struct

from hypothesis import given
from hypothesis import strategies as st

from onyx.backends.docker.frames import demultiplex
from tests.support.streams import CUTS, split


@given(st.lists(st.tuples(st.sampled_from([1, 2]), st.binary(max_size=40))), CUTS)
def test_frames_come_apart_as_they_were_sent(frames, cuts):
    wire = b"".join(struct.pack(">BxxxL", stream, len(data)) + data for stream, data in frames)
    found = list(demultiplex(split(wire, cuts)))
    for number in 1, 2:
        sent, read = (
            [data for stream, data in each if stream == number] for each in (frames, found)
        )
        assert b"".join(read) == b"".join(sent)
