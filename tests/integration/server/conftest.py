import pytest

from tests.support.web import ONE, TWO, Web


@pytest.fixture
def start(tmp_path, put):
    """Starts an HTTP server that has two callers. `config` goes on from under [http]."""
    put({"tokens.toml": f'one = "{ONE}"\r\ntwo = "{TWO}"\r\n'})
    servers = []

    def start(config="", env=(), flags=()):
        config = f'[http]\ntokens = "{tmp_path}/tokens.toml"\n{config}'
        servers.append(Web(tmp_path / str(len(servers)), config, dict(env), flags))
        return servers[-1]

    yield start
    for server in servers:
        server.close()
