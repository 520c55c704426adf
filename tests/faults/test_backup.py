"""The backup and restore steps of docs/reference/operations.md, under load."""

import sqlite3
from contextlib import closing

from tests.harness.audit import audit
from tests.harness.experiment import Experiment
from tests.harness.server import Server
from tests.harness.traffic import Traffic, undecidable


def restore_and_go_on(database, back_up_and_restore):
    with Server(database) as server, Traffic([server], undecidable(server).id) as traffic:
        traffic.flow(100)
        before = dict(traffic.acknowledged)
        restored = back_up_and_restore()
    audit(restored, traffic.id)
    with Server(restored) as server:
        kept = Experiment(server.http, traffic.id).observations()
        assert before.items() <= kept.items() <= traffic.acknowledged.items()
        with Traffic([server], traffic.id) as later:
            later.flow()
        later.acknowledged |= kept
        later.verify()


def test_sqlite(tmp_path):
    def copy():
        with closing(sqlite3.connect(tmp_path / "pfws.db")) as connection:
            connection.execute(f"VACUUM INTO '{tmp_path}/backup.db'")
        return f"sqlite:///{tmp_path}/backup.db"

    restore_and_go_on(f"sqlite:///{tmp_path}/pfws.db", copy)


def test_postgres(postgres):
    source, target = postgres.create_database(), postgres.create_database()

    def copy():
        postgres.run("pg_dump", "--format=custom", "--file=pfws.dump", source)
        postgres.run("pg_restore", "--no-owner", f"--dbname={target}", "pfws.dump")
        return target

    restore_and_go_on(source, copy)
