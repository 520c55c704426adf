import pytest

from tests.clients.driven import COMMANDS, Driven, require_typescript
from tests.clients.proxy import Proxy
from tests.harness.server import Server

KEY = "a-key-for-the-clients"


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """A server that requires its `key`. To a client, one database is like the other."""
    with Server(f"sqlite:///{tmp_path_factory.mktemp('clients')}/pfws.db", key=KEY) as server:
        server.key = KEY
        yield server


@pytest.fixture
def proxy(service):
    with Proxy(service) as running:
        yield running


@pytest.fixture(params=COMMANDS)
def kind(request):
    return request.param


@pytest.fixture
def connect(kind, proxy):
    """A function that starts a client, by default of the proxy."""
    if kind == "node":
        require_typescript()
    started = []

    def start(**options):
        started.append(Driven(kind, **{"url": proxy.url, "api_key": KEY} | options))
        return started[-1]

    yield start
    for client in started:
        with client.process:
            client.process.kill()
