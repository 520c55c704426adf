"""Attributes and previews, and finding, removing and erasing units, over HTTP."""

import hashlib
from base64 import b64encode
from contextlib import closing

import pytest
from sqlalchemy import MetaData, select

from service.storage import tables
from service.storage.database import Database
from tests.harness.audit import audit
from tests.harness.experiment import CLICKS, ONE, Experiment, new_id, ok, refused
from tests.harness.server import Server, eventually, run_on
from tests.harness.visitors import REVENUE

AB = {"arms": ["control", "new"], "structure": ONE, "reward": CLICKS}
AB |= {"attributes": {"device": "category", "past_spend": "number"}}
WINDOW = {"window": {"seconds": 3_600, "default_reward": 0}, "metric": "order"}
WINDOW |= {"metrics": [REVENUE | {"event": "order"}]}


def look_up(http, unit):
    return ok(http.post("/units/lookup", json={"unit": unit}))


def change(http, verb, *units):
    receipt = ok(http.post(f"/units/{verb}", json={"units": units}))
    assert receipt["unreached"] == []
    return receipt["rounds"]


def every_cell(database):
    """All that a dump would hold, as one text."""
    with closing(Database(database)) as opened, opened.reading() as connection:
        (found := MetaData()).reflect(connection)
        rows = [connection.execute(select(table)).all() for table in found.sorted_tables]
    cells = (cell for own in rows for row in own for cell in row)
    return "\n".join(cell.hex() if isinstance(cell, bytes) else str(cell) for cell in cells)


def test_every_route_takes_attributes_alike(http):
    experiment, sent = Experiment.create(http, **AB), {"device": "a b&é", "past_spend": 12.5}
    units = [f"{experiment.id}-{route}" for route in ("next", "batch", "page", "ofrep")]
    experiment.next(unit=units[0], **{f"attribute.{name}": value for name, value in sent.items()})
    experiment.batch(units=[{"unit": units[1], "attributes": sent}, "plain"])
    shared = sent | {"for_another_test": 1}
    page = {"unit": units[2], "experiments": [experiment.id], "attributes": shared}
    ok(http.post("/assignments", json=page))
    context = {"context": {"targetingKey": units[3], **shared}}
    ok(http.post(f"/ofrep/v1/evaluate/flags/{experiment.id}", json=context))
    for unit in units:
        assert look_up(http, unit)["assignments"][0]["attributes"] == sent
    assert experiment.view()["notes"] == []


@pytest.mark.parametrize(
    "query",
    ["past_spend=lots", "colour=red", "device=%FF", "device=%00", f"device={'x' * 201}", "="],
)
def test_a_wrong_attribute_does_not_cost_the_page_its_action(http, query):
    experiment = Experiment.create(http, **AB)
    assert ok(http.get(f"{experiment.path}/next?unit={experiment.id}&attribute.{query}"))["action"]
    assert look_up(http, experiment.id)["assignments"][0]["attributes"] == {}


def test_input_past_a_limit_is_refused(http):
    experiment, many = Experiment.create(http, **AB), {f"a{n}": "number" for n in range(101)}
    query = {f"attribute.{name}": 1 for name in many}
    assert "100" in refused(http.get(f"{experiment.path}/next", params=query), 422)
    body = {"units": [{"unit": "u", "attributes": many}]}
    assert "100" in refused(http.post(f"{experiment.path}/assignments", json=body), 422)
    assert "20" in refused(
        http.post("/experiments", json=AB | {"id": "x", "attributes": many}), 422
    )
    for verb in ("remove", "erase"):
        assert "1000" in refused(http.post(f"/units/{verb}", json={"units": ["u"] * 1_001}), 422)


def test_a_preview_enrols_nobody_in_any_status(http):
    arms = ["control", {"name": "new", "payload": {"colour": "green"}}, "old"]
    experiment = Experiment.create(http, **AB | {"arms": arms})
    ok(experiment.retire("old"))
    for verb, status in (("resume", "running"), ("pause", "paused"), ("stop", "inconclusive")):
        ok(experiment.do(verb))
        seen = experiment.next(preview="new", unit="tester")
        assert (seen["action"], seen["assignment_id"], seen["status"]) == (["new"], None, status)
        assert seen["payloads"] == {"new": {"colour": "green"}}
    assert experiment.view()["visitors"] == 0
    refused(http.get(f"{experiment.path}/next?preview=old"), 409, "arm_retired")
    refused(http.get(f"{experiment.path}/next?preview=none"), 422, "unknown_arm")
    refused(http.get(f"{experiment.path}/next?preview=new&preview=control"), 422)


def test_a_lookup_shows_each_assignment_and_enrols_nobody(http):
    first, second, unit = Experiment.create(http, **AB), Experiment.create(http), new_id()
    served = first.next(unit=unit)
    ok(first.report({served["action"][0]: 1}, served))
    (found,) = look_up(http, f" {unit}")["assignments"]
    assert {name: found[name] for name in ("experiment_id", "status", "rewards")} == {
        "experiment_id": first.id,
        "status": "counted",
        "rewards": {served["action"][0]: 1},
    }
    assert second.view()["visitors"] == 0


