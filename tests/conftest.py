import io
import itertools
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import uuid
from contextlib import ExitStack, suppress

import docker
import pytest
from hypothesis import settings

from onyx.cli.clients import claude_desktop_config
from onyx.languages.catalog import Catalog
from tests.support.collection import is_quick, mode_of
from tests.support.index import Index
from tests.support.proxy import Proxy, engine_socket
from tests.support.second_engine import AS_ROOT, SecondEngine
from tests.support.server import Server, eventually

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# The developer's own configuration must not reach the tests.
_EMPTY = tempfile.TemporaryDirectory()
os.environ["ONYX_CONFIG_DIR"] = _EMPTY.name
os.environ["ONYX_STATE_DIR"] = f"{_EMPTY.name}/state"


pytest_plugins = ["tests.support.compose", "tests.support.cluster"]

NAME_AN_IMAGE_ASH = (
    "test_pull",
    "test_extras",
    "test_own_languages",
    "test_setup",
    "test_line_ends",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if config.getoption("packages_from"):
        items[:] = [item for item in items if not item.get_closest_marker("online")]
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))
        if is_quick(item):
            item.add_marker(pytest.mark.quick)


def group_of(item):
    """Groups run side by side. Tests that share a costly fixture or an image's name are in one."""
    mode = mode_of(item)
    if "second_engine" in item.fixturenames or mode == "gvisor":
        return "second-engine"
    if "docker_services" in item.fixturenames or item.path.stem in NAME_AN_IMAGE_ASH:
        return "images"
    return item.path.stem if mode in (None, "warm") else mode


def pytest_addoption(parser):
    parser.addoption("--mode", action="append", help="Where the contract suite runs.")
    parser.addoption("--language", help="Run the contract suite for this language only.")
    parser.addoption("--packages-from", help="An engine that fetches packages for an offline one.")


@pytest.fixture(scope="session")
def catalog():
    return Catalog()


@pytest.fixture(scope="session")
def engine():
    return docker.from_env()


@pytest.fixture(scope="session")
def second_engine():
    engine = SecondEngine().start()
    yield engine
    engine.destroy()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server with the default configuration, for tests that do it no harm."""
    with Server(tmp_path_factory.mktemp("config")) as server:
        yield server


@pytest.fixture
def serve(tmp_path):
    """Starts a server of the test's own. The first reads its configuration from tmp_path/config."""
    numbers = itertools.count()
    with ExitStack() as servers:
        yield lambda config="", **options: servers.enter_context(
            Server(tmp_path / f"config{next(numbers) or ''}", config, **options)
        )


@pytest.fixture
def put(tmp_path):
    """Writes files, given by their paths under the test's directory."""

    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)

    return write


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home directory of the test's own, with a folder called code."""
    (tmp_path / "code").mkdir()
    for name in "HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA":
        monkeypatch.setenv(name, str(tmp_path / "AppData" if "APPDATA" in name else tmp_path))
    moved = "XDG_CONFIG_HOME XDG_DATA_HOME CODEX_HOME CLAUDE_CONFIG_DIR GEMINI_CLI_HOME"
    for name in moved.split():
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.fixture
def claude(home):
    """Claude Desktop's configuration file."""
    return claude_desktop_config(sys.platform)


@pytest.fixture
def index():
    """A package index on loopback that has alpha, beta and gamma."""
    index = Index()
    for name in "alpha", "beta", "gamma":
        index.wheel(name, padding=2**20)
        index.npm(name)
    yield index
    index.close()


@pytest.fixture
def volume(engine):
    """The name for a package cache of the test's own."""
    name = f"onyx-test-{uuid.uuid4().hex[:8]}"
    yield name

    def removed():
        for each in name, f"{name}-index":
            with suppress(docker.errors.APIError):
                engine.api.remove_volume(each, force=True)
        return not engine.volumes.list(filters={"name": name})

    eventually(removed)


@pytest.fixture
def small_disk(tmp_path):
    """A file system of 12 MiB."""
    (folder := tmp_path / "disk").mkdir()
    subprocess.run([*AS_ROOT, "mount", "-ttmpfs", "-osize=12m", "tmpfs", folder], check=True)
    yield folder
    subprocess.run([*AS_ROOT, "umount", "--lazy", folder], check=True)


@pytest.fixture
def proxy():
    """A socket that leads to the real engine, once it is started."""
    with tempfile.TemporaryDirectory() as short_path:
        proxy = Proxy(engine_socket(), f"{short_path}/docker.sock")
        proxy.env = {"DOCKER_HOST": f"unix://{proxy.path}"}
        yield proxy
        proxy.stop()


@pytest.fixture
def busybox(engine):
    """Makes images that hold BusyBox and nothing else, given Dockerfile instructions to apply."""
    made = []

    def make(*changes):
        root = io.BytesIO()
        with tarfile.open(fileobj=root, mode="w", dereference=True) as tar:
            tar.add(program := shutil.which("busybox"), "bin/busybox")
            for applet in os.popen(f"{program} --list").read().split():
                link = tarfile.TarInfo(f"bin/{applet}")
                link.type, link.linkname = tarfile.SYMTYPE, "busybox"
                if applet != "busybox":
                    tar.addfile(link)
            tar.addfile(tarfile.TarInfo("etc/passwd"))
        made.append(f"localhost/onyx-test/{uuid.uuid4().hex[:8]}")
        engine.api.import_image_from_data(root.getvalue(), made[-1], changes=["ENV PATH=/bin"])
        if changes:
            dockerfile = io.BytesIO("\n".join([f"FROM {made[-1]}", *changes]).encode())
            made.append(f"{made[-1]}-changed")
            engine.images.build(fileobj=dockerfile, tag=made[-1], rm=True)
        return made[-1]

    yield make
    for name in reversed(made):
        with suppress(docker.errors.NotFound):
            engine.api.remove_image(name, force=True)
