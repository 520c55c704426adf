"""Postgres databases that are not in UTF8."""

import secrets
from contextlib import closing

import pytest

from service.storage.database import Database
from service.storage.dialects import dialect_of
from service.storage.encoding import repertoire_of
from service.storage.migrate import migrate
from tests.harness.audit import audit
from tests.harness.experiment import Experiment, definition, ok, refused
from tests.harness.server import Server, run_pfws


@pytest.fixture(scope="module")
def latin(postgres):
    """A server on a LATIN1 database, as an earlier release would have set it up."""
    source, target = postgres.create_database(), postgres.create_database("LATIN1")
    with closing(Database(source)) as database:
        migrate(database)
    dump = f"{secrets.token_hex(4)}.dump"
    postgres.run("pg_dump", "--format=custom", f"--file={dump}", source)
    postgres.run("pg_restore", "--no-owner", f"--dbname={target}", dump)
    with Server(target) as server:
        yield server
        assert '"level":"error"' not in server.log


def unstorable(response):
    detail = refused(response, 422, "unstorable_text")
    assert "'日'" in detail
    assert "LATIN1" in detail
    return detail


def test_a_new_one_is_refused_and_left_empty(postgres):
    database = postgres.create_database("LATIN1")
    for command in ("migrate", "serve"):
        done = run_pfws(command, "--database", database)
        assert done.returncode == 1
        assert "the encoding LATIN1" in done.stderr


def test_sql_ascii_keeps_any_text_whatever_the_url_says(postgres):
    with Server(postgres.create_database("SQL_ASCII") + "?client_encoding=latin1") as server:
        experiment = Experiment.create(server.http, arms=["日本", "é", "😀"], description="語")
        receipts = [ok(experiment.report({"😀": 1.0}, event_id="日\1")) for _ in range(2)]
        assert [receipt["duplicates"] for receipt in receipts] == [0, 1]
        assert experiment.observations() == {("日\1", "😀"): 1.0}
        assert experiment.view()["description"] == "語"


def test_definitions_and_descriptions(latin):
    for fields in (
        {"arms": ["a", "b", "日"]},
        {"arms": ["a", "b", {"name": "c", "payload": {"日": 1}}]},
        {"description": "日"},
    ):
        unstorable(latin.http.post("/experiments", json=definition(**fields)))
    experiment = Experiment.create(latin.http, arms=["a", "b", "é"], description="ÿ")
    unstorable(latin.http.patch(experiment.path, json={"description": "é日"}))
    assert experiment.view()["description"] == "ÿ"


def test_an_item_of_a_batch_fails_alone(latin):
    experiment = Experiment.create(latin.http)
    arm = experiment.next(unit="日")["action"][0]  # only a unit's digest is stored
    rounds = [{"event_id": "é"}, {"event_id": "日"}, {"assignment_id": "日"}, {"unit": "日"}]
    items = [experiment.item({arm: 1.0}, **round) for round in rounds]
    items.append(experiment.item({"日": 1.0}, event_id="e"))
    results = ok(latin.http.post("/feedback/batch", json={"items": items}))["results"]
    outcomes = [result.get("code") or result["accepted"] for result in results]
    assert outcomes == [1, "unstorable_text", "unstorable_text", 1, "unknown_arm"]
    unstorable(experiment.report({arm: 1.0}, event_id="日"))
    unstorable(experiment.withdraw({"assignment_id": "日"}))
    audit(latin.database, experiment.id)


def test_an_import_names_the_line(latin):
    experiment, rows = Experiment.create(latin.http), "event_id,arm,reward,note\né,a,1,日\n"
    assert unstorable(experiment.upload(f"{rows}日,a,1\n")).startswith("line 3: ")
    assert ok(experiment.upload(rows))["accepted"] == 1


def test_keys(latin):
    for line, cause in (("create --role admin --name 日", "--name has"), ("revoke 日", "no key")):
        done = run_pfws("keys", *line.split(), "--database", latin.database)
        assert done.stderr.startswith("pfws: ")
        assert cause in done.stderr


@pytest.mark.parametrize(
    ("encoding", "held", "lacking"), [("KOI8R", "я■", "é€"), ("EUC_JP", "日①～", "😀¥")]
)
def test_the_characters_are_the_servers_own(postgres, encoding, held, lacking):
    with (
        closing(Database(postgres.create_database(encoding))) as database,
        database.engine.connect() as connection,
    ):
        dialect_of(connection).begin(connection, is_write=False, first_query="SELECT 1")
        assert repertoire_of(connection).characters & set(held + lacking) == set(held)
