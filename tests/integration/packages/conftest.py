import pytest

from tests.support.index import Index

MIRRORS = ("cargo_registry", "maven_repository", "go_proxy")


def pytest_collection_modifyitems(config, items):
    """On a cluster, the tests that look into the engine or need further images are left out."""
    if config.getoption("mode") == ["kubernetes"]:
        looks = {"engine", "volume"}.intersection
        items[:] = [
            it
            for it in items
            if it.path.parent.name != "packages"
            or not (looks(it.fixturenames) or "[20]" in it.name)
        ]


@pytest.fixture
def start(index, request):
    """Starts a server that has a cache of its own, and the test's index for every registry."""
    if request.config.getoption("mode") == ["kubernetes"]:
        namespace = request.getfixturevalue("namespace")
        volume, flags, cluster = namespace.new_cache(), ["--backend", "kubernetes"], namespace.env
    else:
        volume, flags, cluster = request.getfixturevalue("volume"), [], {}
    serve = request.getfixturevalue("serve")  # After the volume, so that its servers end before.

    def start(config="", env=(), url=None):
        env = {
            "PIP_INDEX_URL": f"{index.url}/simple",
            "NPM_CONFIG_REGISTRY": index.url,
            **cluster,
            **dict(env),
        }
        mirrors = "".join(f'{key} = "{url or index.url}"\n' for key in MIRRORS)
        server = serve(f'[packages]\nvolume = "{volume}"\n{mirrors}{config}', env=env, flags=flags)
        if cluster:
            server.containers = lambda: namespace.pods(server)
        return server

    return start


@pytest.fixture
def other():
    """Another registry, which must never be asked."""
    other = Index()
    yield other
    other.close()
    assert other.requests == []
