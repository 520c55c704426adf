import pytest

from tests.harness.server import Server


@pytest.fixture(scope="session")
def replica(tmp_path_factory):
    """To a proxy or to Prometheus, one database is like the other."""
    with Server(f"sqlite:///{tmp_path_factory.mktemp('deploy')}/pfws.db") as server:
        yield server
