"""Four replicas on one database."""

from contextlib import ExitStack, closing

import pytest
from sqlalchemy import func, select

from service.storage import tables
from service.storage.database import Database
from tests.harness.experiment import Experiment, at_once, definition, ok
from tests.harness.server import Server, eventually
from tests.harness.traffic import Traffic, undecidable


@pytest.fixture(scope="module")
def replicas(new_database):
    """They start at the same moment, on an empty database."""
    database = new_database()
    with ExitStack() as stack:
        servers = [Server(database) for _ in range(4)]
        for server in servers:
            stack.push(server)
            server.launch()
        yield [server.wait_until_ready() for server in servers]
        assert not any('"level":"error"' in server.log for server in servers)


def rows_of_visits(server):
    with closing(Database(server.database)) as database, database.reading() as connection:
        return connection.scalar(select(func.count()).select_from(tables.visits))


def test_they_share_an_experiment(replicas):
    with Traffic(replicas, undecidable(replicas[0]).id, clients=8) as traffic:
        traffic.flow(400)
    traffic.verify()


def test_a_unit_and_a_retry_are_one_across_replicas(replicas):
    experiment = undecidable(replicas[0])
    handles = [Experiment(server.http, experiment.id) for server in replicas] * 5
    served = at_once(20, lambda place: handles[place].next(unit="u"))
    assert served == served[:1] * 20
    rewards = dict.fromkeys(served[0]["action"], 1.0)
    receipts = at_once(20, lambda place: ok(handles[place].report(rewards, served[0])))
    assert sum(receipt["accepted"] for receipt in receipts) == 2


def test_sixteen_clients_create_one_id(replicas):
    bodies = [definition(id="contested", delta=delta) for delta in (1e-12, 2e-12)] * 8
    replies = at_once(
        16, lambda place: replicas[place // 4].http.post("/experiments", json=bodies[place])
    )
    assert sorted(reply.status_code for reply in replies) == [200] * 7 + [201] + [409] * 8
    with Traffic(replicas, "contested") as traffic:
        traffic.flow()
    traffic.verify()


def test_a_deletion_under_load_leaves_nothing_and_harms_no_other(replicas):
    doomed, before = undecidable(replicas[0]), rows_of_visits(replicas[0])
    with Traffic(replicas, undecidable(replicas[0]).id, clients=3) as bystanders:
        with Traffic(replicas, doomed.id) as victims:
            victims.flow(100)
            ok(replicas[1].http.delete(doomed.path), 204)
            eventually(lambda: victims.statuses[404] > 20)
        bystanders.flow()
    assert set(victims.statuses) == {200, 404}
    # They are purged after the reply.
    eventually(lambda: rows_of_visits(replicas[0]) == before + len(bystanders.acknowledged) / 2)
    bystanders.verify()


def test_every_replica_notices_that_an_id_names_a_new_experiment(replicas):
    old = undecidable(replicas[0])
    handles = [Experiment(server.http, old.id) for server in replicas]
    for handle in handles:
        handle.next()
    ok(replicas[0].http.delete(old.path), 204)
    Experiment.create(replicas[0].http, id=old.id, arms=["x", "y", "z"])
    assert set(handles[1].next()["action"]) < set("xyz")
    assert set(handles[2].arms("count")) == set("xyz")
    assert ok(handles[3].report({"x": 1.0}, event_id="e"))["accepted"] == 1
