"""The driver in a real container, under dash and BusyBox, with programs that get in its way."""

import asyncio
import hashlib
from contextlib import asynccontextmanager
from dataclasses import replace
from random import Random

import pytest

from onyx.api.service import backend_for
from onyx.model import DriverRefused, File, ImageSpec
from onyx.sandbox import protocol
from onyx.sandbox.connection import Output, ignore
from onyx.sandbox.sandbox import Sandbox

DISK = 2**20
SABOTAGE = [
    "rm -f /onyx/stdin",
    "rm -rf /onyx/stdin; mkdir /onyx/stdin",
    "rm -rf /onyx/stdin; mkfifo /onyx/stdin",
    "rm -rf /onyx/stdin; ln -s /dev/full /onyx/stdin",
    "chmod 0 /onyx/stdin",
    "rm -rf /onyx/out /onyx/build",
    "chmod 0 /onyx",
    "chmod 0 /workspace",
    "rm -f /workspace/given; mkdir -p /workspace/given/inside",
    "cat /dev/zero >/onyx/filler",
    "cat /dev/zero >/workspace/filler",
    "rm -rf /onyx/filler /workspace/*",
]
COMMAND = b"\ntrue >/tmp/evaluated\n true >/tmp/evaluated\n"


@pytest.fixture(params=["dash", "busybox"])
def sandbox(request, catalog, busybox):
    spec = catalog.find("bash").plain_sandbox(disk=DISK, input=DISK)
    if request.param == "busybox":
        spec = replace(spec, container=replace(spec.container, image=ImageSpec("ash", busybox())))

    @asynccontextmanager
    async def start():
        backend = backend_for(catalog)
        try:
            yield await Sandbox.start(backend, spec)
        finally:
            await backend.close()

    return start


async def shell(sandbox, script):
    said = bytearray()
    await sandbox.run(["sh", "-c", script], 30, Output(said.extend, ignore))
    return said.decode()


@pytest.mark.parametrize("seed", range(3))
def test_a_step_takes_exactly_its_bytes_however_it_fails(sandbox, seed):
    async def play():
        chance, refused, arrived = Random(seed), 0, 0
        async with sandbox() as box:
            for _ in range(40):
                await shell(box, chance.choice(SABOTAGE))
                await box.tell(protocol.clear_call(""))
                size = chance.choice([0, 1, 5000, 200_000, 3 * DISK])
                data = COMMAND + chance.randbytes(size) + chance.choice([COMMAND, b"'"])
                path = chance.choice(["/onyx/stdin", "/workspace/given"])
                try:
                    if path == "/onyx/stdin":
                        await box.write_stdin(data)
                    else:
                        await box.write({path: File(data)})
                except DriverRefused:
                    refused += 1
                else:
                    arrived += 1
                    assert hashlib.md5(data).hexdigest() in await shell(box, f"md5sum {path}")
                assert await shell(box, "ls /tmp; echo alive") == "alive\n"
        return refused, arrived

    assert min(asyncio.run(play())) > 0


def test_bytes_that_no_step_takes_are_not_commands(sandbox):
    async def overrun():
        async with sandbox() as box:
            await box.driver.send(protocol.Command("", [COMMAND + b"true >/tmp/evaluated; '"]))
            return await shell(box, "ls /tmp; echo alive")

    assert asyncio.run(overrun()) == "alive\n"


def test_a_sandbox_ends_by_itself_when_its_host_stays_silent(sandbox):
    async def fall_silent():
        async with sandbox() as box, asyncio.timeout(30):
            spin = protocol.start(["sh", "-c", "while :; do :; done"])
            await box.driver.send(protocol.Command("linger=1"), protocol.deadline(1), spin)
            while box.alive:
                await asyncio.sleep(0.1)
            return box.alive

    assert not asyncio.run(fall_silent())
