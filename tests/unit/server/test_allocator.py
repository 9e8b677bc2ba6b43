import platform
import subprocess
import sys

import pytest

MAKE_HOLES = """
import time
import psutil
from onyx.server import allocator

allocator._TRIM_SECONDS = 0.05
allocator.limit_freed_memory()
buffers = [b"x" * 65536 for _ in range(1000)]
before = psutil.Process().memory_info().rss
del buffers[::2]
deadline = time.monotonic() + 30
while (freed := before - psutil.Process().memory_info().rss) < 20e6 and time.monotonic() < deadline:
    time.sleep(0.05)
print(freed)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="about glibc")
def test_buffers_freed_between_live_ones_go_back_to_the_system():
    assert int(subprocess.check_output([sys.executable, "-c", MAKE_HOLES])) >= 20e6
