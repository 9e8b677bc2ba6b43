import pytest


@pytest.fixture
def start(volume, index, serve):
    """Starts a server that has a cache of its own, and the test's index for both registries."""

    def start(config="", env=()):
        env = {
            "PIP_INDEX_URL": f"{index.url}/simple",
            "NPM_CONFIG_REGISTRY": index.url,
            **dict(env),
        }
        return serve(f'[packages]\nvolume = "{volume}"\n{config}', env=env)

    return start
