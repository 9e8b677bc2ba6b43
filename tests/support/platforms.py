"""Marks for tests that are about one kind of host."""

import shutil
import sys

import pytest

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="about Linux and macOS")
windows_only = pytest.mark.skipif(sys.platform != "win32", reason="about Windows")
needs_git = pytest.mark.skipif(
    sys.platform == "win32" and not shutil.which("git"), reason="this Windows has no git"
)
