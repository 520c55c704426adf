"""Postgres behind PgBouncer, among several hosts, and with the keys that Citus needs."""

import re
import socket
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import inspect

from service.storage import tables
from service.storage.database import Database
from service.storage.migrate import migrate
from tests.harness.audit import audit
from tests.harness.experiment import Experiment, ok
from tests.harness.pooling import PGBOUNCER, pgbouncer
from tests.harness.server import Server, eventually
from tests.harness.traffic import Traffic, undecidable

OPERATIONS = Path(__file__).parents[2] / "docs/reference/operations.md"


@pytest.mark.skipif(not PGBOUNCER, reason="PgBouncer is not installed")
def test_two_replicas_decide_through_pgbouncer_in_transaction_mode(postgres):
    direct = postgres.create_database(default_transaction_isolation="serializable")
    with pgbouncer(postgres, direct) as url, Server(url) as one, Server(url) as other:
        with Traffic([one, other], undecidable(one).id) as traffic:
            traffic.flow(100)
        traffic.verify()
        assert set(traffic.statuses) == {200}
        assert '"level":"error"' not in one.log + other.log


def test_a_url_of_several_hosts_passes_over_one_that_is_away(postgres):
    direct = postgres.create_database()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # and it does not listen
        url = direct.replace("@", f"@127.0.0.1:{closed.getsockname()[1]},")
        with Server(url) as server:
            experiment = Experiment.create(server.http)
            assert experiment.play({"a": 2, "b": 0, "c": 2})["decision"]["action"] == ["a", "c"]
            audit(direct, experiment.id)
            ok(server.http.delete(experiment.path), 204)
            eventually(lambda: "127.0.0.1,127.0.0.1" in server.log)


def test_every_unique_key_of_the_large_tables_has_the_experiment(postgres):
    with closing(Database(postgres.create_database())) as database:
        migrate(database)
        schema = inspect(database.engine)
        for name in (table.name for table in tables.LARGE):
            keys = [index["column_names"] for index in schema.get_indexes(name) if index["unique"]]
            keys.append(schema.get_pk_constraint(name)["constrained_columns"])
            assert all("experiment" in key for key in keys), name
            assert schema.get_foreign_keys(name) == []


def test_the_manual_distributes_exactly_the_large_tables():
    steps = re.findall(r"create_distributed_table\('(\w+)', '(\w+)'", OPERATIONS.read_text())
    assert sorted(steps) == sorted((table.name, "experiment") for table in tables.LARGE)
