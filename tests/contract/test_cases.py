"""Model-written programs, each with the result that it must give. See cases/README.md."""

import json
import time
from pathlib import Path

import pytest

CASES = [
    case | {"topic": path.stem}
    for path in sorted(Path(__file__).parents[1].glob("cases/*.json"))
    for case in json.loads(path.read_text(encoding="utf-8"))
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(server, case):
    for arguments in case.get("before", ()):
        server.call(arguments)
    began = time.monotonic()
    reply = server.call(case["arguments"])
    expected = dict(case["expect"])

    assert time.monotonic() - began < expected.pop("within_s", 200)
    assert reply.error == expected.pop("error", False), reply
    assert len(reply.images) == expected.pop("images", 0)
    for key, wanted in expected.items():
        field, _, relation = key.rpartition("_")
        if relation in ("has", "lacks"):
            value = getattr(reply, field) or ""
            assert all((text in value) == (relation == "has") for text in wanted), reply
        elif key == "warned":
            assert bool(reply.warnings) == wanted
        elif key == "files":
            assert sorted(file["path"] for file in reply.files) == wanted
        else:
            assert getattr(reply, key) == wanted, reply
