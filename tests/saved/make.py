"""Save a database of this version's schema, with experiments in every status and of every kind.

Run it once for each new schema. It writes `<version>/`, or the folder named by its argument: the
SQLite file, a Postgres dump, and what the service said about each. It fills them by HTTP and CLI.
"""

import json
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from service.storage import journal
from service.storage.database import Database
from tests.harness.experiment import Experiment, ok
from tests.harness.postgres import Postgres
from tests.harness.server import Server, eventually, run_on
from tests.saved.features import CLICK_ON_ONE, FEATURES, YEAR, closing_windows, two_clicks
from tests.saved.trials import Trial

SETTLING_SECONDS = 32  # the activity log has every warning within half a minute
LAST_WINDOW_SECONDS = 5
KEYS = {
    "admin": ("--role", "admin"),
    "team_admin": ("--role", "admin", "--team", "ads"),
    "team_client": ("--role", "client", "--team", "ads", "--name", "ad server"),
    "reader": ("--role", "reader"),
    "revoked": ("--role", "client"),
}


def make_keys(database):
    keys = {name: run_on(database, "keys", "create", *flags) for name, flags in KEYS.items()}
    keys["revoked"] |= run_on(database, "keys", "revoke", keys["revoked"]["id"])
    return keys


def outage(server, begin):
    fragile = {"can_decide": False, "window": YEAR | {"max_interrupted": 0}}
    trial = begin("outage", two_clicks(), **fragile, **CLICK_ON_ONE).run(3)
    server.stop()
    time.sleep(1.5)
    server.start()
    eventually(lambda: trial.view()["void"] == 3)


def activity(http):
    items, query = [], {}
    while (page := ok(http.get("/activity", params=query)))["items"]:
        items += page["items"]
        query = {"cursor": page["next_cursor"]}
    return {"items": items, "next_cursor": page["next_cursor"]}


def leave_unfolded(server, trial, said):
    """Kill the server while an assignment is still in the journal."""
    with closing(Database(server.database)) as database:
        for attempt in range(20):
            trial.next(unit=f"unfolded-{attempt}")
            with database.reading() as connection:
                if journal.experiments_with_news(connection):
                    break
        said["view"] = trial.view()
        server.kill()
        with database.reading() as connection:
            assert journal.experiments_with_news(connection), "it was folded after all"


def record(database):
    """Fill the database, and return what a later version must still say about it."""
    keys, trials = make_keys(database), []
    with (
        Server(database) as server,
        server.client(keys["admin"]["secret"]) as http,
        server.client(keys["team_admin"]["secret"]) as team,
    ):

        def begin(name, truth, **fields):
            trials.append(Trial(team if name.startswith("ads.") else http, name, truth, **fields))
            return trials[-1]

        outage(server, begin)
        for feature in FEATURES:
            feature(begin)
        begin("ads.banner", two_clicks(), **CLICK_ON_ONE).run(10).leave_open()
        ok(http.delete(Trial(http, "deleted", two_clicks(), **CLICK_ON_ONE).run(4).path), 204)
        time.sleep(SETTLING_SECONDS)

        returning = {
            name: Experiment(http, name).next(unit="returning") for name in ("running", "seasonal")
        }
        said = {trial.id: trial.record() for trial in trials}
        due_at = time.monotonic() + LAST_WINDOW_SECONDS
        last = closing_windows(begin, LAST_WINDOW_SECONDS)
        said[last.id] = last.record()
        saved = {
            "key": keys["admin"]["secret"],
            "keys": keys,
            "experiments": said,
            "returning": returning,
            "activity": activity(http),
        }
        assert '"level":"error"' not in server.log
        leave_unfolded(server, last, said[last.id])
    assert time.monotonic() < due_at, "the last windows may have closed"
    return json.dumps(saved)


def main(name=None):
    with tempfile.TemporaryDirectory() as scratch, Postgres() as cluster:
        sqlite, postgres = f"sqlite:///{scratch}/pfws.db", cluster.create_database()
        version = run_on(sqlite, "migrate")["schema_version"]
        folder = Path(__file__).with_name(name or version)
        folder.mkdir()
        (folder / "sqlite.json").write_text(record(sqlite))
        with closing(sqlite3.connect(f"{scratch}/pfws.db")) as connection:
            connection.execute("VACUUM INTO ?", [str(folder / "sqlite.db")])
        (folder / "postgres.json").write_text(record(postgres))
        dump = [cluster.binaries / "pg_dump", "--format=custom", postgres]
        (folder / "postgres.dump").write_bytes(subprocess.check_output(dump))


if __name__ == "__main__":
    main(*sys.argv[1:])
