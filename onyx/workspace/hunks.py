"""The hunks of a unified diff, found in a bounded time."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import count

from diff_match_patch import diff_match_patch

_NO_NEWLINE = "\n\\ No newline at end of file\n"


def hunks(old: list[str], new: list[str], deadline: float) -> Iterator[str]:
    """What has not been compared by `deadline`, a `time.time()`, is shown as replaced."""
    matcher = SequenceMatcher()  # Its own matching has no bound, so it only groups the matches.
    matcher.matching_blocks = [*_matches(old, new, deadline), (len(old), len(new), 0)]  # type: ignore[attr-defined]
    for group in matcher.get_grouped_opcodes():
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = group[0], group[-1]
        yield f"@@ -{_span(old_start, old_end)} +{_span(new_start, new_end)} @@\n"
        for tag, old_start, old_end, new_start, new_end in group:
            yield from _marked(" " if tag == "equal" else "-", old[old_start:old_end])
            yield from _marked("+", [] if tag == "equal" else new[new_start:new_end])


def _matches(old: list[str], new: list[str], deadline: float) -> list[list[int]]:
    """The runs of equal lines, each as its start in `old`, its start in `new` and its length."""
    # The library compares characters, so each line becomes one. A line that only one side has
    # cannot match, and leaving those out makes most large edits easy.
    letters = dict(zip(set(old) & set(new), map(chr, count()), strict=False))
    old_kept, new_kept = (
        [number for number, line in enumerate(lines) if line in letters] for lines in (old, new)
    )
    texts = ("".join(letters.get(line, "") for line in lines) for lines in (old, new))
    differ = diff_match_patch()
    differ.Diff_Timeout = 0  # Turns off a short cut that does not heed the deadline.
    runs: list[list[int]] = []
    in_old, in_new = iter(old_kept), iter(new_kept)
    for change, text in differ.diff_main(*texts, False, deadline):
        for _ in text:
            if change != differ.DIFF_EQUAL:
                next(in_old if change == differ.DIFF_DELETE else in_new)
                continue
            at = [next(in_old), next(in_new)]
            if runs and at == [start + runs[-1][2] for start in runs[-1][:2]]:
                runs[-1][2] += 1
            else:
                runs.append([*at, 1])
    return runs


def _span(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


def _marked(mark: str, lines: Sequence[str]) -> Iterator[str]:
    return (mark + line + ("" if line.endswith("\n") else _NO_NEWLINE) for line in lines)
