"""A page of rounds costs the same wherever it lies. Work is counted in SQLite's own steps."""

from contextlib import closing

import pytest

from service.experiments.model.visit import BEFORE_ALL
from service.storage import experiments, observations, visits
from service.storage.database import Database
from tests.harness.experiment import Experiment, ok
from tests.harness.server import Server

PAGE, ROUNDS = 20, 1_000


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('paging')}/pfws.db"
    with Server(url) as server:
        experiment = Experiment.create(server.http, delta=1e-9)
        for _ in range(ROUNDS // PAGE):
            experiment.batch(PAGE)
        rows = "".join(f"e{number},a,{number % 2}\n" for number in range(ROUNDS))
        ok(experiment.upload(f"event_id,arm,reward\n{rows}"))
    with closing(Database(url)) as database:
        with database.reading() as connection:
            uid = experiments.uid_of(connection, experiment.id)
            assigned = visits.following(connection, uid, BEFORE_ALL, ROUNDS)
            outside = observations.following(connection, uid, observations.START, ROUNDS)
        places = {
            visits: [visits.decode(row).position for row in assigned],
            observations: [(event.key, event.id) for event in outside],
        }
        yield database, uid, places


def steps(database, read, *arguments):
    taken = []
    with database.writing() as connection:
        driver = connection.connection.driver_connection
        driver.set_progress_handler(lambda: taken.append(1), 1)
        read(connection, *arguments)
        driver.set_progress_handler(None, 1)
    return len(taken)


@pytest.mark.parametrize(
    ("table", "verb"),
    [
        (visits, "following"),
        (visits, "up_to"),
        (visits, "purge"),
        (observations, "following"),
        (observations, "purge"),
    ],
)
def test_the_last_pages_cost_what_the_first_do(stored, table, verb):
    database, uid, places = stored
    early, late = (
        steps(database, getattr(table, verb), uid, places[table][place], PAGE)
        for place in (3 * PAGE, -3 * PAGE)
    )
    assert 0.5 < late / early < 2
