"""The proof that Kubernetes needs works on any container, so its faults are tested on Docker."""

import asyncio
from dataclasses import replace

import pytest

from onyx import Unavailable
from onyx.api.service import backend_for
from onyx.backends.kubernetes.proof import COMMAND, prove_no_network

BROKEN = (("PYTHONHOME", "/nowhere"),)


@pytest.mark.parametrize(
    ("envs", "said"), [((BROKEN, ()), "probe failed"), (((), BROKEN), "listener did not work")]
)
def test_a_probe_that_crashes_proves_nothing(catalog, envs, said):
    python = catalog.find("python").plain_sandbox().container

    async def prove():
        backend = backend_for(catalog)
        try:
            probes = [await backend.start(replace(python, env=env), COMMAND) for env in envs]
            await prove_no_network(*probes, "127.0.0.1")
        finally:
            await backend.close()

    with pytest.raises(Unavailable, match=f"{said}, so isolation is unproven"):
        asyncio.run(prove())
