"""The proof that Kubernetes needs works on any sandbox, so its faults are tested on Docker."""

import asyncio

import pytest

from onyx.backends.choose import backend_for
from onyx.backends.kubernetes.proof import prove_no_network
from onyx.errors import Unavailable
from onyx.languages.registry import Registry
from onyx.sandbox.sandbox import Sandbox


def test_a_probe_that_crashes_proves_nothing(put, tmp_path):
    put({"images.toml": '[languages.bash]\nenv = ["PYTHONHOME=/nowhere"]'})
    registry = Registry(tmp_path)

    async def prove():
        backend = backend_for(registry)
        try:
            broken = await Sandbox.start(backend, registry.find("bash").as_shell())
            listener = await Sandbox.start(backend, registry.find("python").as_shell())
            await prove_no_network(broken, listener, "127.0.0.1")
        finally:
            await backend.close()

    with pytest.raises(Unavailable, match="probe failed, so isolation is unproven"):
        asyncio.run(prove())
