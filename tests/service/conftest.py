import pytest

from tests.harness.audit import audit
from tests.harness.experiment import Experiment


@pytest.fixture
def create(server):
    """Creates experiments. After the test, each one's state must equal a recount."""
    created = []

    def create_one(**fields):
        created.append(Experiment.create(server.http, **fields))
        return created[-1]

    yield create_one
    for experiment in created:
        if server.http.get(experiment.path).status_code != 404:
            audit(server.database, experiment.id)