def test_a_removal_keeps_a_unit_out_of_later_tests_and_names_it_nowhere(http):
    experiment, bot = Experiment.create(http, **AB), f"bot-{new_id()}"
    served = experiment.next(unit=bot)
    _, cursor = experiment.assignments()
    assert change(http, "remove", bot) == {experiment.id: 1}
    assert change(http, "remove", bot) == {}
    assert ok(experiment.report({served["action"][0]: 1}, served))["ignored"] == 1
    assert Experiment.create(http, **AB).next(unit=bot)["assignment_id"] is None
    assert look_up(http, bot)["removed"]
    assert experiment.assignments(cursor)[0][served["assignment_id"]]["status"] == "removed"
    activity = http.get("/activity", params={"experiment_id": experiment.id})
    assert activity.text.count("units_removed") == 1
    assert bot not in activity.text


def test_after_erasing_no_table_and_no_export_holds_the_id_or_a_digest_of_it(database):
    person, order, device = "ada@example.com", "order-77123", "a rare phone"
    with Server(database) as server:
        http = server.http
        shop, plain = Experiment.create(http, **AB, **WINDOW), Experiment.create(http, **AB)
        logged = Experiment.create(http, **AB)
        for experiment in (shop, plain):
            experiment.next(unit=person, **{"attribute.device": device})
            experiment.next(unit="other")
        ok(
            http.post(
                "/events", json={"events": [{"unit": person, "metric": "order", "event_id": order}]}
            )
        )
        ok(logged.upload(f"email,arm,reward\n{person},new,1\n"))
        (_, cursor), salts = shop.assignments(), [one.view()["salt"] for one in (shop, plain)]
        with closing(Database(database)) as opened, opened.reading() as connection:
            own = tables.visits.c.attributes.contains(device)
            keys = connection.scalars(select(tables.visits.c.unit_key).where(own)).all()
            keys += connection.scalars(select(tables.observations.c.key)).all()
        digests = [hashlib.sha256(f"{salt}:{person}".encode()).digest() for salt in salts]
        traces = {order, device, *keys, *(b64encode(digest).decode()[:40] for digest in digests)}
        assert {trace for trace in traces if trace in every_cell(database)} == traces
        assert change(http, "erase", person) == {shop.id: 1, plain.id: 1, logged.id: 1}
        change(http, "remove", person)
        change(http, "erase", person)

        exports = [str(one.assignments()) + str(one.export()) for one in (shop, plain, logged)]
        whole = "".join([every_cell(database), *exports, server.log])
        traces |= {person, *(digest.hex() for digest in digests)}
        assert [trace for trace in traces if trace in whole] == []
        assert [row["unit_digest"] for row in shop.assignments(cursor)[0].values()] == [""]
        assert logged.arms("count")["new"] == 1
        assert look_up(http, person) == {"removed": False, "assignments": [], "unreached": []}
    for experiment in (shop, plain, logged):
        audit(database, experiment.id)


def test_a_teams_admin_reaches_only_that_team(database):
    admin, own = (
        run_on(database, "keys", "create", "--role", "admin", *team)["secret"]
        for team in ((), ("--team", "shop"))
    )
    with Server(database) as server, server.client(admin) as http, server.client(own) as team:
        tests = [Experiment.create(http, **AB, id=id) for id in ("shop.a", "blog.a", "blog.b")]
        for experiment in tests[:2]:
            experiment.next(unit="u")
        assert [one["experiment_id"] for one in look_up(team, "u")["assignments"]] == ["shop.a"]
        assert change(team, "remove", "u") == {"shop.a": 1}
        assert tests[2].next(unit="u")["assignment_id"]
        assert change(team, "erase", "u") == {"shop.a": 1}
        assert change(http, "erase", "u") == {"blog.a": 1, "blog.b": 1}


def test_retention_drops_the_rounds_of_ended_experiments_and_keeps_their_results(database):
    with Server(database, PFWS_RETENTION_DAYS=str(1 / 86_400)) as server:
        http = server.http
        ended, running = (Experiment.create(http, **AB, max_rounds=most) for most in (30, None))
        for experiment in (ended, running):
            experiment.answer(experiment.batch(units=[f"u{n}" for n in range(30)]), lambda _: 1)
        before = eventually(lambda: (view := ended.view())["status"] == "inconclusive" and view)
        eventually(lambda: not ended.assignments()[0])
        eventually(lambda: len(look_up(http, "u1")["assignments"]) == 1)
        assert len(running.assignments()[0]) == 30
        assert (ended.view()["arms"], ended.view()["visitors"]) == (before["arms"], 30)
        assert ok(http.patch(ended.path, json={"max_rounds": 90}))["status"] == "inconclusive"
        refused(ended.add("third"), 409, "experiment_ended")
        refused(ended.upload("event_id,arm,reward\ne1,new,1\n"), 409, "experiment_ended")
