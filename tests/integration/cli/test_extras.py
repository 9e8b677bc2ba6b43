"""`system` and `extras`: the one step of `onyx pull` that has a network."""

import io
import subprocess
from contextlib import suppress

import docker
import pytest

from onyx.backends.recipe import base_name, extended_name, prepared_name
from onyx.languages.catalog import Catalog
from tests.support.server import eventually, onyx

DOCUMENTS = """
extras.system = ["bc"]
extras.documents = { system = ["hello"], tools = ["hello"] }
"""
FROM_THE_ENGINE = {"ONYX_IMAGE_SOURCE": ""}


@pytest.fixture
def pull(tmp_path, put, engine, catalog):
    """Pulls a language called ash with these keys, by default on Python's plain toolchain."""
    directory = tmp_path / "config"

    def configure(keys, image=None):
        image = image or base_name(catalog.find("python").image)
        table = f'[languages.ash]\nimage = "{image}"\nsource = "x.sh"\nrun = ["sh", "x.sh"]\n'
        put({"config/images.toml": table + keys})
        return Catalog(directory).find("ash")

    def run(keys, image=None):
        configure(keys, image)
        return onyx("pull", "ash", env={"ONYX_CONFIG_DIR": str(directory), "ONYX_IMAGE_SOURCE": ""})

    run.configure = configure
    yield run
    image = Catalog(directory).find("ash").image
    for each in filter(None, [image, image.smaller]):
        for name in prepared_name(each), extended_name(each), base_name(each):
            with suppress(docker.errors.APIError):
                engine.api.remove_image(name)


def test_system_packages_are_added(pull, serve):
    done = pull('system = ["hello", "never-packaged?"]')
    assert done.returncode == 0, done.stderr
    assert serve().run("ash", "hello").stdout == "Hello, world!\n"


def test_wheels_are_added_and_no_password_stays(pull, serve, index, tmp_path):
    url = index.url.replace("//", "//me:hunter2@")
    done = pull(f'extras.wheels = ["alpha"]\n[packages]\npip_index = "{url}/simple"')
    assert done.returncode == 0, done.stderr
    assert serve().run("ash", "python3 -c 'import alpha' && ls -d /onyx*").stdout == "/onyx\n"
    name = prepared_name(Catalog(tmp_path / "config").find("ash").image)
    for command in ["inspect"], ["history", "--no-trunc"]:
        assert b"hunter2" not in subprocess.check_output(["docker", *command, name])


def test_only_the_added_wheels_lose_their_tests(pull, serve, index, engine, catalog, request):
    index.wheel("added", files=["more/tests/test_more.py", "more/tests/helper.py"])
    enter = """cd $(python3 -c 'import sysconfig; print(sysconfig.get_path("purelib"))')"""
    steps = f"RUN {enter} && mkdir -p own/tests && touch own/tests/test_own.py"
    recipe = io.BytesIO(f"FROM {base_name(catalog.find('python').image)}\n{steps}".encode())
    engine.images.build(fileobj=recipe, tag=(image := "localhost/onyx-test/own-tests"), rm=True)
    request.addfinalizer(lambda: engine.api.remove_image(image))
    done = pull(f'extras.wheels = ["added"]\n[packages]\npip_index = "{index.url}/simple"', image)
    assert done.returncode == 0, done.stderr
    listed = serve().run("ash", f"{enter} && ls more/tests/*.py own/tests/*.py").stdout
    assert listed.split() == ["more/tests/helper.py", "own/tests/test_own.py"]


def test_a_name_that_the_distribution_lacks_is_named(pull):
    done = pull('system = ["hello", "graphvis"]')
    assert done.returncode == 1
    assert "has no package called graphvis." in done.stderr


def test_an_image_without_apt_says_so(pull, busybox):
    assert "no apt-get" in pull('system = ["hello"]', busybox()).stderr


def test_rustup_is_asked_for_components_where_there_is_one(pull, busybox, serve):
    rustup = "RUN printf '#!/bin/sh\\necho $* >/asked' >/bin/rustup && chmod +x /bin/rustup"
    assert pull('extras.components = ["clippy", "rustfmt"]', busybox(rustup)).returncode == 0
    assert serve().run("ash", "cat /asked").stdout == "component add clippy rustfmt\n"


@pytest.mark.slow
def test_rustups_failure_is_a_warning_and_the_next_pull_takes_the_operators_route(
    pull, busybox, serve, put, tmp_path
):
    script = "grep ours $SSL_CERT_FILE >/asked && echo $RUSTUP_DIST_SERVER >>/asked"
    image = busybox(f"RUN printf '#!/bin/sh\\n{script}' >/bin/rustup && chmod +x /bin/rustup")
    done = pull(keys := 'extras.components = ["clippy"]', image)
    assert (done.returncode, "works, but without clippy" in done.stderr) == (0, True)
    assert serve().run("ash", "echo 42").stdout == "42\n"

    put({"ca.pem": "ours\n"})
    route = f'rustup_server = "https://rust.example/"\ncertificates = "{tmp_path}/ca.pem"'
    assert "without" not in pull(f"{keys}\n[packages]\n{route}", image).stderr
    asked = serve((tmp_path / "config/images.toml").read_text()).run("ash", "cat /asked").stdout
    assert asked == "ours\nhttps://rust.example\n"
    assert pull(keys, image).stderr.strip() == "ash: ready"


def test_a_first_call_does_not_wait_for_the_programs_for_documents(pull, serve, engine):
    whole = prepared_name(pull.configure(DOCUMENTS).image)
    server = serve(env=FROM_THE_ENGINE)
    first = server.run("ash", "echo 6*7 | bc >kept; ls /usr/bin/hell?", session="s")
    assert (first.status, first.stdout) == ("runtime_error", "")

    eventually(lambda: engine.api.images(whole), within=180)  # No call has asked for it.
    assert server.run("ash", "/usr/bin/hell?").stdout == "Hello, world!\n"
    assert server.run("ash", "cat kept", session="s").session == "resumed"
    moved = server.run("ash", "hello; cat kept", session="s")
    assert (moved.stdout, moved.session) == ("Hello, world!\n42\n", "new")
    assert "needs the programs for documents" in moved.warnings[0]
    assert server.run("ash", "/usr/bin/hell?", session="s").session == "resumed"


def test_a_download_that_loses_its_server_is_taken_up_by_the_next(pull, serve, engine, tmp_path):
    image = pull.configure(DOCUMENTS).image
    adding = {"name": f"onyx-adding-{extended_name(image).rpartition(':')[2]}"}
    first = serve(env=FROM_THE_ENGINE)
    first.begin("ash", "hello")
    [container] = eventually(lambda: engine.api.containers(filters=adding), within=180)
    first.process.kill()

    second = serve((tmp_path / "config/images.toml").read_text(), env=FROM_THE_ENGINE)
    assert second.run("ash", "hello").stdout == "Hello, world!\n"
    assert engine.api.inspect_image(extended_name(image))["Container"] == container["Id"]
    assert not engine.api.containers(all=True, filters=adding)
