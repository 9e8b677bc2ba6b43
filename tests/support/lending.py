"""Packages for an engine that has no network, from one that has."""

import subprocess
import tempfile
from pathlib import Path

from onyx.backends.recipe import prepared_name
from tests.support.server import Server


def lend_packages(lender, call, catalog):
    """Makes the call on the engine at this address, and copies its cache to the one under test."""
    with (
        tempfile.TemporaryDirectory() as config,
        Server(Path(config), env={"DOCKER_HOST": lender}) as first,
    ):
        first.call(call)
    volume, image = catalog.settings.packages.volume, prepared_name(catalog.find("bash").image)
    mounts = f"-v{volume}:/var/tmp", f"-v{volume}-index:/tmp"
    run = ["run", "--rm", "-i", "--network=none", "-u1000", *mounts, "-w/", image]
    here, there = ["docker", *run], ["docker", "-H", lender, *run]
    listing = ["sh", "-c", "ls /tmp/index/sets 2>/dev/null || true"]
    own, lent = (subprocess.check_output([*each, *listing], text=True) for each in (here, there))
    if missing := {*lent.split()} - {*own.split()}:
        parts = [
            f"{place}/{name}" for name in missing for place in ("var/tmp/held", "tmp/index/sets")
        ]
        unpack = ["sh", "-c", "mkdir -pm 311 /var/tmp/held && tar -x"]
        with subprocess.Popen(
            [*there, "tar", "-c", "tmp/index/ready", *parts], stdout=subprocess.PIPE
        ) as tar:
            subprocess.run([*here, *unpack], stdin=tar.stdout, check=True)
