"""One experiment's bad data fails alone."""

import json
from contextlib import closing

import httpx2
import pytest

from pfws_engine import Problem, start
from service.storage import tables
from service.storage.database import Database
from tests.harness.damage import damage
from tests.harness.experiment import GAUSSIAN, ONE, Experiment, at_once, ok, refused
from tests.harness.server import Server, eventually

WINDOW = {"window": {"seconds": 0.3, "default_reward": 0}}


@pytest.fixture(scope="module")
def server(new_database):
    """Not the shared one, whose log must have no error."""
    with Server(new_database()) as running:
        yield running


@pytest.mark.parametrize(
    "values",
    [{"state": "{"}, {"state": '{"format": 99}'}, {"snapshot": "[]"}, {"accepted": "[1]"}],
    ids=str,
)
def test_a_damaged_record_harms_no_other_experiment(server, create, values):
    broken, healthy = Experiment.create(server.http, **WINDOW), create(**WINDOW)
    assignment = broken.next()
    damage(server, broken, tables.experiments, **values)

    def ask(place):
        for _ in range(5):
            if place % 2:
                refused(server.http.get(f"{broken.path}/next"), 500, "experiment_damaged")
            else:
                healthy.next()

    at_once(8, ask)
    items = [broken.item({"a": 1}, assignment), healthy.item({"a": 1}, event_id="e")]
    failed, taken = ok(server.http.post("/feedback/batch", json={"items": items}))["results"]
    assert (failed["code"], taken["accepted"]) == ("experiment_damaged", 1)
    eventually(lambda: healthy.view()["rounds"] == 21)
    for experiment, damaged in ((broken, [broken.id]), (healthy, [])):
        page = ok(server.http.get("/experiments", params={"only": "damaged", "q": experiment.id}))
        assert (page["damaged"], page["experiments"]) == (damaged, [])
    assert "backup" in refused(server.http.get(broken.path), 500, "experiment_damaged")
    ok(server.http.delete(broken.path), 204)


def test_the_list_names_a_damaged_experiment_and_shows_the_others(server, create):
    broken, healthy = Experiment.create(server.http, id="0"), create(id="1")
    damage(server, broken, tables.experiments, snapshot="{")
    first = ok(server.http.get("/experiments?limit=1"))
    assert (first["experiments"], first["damaged"], first["next_cursor"]) == ([], ["0"], "0")
    whole = ok(server.http.get("/experiments"))
    assert (whole["damaged"], whole["experiments"][0]["id"]) == (["0"], healthy.id)


def test_upkeep_does_not_keep_returning_to_a_damaged_experiment(server, create):
    broken = Experiment.create(server.http)
    damage(server, broken, tables.experiments, state="{", attention_at=0)
    eventually(lambda: f"upkeep of experiment {broken.id}" in server.log)
    healthy = create(**WINDOW)
    for rounds in (1, 2):
        healthy.next()
        eventually(lambda rounds=rounds: healthy.view()["rounds"] == rounds)
    assert server.log.count(f"upkeep of experiment {broken.id}") == 1


def test_a_state_of_other_arms_is_damage(server):
    broken = Experiment.create(server.http)
    reordered = Problem({"arms": ["c", "b", "a"], "structure": ONE, "reward": GAUSSIAN})
    damage(server, broken, tables.experiments, state=json.dumps(start(reordered).to_dict()))
    for path in (broken.path, f"{broken.path}/next"):
        assert "another order" in refused(server.http.get(path), 500, "experiment_damaged")


def test_a_damaged_definition_is_not_blamed_on_the_request(server):
    broken = Experiment.create(server.http)
    damage(server, broken, tables.definitions, definition='{"arms": []}')
    with Server(server.database) as uncached:
        refused(uncached.http.get(f"{broken.path}/next"), 500, "experiment_damaged")


@pytest.mark.parametrize("events", [10, 3000], ids=["at once", "midway"])
def test_an_export_that_meets_a_damaged_round_spoils_no_connection(server, create, events):
    broken, healthy = Experiment.create(server.http), create()
    rows = "".join(f"{event:04},a,0\n" for event in range(events))
    ok(broken.upload(f"event_id,arm,reward\n{rows}"))
    is_late = tables.observations.c.id == f"{events - 5:04}"
    damage(server, broken, tables.observations, is_late, rewards='{"a": "x"}')
    if events == 10:
        refused(server.http.get(f"{broken.path}/observations"), 500, "experiment_damaged")
    else:
        with pytest.raises(httpx2.RemoteProtocolError):
            broken.export()
    refused(broken.report({"a": 0}, event_id=f"{events - 5:04}"), 500, "experiment_damaged")
    at_once(6, lambda _: [(healthy.next(), healthy.view()) for _ in range(8)])


def test_a_row_that_the_database_refuses_fails_alone(postgres):
    with Server(postgres.create_database()) as server:
        broken, healthy = (Experiment.create(server.http, id=id) for id in ("broken", "healthy"))
        with closing(Database(server.database)) as database, database.writing() as connection:
            connection.exec_driver_sql("ALTER TABLE pfws_observations ADD CHECK (id <> 'broken')")
        items = [one.item({"a": 1}, event_id=one.id) for one in (broken, healthy)]
        failed, taken = ok(server.http.post("/feedback/batch", json={"items": items}))["results"]
    assert (failed["code"], taken["accepted"]) == ("internal_error", 1)
