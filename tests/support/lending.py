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
    run = ["run", "--rm", "-i", "--network=none", "-u1000", f"-v{volume}:/var/tmp", "-w/var/tmp"]
    here, there = ["docker", *run, image], ["docker", "-H", lender, *run, image]
    listing = ["sh", "-c", "ls -d sets/* 2>/dev/null || true"]
    own, lent = (subprocess.check_output([*each, *listing], text=True) for each in (here, there))
    if missing := {*lent.split()} - {*own.split()}:
        with subprocess.Popen([*there, "tar", "-c", *missing], stdout=subprocess.PIPE) as tar:
            subprocess.run([*here, "tar", "-x"], stdin=tar.stdout, check=True)
