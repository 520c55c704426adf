"""What migration 0003 makes of rows that the saved databases do not have as they stand."""

import json
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest
from sqlalchemy import text

from service.storage.database import Database
from tests.harness.experiment import Experiment, ok, refused
from tests.harness.server import Server, eventually
from tests.saved.features import MEANS
from tests.saved.restoring import restore, wait_for_upkeep

SAVED = Path(__file__).parent
DAY = 86_400


def edit(database, table, name, column, change):
    """Replace the text of one experiment's column with `change` of it."""
    own = "uid = (SELECT uid FROM pfws_experiments WHERE id = :id)"
    with closing(Database(database)) as opened, opened.engine.begin() as connection:
        old = connection.scalar(text(f"SELECT {column} FROM {table} WHERE {own}"), {"id": name})
        update = text(f"UPDATE {table} SET {column} = :new WHERE {own}")
        connection.execute(update, {"id": name, "new": change(old)})


def seconds_to_earliest(since, view):
    start, end = map(datetime.fromisoformat, (since, view["outlook"]["earliest_at"]))
    return (end - start).total_seconds()


def lasting_a_day(definition):
    return json.dumps(json.loads(definition) | {"min_duration_seconds": DAY})


@pytest.mark.parametrize(("folder", "snapshot"), [("0001", "judgement"), ("0002", "snapshot")])
def test_a_damaged_row_does_not_stop_the_others(folder, snapshot, database):
    saved = restore(SAVED / folder, database)
    damage = {
        "running": ("pfws_experiments", "state", "{"),
        "seasonal": ("pfws_experiments", "state", '{"format": 1, "pending": 5}'),
        "decided": ("pfws_experiments", snapshot, "[]"),
        "spent": ("pfws_definitions", "definition", "null"),
    }
    for name, (table, column, value) in damage.items():
        edit(database, table, name, column, lambda _, value=value: value)
    with Server(database) as server, server.client(saved["key"]) as http:
        for name in damage:
            refused(http.get(f"/experiments/{name}"), 500, "experiment_damaged")
            eventually(lambda name=name: f"experiment {name} is damaged" in server.log)
        paused = Experiment(http, "paused")
        ok(paused.do("resume"))
        assert paused.play(MEANS)["decision"]["action"] == ["a", "c"]


def test_an_old_experiment_with_a_control_gains_no_baseline(database):
    saved = restore(SAVED / "0002-full", database)
    for table, column in (
        ("pfws_definitions", "definition"),
        ("pfws_experiments", "state"),
        ("pfws_experiments", "snapshot"),
    ):
        edit(database, table, "heuristic", column, lambda old: old.replace('"old"', '"control"'))
    wanted = saved["experiments"]["heuristic"]["definition"] | {"arms": ["control", "new"]}
    with Server(database) as server, server.client(saved["key"]) as http:
        view = ok(http.post("/experiments", json=wanted), 200)
    assert (view["definition"]["baseline"], view["lift"]) == (None, None)


def test_a_stop_by_the_old_rule_is_assessed_again(database):
    def stopped(old):
        snapshot = json.loads(old)
        snapshot["assessment"] |= {"stop": True, "progress": 1.0, "leader": ["a", "b"]}
        return json.dumps(snapshot)

    saved = restore(SAVED / "0002", database)
    edit(database, "pfws_experiments", "running", "snapshot", stopped)
    with Server(database) as server, server.client(saved["key"]) as http:
        wait_for_upkeep(database)
        view = Experiment(http, "running").view()
    assert (view["status"], view["leader"]) == ("running", ["a", "c"])


def test_the_minimum_duration_starts_again_only_with_the_evidence(database):
    saved = restore(SAVED / "0001", database)
    for name in ("running", "seasonal"):
        edit(database, "pfws_definitions", name, "definition", lasting_a_day)
    with Server(database) as server, server.client(saved["key"]) as http:
        kept, restarted = (Experiment(http, name).view() for name in ("running", "seasonal"))
    assert seconds_to_earliest(kept["created_at"], kept) == pytest.approx(DAY)
    assert seconds_to_earliest(restarted["created_at"], restarted) > DAY + 60


def test_the_minimum_duration_still_runs_from_the_last_addition(database):
    saved = restore(SAVED / "0002-full", database)
    edit(database, "pfws_definitions", "changed", "definition", lasting_a_day)
    with Server(database) as server, server.client(saved["key"]) as http:
        view = Experiment(http, "changed").view()
    assert seconds_to_earliest(view["arms"][-1]["added_at"], view) == pytest.approx(DAY, abs=1e-3)
