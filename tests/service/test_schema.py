"""Migrations."""

from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import inspect

from service.errors import CannotStart
from service.storage.database import Database
from service.storage.migrate import migrate
from service.storage.tables import SCHEMA_VERSION, VERSION_TABLE, metadata
from tests.harness.experiment import Experiment, ok, refused
from tests.harness.server import Server, eventually


@pytest.fixture
def empty(database):
    with closing(Database(database)) as opened:
        yield opened


def test_migrations_create_the_schema_that_the_code_uses(empty):
    assert migrate(empty) == migrate(empty) == SCHEMA_VERSION
    with empty.reading() as connection:

        def is_for_this_database(part, *_):
            return part.info.get("only_in", empty.engine.name) == empty.engine.name

        options = {"version_table": VERSION_TABLE, "include_object": is_for_this_database}
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, metadata) == []


def test_a_newer_schema_is_refused(empty):
    migrate(empty)
    with empty.writing() as connection:
        connection.exec_driver_sql(f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
    with pytest.raises(CannotStart, match=r"9999.*newer.*upgrade pfws"):
        migrate(empty)


def test_a_running_replica_keeps_off_a_newer_schema(empty, database):
    def alter(*statements):
        with empty.engine.begin() as connection:
            for statement in statements:
                connection.exec_driver_sql(statement)

    with Server(database) as server:
        experiment = Experiment.create(server.http)
        experiment.next()
        alter(
            f"UPDATE {VERSION_TABLE} SET version_num = '9999'",
            "ALTER TABLE pfws_experiments RENAME COLUMN revision TO edition",
        )
        for path in ("/readyz", "/experiments", experiment.path, f"{experiment.path}/next"):
            assert "9999" in refused(server.http.get(path), 503, "schema_mismatch")
        refused(experiment.report({"a": 1}, event_id="e"), 503, "schema_mismatch")
        ok(server.http.get("/healthz"))
        alter(
            "ALTER TABLE pfws_experiments RENAME COLUMN edition TO revision",
            f"UPDATE {VERSION_TABLE} SET version_num = '{SCHEMA_VERSION}'",
        )
        eventually(lambda: server.http.get("/readyz").is_success)
        assert (experiment.view()["pending"], experiment.view()["rounds"]) == (1, 0)


def test_an_added_column_breaks_nothing(empty, database):
    migrate(empty)
    with empty.writing() as connection:
        for table in inspect(connection).get_table_names():
            connection.exec_driver_sql(f"ALTER TABLE {table} ADD COLUMN added TEXT")
    with Server(database) as server:
        experiment = Experiment.create(server.http)
        assert experiment.play({"a": 2, "b": 0, "c": 2})["decision"]["action"] == ["a", "c"]
        assert experiment.observations()


def test_another_applications_alembic_history_is_left_alone(empty):
    with empty.engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE alembic_version (version_num TEXT)")
        connection.exec_driver_sql("INSERT INTO alembic_version VALUES ('theirs')")
    migrate(empty)
    with empty.reading() as connection:
        assert connection.exec_driver_sql("SELECT * FROM alembic_version").all() == [("theirs",)]


def test_commits_are_durable(empty):
    migrate(empty)
    question, answer = {
        "sqlite": ("PRAGMA synchronous", 2),
        "postgresql": ("SHOW synchronous_commit", "on"),
    }[empty.engine.name]
    with empty.reading() as connection:
        assert connection.exec_driver_sql(question).scalar() == answer


def test_an_unreachable_database_is_named_without_its_password(postgres):
    url = postgres.create_database().replace("postgresql://pfws@", "postgres://pfws:s3cr%25t@")
    with closing(Database(url + "_missing")) as missing, pytest.raises(CannotStart) as failure:
        migrate(missing)
    assert "_missing" in str(failure.value)
    assert "s3cr" not in str(failure.value)
