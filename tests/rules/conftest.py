import pytest

from tests.harness.in_process import InProcess


@pytest.fixture
def create():
    """Creates experiments. After the test, each one's state must equal a recount."""
    created = []

    def create_one(**fields):
        created.append(InProcess(**fields))
        return created[-1]

    yield create_one
    for experiment in created:
        experiment.audit()
