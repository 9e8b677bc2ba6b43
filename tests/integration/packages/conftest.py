import pytest

from tests.support.index import Index

MIRRORS = ("cargo_registry", "maven_repository", "go_proxy")


@pytest.fixture
def start(volume, index, serve):
    """Starts a server that has a cache of its own, and the test's index for every registry."""

    def start(config="", env=(), url=None):
        env = {
            "PIP_INDEX_URL": f"{index.url}/simple",
            "NPM_CONFIG_REGISTRY": index.url,
            **dict(env),
        }
        mirrors = "".join(f'{key} = "{url or index.url}"\n' for key in MIRRORS)
        return serve(f'[packages]\nvolume = "{volume}"\n{mirrors}{config}', env=env)

    return start


@pytest.fixture
def other():
    """Another registry, which must never be asked."""
    other = Index()
    yield other
    other.close()
    assert other.requests == []
