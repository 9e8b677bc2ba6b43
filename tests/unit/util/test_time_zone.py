import subprocess

import pytest

from onyx.util import time_zone
from tests.support.platforms import posix_only


@pytest.mark.parametrize(
    ("variable", "zone"),
    [("Asia/Tokyo", "Asia/Tokyo"), (":Asia/Tokyo", "Asia/Tokyo"), ("JST-9", "JST-9")],
)
def test_the_variable_is_passed_on(monkeypatch, variable, zone):
    monkeypatch.setenv("TZ", variable)
    assert time_zone.host_time_zone() == zone


@posix_only
def test_a_file_gives_its_zones_name(monkeypatch, tmp_path):
    (tmp_path / "localtime").symlink_to(tmp_path / "zoneinfo/Asia/Tokyo")
    monkeypatch.setenv("TZ", f":{tmp_path}/localtime")
    assert time_zone.host_time_zone() == "Asia/Tokyo"


def test_without_it_the_system_names_the_zone(monkeypatch):
    monkeypatch.delenv("TZ", raising=False)
    monkeypatch.setattr(time_zone, "get_localzone_name", lambda: "Europe/Oslo")
    assert time_zone.host_time_zone() == "Europe/Oslo"


@posix_only
@pytest.mark.parametrize("offset", ["+0530", "-0800", "+0000"])
def test_a_zone_with_no_name_keeps_its_offset(monkeypatch, offset):
    monkeypatch.delenv("TZ", raising=False)
    monkeypatch.setattr(time_zone, "get_localzone_name", lambda: None)
    monkeypatch.setattr(time_zone.time, "strftime", lambda _: offset)
    env = {"TZ": time_zone.host_time_zone()}
    assert subprocess.check_output(["/bin/date", "+%z"], env=env, text=True).strip() == offset
