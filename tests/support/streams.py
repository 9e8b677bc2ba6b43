"""Splits a byte stream wherever a network might."""

from hypothesis import strategies as st

CUTS = st.lists(st.integers(0, 400))


def split(data, cuts):
    edges = [0, *sorted(cuts), len(data) + 400]
    return [data[start:end] for start, end in zip(edges, edges[1:], strict=False)]  # noqa: RUF007
