import pytest

from onyx.backends.kubernetes.pod import killed_for_memory

EVICTION = {"conditions": [{"type": "DisruptionTarget"}]}


@pytest.mark.parametrize(
    ("reason", "code", "metadata", "status", "memory"),
    [
        ("OOMKilled", 137, {}, {}, True),
        ("Error", 137, {}, {}, True),
        ("Error", 1, {}, {}, False),
        ("ContainerStatusUnknown", 137, {}, {}, False),
        ("Error", 137, {"deletionTimestamp": "2026-01-01T00:00:00Z"}, {}, False),
        ("Error", 137, {}, {"reason": "DeadlineExceeded"}, False),
        ("Error", 137, {}, EVICTION, False),
    ],
)
def test_a_killed_pod_is_out_of_memory_unless_kubernetes_ended_it(
    reason, code, metadata, status, memory
):
    ended = {"state": {"terminated": {"reason": reason, "exitCode": code}}}
    pod = {"metadata": metadata, "status": {"containerStatuses": [ended], **status}}
    assert killed_for_memory(pod) == memory
