"""Events in, and the activity log and the assignments export out."""

import csv
import hashlib
import io
import json
from contextlib import closing

import pytest

from service.access import add_key, new_key
from service.experiments.model.activity import SERVICE, Activity
from service.storage import activity, keys
from service.storage.database import Database
from service.storage.dialects import dialect_of
from service.storage.migrate import migrate
from tests.harness.experiment import CLICKS, ONE, Experiment, ok, refused
from tests.harness.server import Server

PURCHASES = {
    "structure": ONE,
    "reward": CLICKS,
    "metric": "purchase",
    "window": {"seconds": 600, "default_reward": 0},
}


@pytest.fixture(scope="module")
def url(new_database):
    return new_database()


@pytest.fixture(scope="module")
def callers(url):
    """Clients of one server, by their role and team."""
    secrets = {}
    with closing(Database(url)) as database:
        migrate(database)
        with database.writing() as connection:
            for caller in (("admin", None), ("client", None), ("client", "ads"), ("reader", "ads")):
                secrets[caller], key = new_key(*caller, None)
                keys.add(connection, key)
    with Server(url) as server:
        yield {caller: server.client(secret) for caller, secret in secrets.items()}


def send(http, *events, **body):
    return ok(http.post("/events", json={"events": events, **body}))["results"]


def test_an_event_reaches_only_the_right_teams(callers):
    for id in ("ads.one", "shop.one", "common"):
        Experiment.create(callers["admin", None], id=id, **PURCHASES).next(unit="u")
    event = {"unit": "u", "metric": "purchase"}
    assert send(callers["client", "ads"], event) == [
        {"counted": ["ads.one"], "ignored": {}, "refused": {}}
    ]
    (result,) = send(callers["client", None], event)
    assert sorted(result["counted"]) == ["common", "shop.one"]  # the team shop has no key
    assert result["ignored"] == {"ads.one": "other_team"}
    (result,) = send(callers["client", None], event | {"value": 0}, teams=["ads"])
    assert result["ignored"]["ads.one"] == "superseded"
    refused(callers["client", "ads"].post("/events", json={"events": [], "teams": ["shop"]}), 403)
    refused(callers["reader", "ads"].post("/events", json={"events": []}), 403)


def test_a_teams_first_key_warns_the_experiments_that_it_cuts_off(callers, url):
    admin = callers["admin", None]
    Experiment.create(admin, id="checkout.v2", **PURCHASES)
    with closing(Database(url)) as database, database.writing() as connection:
        affected = [add_key(connection, new_key("client", "checkout", None)[1]) for _ in range(2)]
    assert affected == [["checkout.v2"], []]
    newest = ok(admin.get("/activity", params={"experiment_id": "checkout.v2"}))["items"][-1]
    assert (newest["type"], newest["code"]) == ("warning", "other_team")


def test_each_event_fails_alone(create, http):
    one = create(**PURCHASES | {"metric": "signup"})
    two = create(**PURCHASES | {"metric": "signup", "structure": {"kind": "top_m", "m": 2}})
    for experiment in (one, two):
        experiment.next(unit="17")
    event = {"unit": 17, "metric": "signup", "event_id": 1}
    first, bad, again, unheard = send(
        http, event, event | {"value": "1"}, event, event | {"metric": "other"}
    )
    assert (first["counted"], first["refused"][two.id]["code"]) == ([one.id], "missing_arm")
    assert (bad["status"], again["ignored"]) == (422, {one.id: "duplicate"})
    assert unheard == {"counted": [], "ignored": {}, "refused": {}}
    for at in ("2020-01-01T00:00:00", "2020-01-01T00:00:00+02:00", 1_600_000_000_000):
        (early,) = send(http, {"unit": "17", "metric": "signup", "at": at})
        assert set(early["ignored"].values()) == {"outside_window"}
    refused(http.post("/events", json={"events": [event] * 1001}), 422)


