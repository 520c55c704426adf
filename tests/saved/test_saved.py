"""A database of each schema version opens whole, and its experiments go on."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.harness.audit import audit
from tests.harness.experiment import Experiment, edge, ok, refused
from tests.harness.postgres import find_binaries
from tests.harness.server import Server, eventually
from tests.saved.features import MEANS

VERSIONS = sorted(Path(__file__).parent.glob("000[12]"))
# Time has passed since it was saved, which ends pending assignments and leaves no recent pace.
TIMED = ("pending", "void", "rounds_per_day", "ends_at")


def restore(folder, database):
    if database.startswith("sqlite"):
        shutil.copy(folder / "sqlite.db", database.removeprefix("sqlite:///"))
        return json.loads((folder / "sqlite.json").read_text())
    command = [find_binaries() / "pg_restore", "--no-owner", "--dbname", database]
    subprocess.run([*command, folder / "postgres.dump"], check=True)
    return json.loads((folder / "postgres.json").read_text())


def assert_kept(saved, now):
    """Later versions may add fields."""
    if isinstance(saved, dict):
        for field in saved.keys() - TIMED:
            assert_kept(saved[field], now[field])
    elif isinstance(saved, list):
        for pair in zip(saved, now, strict=True):
            assert_kept(*pair)
    else:
        assert now == (pytest.approx(saved) if isinstance(saved, float) else saved)


def assert_no_looser(saved, now):
    """A difference keeps its value. A direct test may since have tightened its limits."""
    if saved is None:
        assert now is None
        return
    assert now["value"] == pytest.approx(saved["value"])
    assert now["lower"] >= saved["lower"] - 1e-9
    assert now["upper"] <= saved["upper"] + 1e-9
    # It is now given only if the other action's value is surely positive.
    assert now["relative"] in (None, pytest.approx(saved["relative"]))


def test_the_newest_schema_has_a_saved_database():
    migrations = sorted(Path(__file__).parents[2].glob("migrations/versions/[0-9]*.py"))
    assert migrations[-1].name.startswith(f"{VERSIONS[-1].name}_")


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_a_saved_database_opens_whole_and_goes_on(folder, database):
    saved = restore(folder, database)
    with Server(database) as server, server.client(saved["key"]) as http:
        refused(server.http.get("/experiments"), 401)
        found = {name: Experiment(http, name) for name in saved["experiments"]}
        for name, said in saved["experiments"].items():
            view = found[name].view()
            view["warnings"] = [one for one in view["warnings"] if one["code"] != "void_windows"]
            for field in ("lift", "margin"):
                assert_no_looser(said["view"].pop(field), view[field])
            assert_kept(said["view"], view)
            assert_kept(said["history"], ok(http.get(f"{found[name].path}/history")))
            assert found[name].export().decode() == said["export"]
        statuses = {experiment.view()["status"] for experiment in found.values()}
        assert statuses == {"running", "paused", "decided", "inconclusive"}

        for name, assignment in saved["returning"].items():
            assert_kept(assignment, found[name].next(unit="returning"))
            receipt = ok(
                found[name].report({a: MEANS[a] for a in assignment["action"]}, assignment)
            )
            assert receipt["duplicates"] == (name == "running")
        ok(found["paused"].do("resume"))
        ok(http.patch(found["spent"].path, json={"max_rounds": None}))
        for name in ("running", "paused", "spent", "seasonal", "decided"):
            assert found[name].play(MEANS)["decision"]["action"] == ["a", "c"]
        assert found["path"].play({"sa": 1, "at": 1, "st": 0})["decision"]["action"] == ["st"]
        refused(found["stopped"].do("resume"), 409, "experiment_ended")
        ok(found["windowed"].do("pause"))
        eventually(lambda: found["windowed"].view()["void"] == 6)
    for name in found:
        audit(database, name)


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_a_saved_databases_experiments_take_new_arms(folder, database):
    saved, means = restore(folder, database), MEANS | {"d": 2.0}
    with Server(database) as server, server.client(saved["key"]) as http:
        found = {name: Experiment(http, name) for name in saved["experiments"]}
        for name in ("running", "paused", "seasonal", "windowed"):
            counts = found[name].arms("count")
            ok(found[name].add("d"))
            assert found[name].arms("count") == counts | {"d": 0}
        for name, assignment in saved["returning"].items():
            assert_kept(assignment, found[name].next(unit="returning"))
            ok(found[name].report({a: MEANS[a] for a in assignment["action"]}, assignment))
        ok(found["paused"].do("resume"))
        for name in ("running", "paused", "seasonal"):
            ok(found[name].retire("c"))
            assert found[name].play(means)["decision"]["action"] == ["a", "d"]
        ok(found["path"].add(edge("short", "a", "t")))
        lengths = {"sa": 1, "at": 3, "st": 3, "short": 0}
        assert found["path"].play(lengths)["decision"]["action"] == ["sa", "short"]
        assert ["d"] in [one["action"] for one in found["windowed"].batch(20)]
        refused(found["decided"].add("d"), 409, "experiment_ended")
    for name in found:
        audit(database, name)
