"""Where the samples of what has been released are."""

from tests.support.server import ROOT

RELEASED = ROOT / "tests/released"
FORMAT_1, FORMAT_2 = RELEASED / "format-1", RELEASED / "format-2"
SESSIONS_1, FILES_1 = RELEASED / "sessions-1", RELEASED / "files-1"
