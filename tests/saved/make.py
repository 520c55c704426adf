"""Save a database of this version's schema, with experiments in every status.

Run it once for each new schema. It writes `<version>/`: the SQLite file, a Postgres dump, and
what the service said about each.
"""

import json
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from service.limits import MAX_SECONDS
from tests.harness.experiment import CLICKS, ONE, Experiment, edges, ok
from tests.harness.postgres import Postgres
from tests.harness.server import Server, run_on

MEANS = {"a": 1.0, "b": 0.0, "c": 1.0}


def fill(http):
    def begun(name, **fields):
        fields = {"assignment_ttl_seconds": MAX_SECONDS, "seed": 0, **fields}
        experiment = Experiment.create(http, id=name, **fields)
        experiment.answer(experiment.batch(6), lambda arm: MEANS.get(arm, 0.0))
        return experiment

    running = begun(
        "running", description="café ☕", arms=["a", "b", {"name": "c", "payload": [1]}]
    )
    returning = running.next(unit="returning")
    ok(running.report({arm: MEANS[arm] for arm in returning["action"][:1]}, returning))
    ok(running.report({"b": 0.25}, event_id="outside"))
    ok(running.withdraw(running.next()), 204)
    ok(begun("paused", baseline=["a", "b"]).do("pause"))
    begun("decided").play(MEANS)
    begun("spent", max_rounds=6)
    ok(begun("stopped").do("stop"))
    begun("seasonal", seasonal=True).next(unit="returning")
    path = {"kind": "path", "source": "s", "target": "t"}
    begun("path", structure=path, arms=edges("sa", "at", "st"), goal="minimize")
    window = {"seconds": MAX_SECONDS, "default_reward": 0}
    begun("windowed", structure=ONE, reward=CLICKS, window=window)


def record(database):
    """Fill the database, and return what a later version must still say about it."""
    key = run_on(database, "keys", "create", "--role", "admin")["secret"]
    with Server(database, key=key) as server:
        fill(server.http)
        listed = ok(server.http.get("/experiments"))["experiments"]
        experiments = [Experiment(server.http, summary["id"]) for summary in listed]
        said = {
            one.id: {
                "view": one.view(),
                "history": ok(server.http.get(f"{one.path}/history")),
                "export": one.export().decode(),
            }
            for one in experiments
        }
        returning = {
            name: Experiment(server.http, name).next(unit="returning")
            for name in ("running", "seasonal")
        }
    return json.dumps({"key": key, "experiments": said, "returning": returning})


def main():
    with tempfile.TemporaryDirectory() as scratch, Postgres() as cluster:
        sqlite, postgres = f"sqlite:///{scratch}/pfws.db", cluster.create_database()
        folder = Path(__file__).with_name(run_on(sqlite, "migrate")["schema_version"])
        folder.mkdir()
        (folder / "sqlite.json").write_text(record(sqlite))
        with closing(sqlite3.connect(f"{scratch}/pfws.db")) as connection:
            connection.execute("VACUUM INTO ?", [str(folder / "sqlite.db")])
        (folder / "postgres.json").write_text(record(postgres))
        dump = [cluster.binaries / "pg_dump", "--format=custom", postgres]
        (folder / "postgres.dump").write_bytes(subprocess.check_output(dump))


if __name__ == "__main__":
    main()