def test_activity_says_who_did_what_and_outlives_the_experiment(callers):
    admin, reader = callers["admin", None], callers["reader", "ads"]
    other = Experiment.create(admin, id="shop.two")
    experiment = Experiment.create(admin, id="ads.two", arms=["@here", "<!channel>", "c"])
    ok(admin.patch(experiment.path, json={"max_rounds": 10_000}))
    experiment.play({"@here": 2, "<!channel>": 2, "c": 0})
    ok(admin.delete(experiment.path), 204)
    page = ok(reader.get("/activity", params={"experiment_id": "ads.two"}))
    items = [item for item in page["items"] if item["type"] != "warning"]
    assert [(item["type"], item["by"], bool(item["key_id"])) for item in items] == [
        ("created", "caller", True),
        ("amended", "caller", True),
        ("decided", "service", False),
        ("deleted", "caller", True),
    ]
    assert items[1]["changes"] == {"max_rounds": 10_000}
    assert items[2]["action"] == ["@here", "<!channel>"]
    assert not set("@<") & set(items[2]["text"])
    assert other.id not in reader.get("/activity").text
    assert ok(reader.get("/activity?order=newest&limit=1"))["items"] == items[-1:]
    later = ok(reader.get("/activity", params={"cursor": page["next_cursor"]}))
    assert later == {"items": [], "next_cursor": page["next_cursor"]}
    refused(callers["client", "ads"].get("/activity"), 403)


def test_a_slow_commit_does_not_land_behind_a_cursor(postgres):
    with Server(postgres.create_database()) as server, closing(Database(server.database)) as db:
        with db.writing() as connection:
            slow = activity.to_write("slow", 1, 1.0, [Activity("created", SERVICE, "", {})])
            dialect_of(connection).upsert(connection, slow)
            Experiment.create(server.http)
            cursor = ok(server.http.get("/activity"))["next_cursor"]
        (item,) = ok(server.http.get("/activity", params={"cursor": cursor}))["items"]
    assert item["experiment_id"] == "slow"


def exported(experiment, **query):
    response = experiment.http.get(f"{experiment.path}/assignments", params=query)
    assert response.status_code == 200, response.text
    rows = csv.DictReader(io.StringIO(response.text, newline=""))
    return {row["assignment_id"]: row for row in rows}, response.headers["Next-Cursor"]


def test_the_export_has_digests_that_a_warehouse_can_compute(callers):
    experiment = Experiment.create(callers["admin", None], id="ads.three", arms=["=a", "b", "c"])
    served = experiment.next(unit="visitor ü")
    ok(experiment.report({served["action"][0]: 0.5}, served))
    ok(experiment.report({"b": 1}, event_id="outside"))
    as_reader = Experiment(callers["reader", "ads"], experiment.id)
    (row,) = exported(as_reader)[0].values()
    salted = f"{experiment.view()['salt']}:visitor ü"
    assert row["unit_digest"] == hashlib.sha256(salted.encode()).hexdigest()
    assert as_reader.view()["salt"] is None
    assert json.loads(row["action"]) == served["action"]
    assert json.loads(row["positions"])[served["action"][1]] == 2
    assert json.loads(row["rewards"]) == {served["action"][0]: 0.5}
    assert (row["status"], row["holdout"], row["due_at"]) == (
        "pending",
        "false",
        served["expires_at"],
    )


def test_the_cursor_misses_no_later_change(create):
    experiment = create()
    early = [one for _ in range(3) for one in experiment.batch(1000)]
    rows, cursor = exported(experiment)
    assert len(rows) == 3000
    assert exported(experiment, since=cursor)[0] == {}
    experiment.answer(early[:1], lambda _: 0.0)
    ok(experiment.withdraw(early[-1]), 204)
    late = experiment.next()
    changed, _ = exported(experiment, since=cursor)
    assert {id: row["status"] for id, row in changed.items()} == {
        early[0]["assignment_id"]: "counted",
        early[-1]["assignment_id"]: "withdrawn",
        late["assignment_id"]: "pending",
    }
    assert exported(experiment, since="")[0] == exported(experiment)[0]
    refused(experiment.http.get(f"{experiment.path}/assignments?since=x"), 422)
