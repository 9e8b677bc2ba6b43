"""What a hint has to go by."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from onyx.model import Status
from onyx.run.resolve.plan import Plan
from onyx.util.capture import clip
from onyx.util.units import KIB
from onyx.util.words import last_match

_SEARCHED = 64 * KIB


@dataclass(frozen=True)
class Ending:
    plan: Plan
    status: Status
    errors: str
    """What the compiler said, and the program on stderr."""
    stdout: str = ""
    ran: bool = True
    resumed: bool = False
    """Whether its session has had earlier calls."""
    paths: Collection[str] = ()
    """The workspace's files."""
    missed: Sequence[str] = ()
    """What it asked the gate for in vain."""

    @property
    def failed(self) -> bool:
        return self.status not in ("ok", "stopped", "wrong_answer")

    @cached_property
    def output(self) -> str:
        """All that it printed, or of long streams their two ends."""
        return f"{_ends(self.errors)}\n{_ends(self.stdout)}"

    @cached_property
    def complaints(self) -> str:
        """Where its errors are. A script often has 2>&1, and test runners report on stdout."""
        return self.output if self.plan.is_script else _ends(self.errors)

    def shows(self, symptom: str, anyones: str = "(?!)") -> bool:
        """Whether it has the language's symptom, or this one that is not any language's."""
        return any(
            re.search(p, self.complaints) for p in (self.plan.language.symptom(symptom), anyones)
        )

    def names(self, symptom: str) -> str:
        """What the last sign of this symptom is about."""
        return last_match(self.plan.language.symptom(symptom), self.complaints)


def _ends(text: str) -> str:
    return clip(text.encode(), _SEARCHED)
