"""Creating, listing, changing and deleting."""

import pytest

from tests.harness.experiment import Experiment, at_once, definition, edges, ok, refused
from tests.harness.server import eventually

MEANS = {"a": 3.0, "b": 0.0, "c": 2.0}


def test_a_new_experiment_knows_nothing(http):
    response = http.post("/experiments", json=definition(id=None))
    view = ok(response, 201)
    assert ok(http.get(response.headers["location"])) == view
    assert (view["status"], view["rounds"], view["pending"]) == ("running", 0, 0)
    assert view["leader"] is view["decision"] is view["evidence"]["statistic"] is None
    assert {(arm["count"], arm["mean"], arm["lower"]) for arm in view["arms"]} == {(0, None, None)}


def test_creating_again_is_harmless_and_redefining_is_refused(http):
    body = definition()
    view = ok(http.post("/experiments", json=body), 201)
    assert ok(http.post("/experiments", json=body)) == view
    assert ok(http.post("/experiments", json=view["definition"])) == view
    assert "delta" in refused(http.post("/experiments", json=body | {"delta": 0.2}), 409)


def test_arms_in_no_action_are_reported_and_never_played(create):
    structure = {"kind": "path", "source": "s", "target": "t"}
    experiment = create(structure=structure, arms=edges("st", "su", "ut", "sx"))
    assert experiment.view()["unused_arms"] == ["sx"]
    assert {tuple(one["action"]) for one in experiment.batch(50)} == {("st",), ("su", "ut")}


def test_the_list_is_paged_and_filtered(create, http):
    ids = [create().id for _ in range(5)]
    ok(Experiment(http, ids[0]).do("pause"))
    listed, query = [], {"limit": 20}
    while True:
        page = ok(http.get("/experiments", params=query))
        listed += [one["id"] for one in page["experiments"]]
        if page["next_cursor"] is None:
            break
        query["cursor"] = page["next_cursor"]
    assert listed == sorted(set(listed))
    assert set(ids) <= set(listed)
    assert len(ok(http.get("/experiments?limit=2"))["experiments"]) == 2
    paused = ok(http.get("/experiments?status=paused"))["experiments"]
    assert {one["id"] for one in paused} & set(ids) == {ids[0]}


def test_a_deleted_id_starts_afresh(create, http):
    old = create()
    assignment = old.next()
    ok(old.report(dict.fromkeys(assignment["action"], 1.0), assignment))
    ok(http.delete(old.path), 204)
    for gone in (http.get(old.path), http.get(f"{old.path}/next"), http.delete(old.path)):
        refused(gone, 404, "unknown_experiment")
    new = create(id=old.id, arms=["x", "y", "z"])
    assert set(new.next()["action"]) < {"x", "y", "z"}
    refused(new.report({"x": 1.0}, assignment), 404, "unknown_assignment")
    assert new.observations() == {}


def test_a_pause_serves_the_baseline_and_defers_the_decision(create):
    experiment = create(baseline=["a", "b"])
    assignments = experiment.batch(100)
    experiment.next(unit="known")
    assert ok(experiment.do("pause"))["status"] == "paused"
    for served in (experiment.next(), experiment.next(unit="known")):
        assert (sorted(served["action"]), served["assignment_id"]) == (["a", "b"], None)
    assert experiment.answer(assignments, MEANS.get)[-1]["status"] == "paused"
    assert ok(experiment.do("resume"))["decision"]["action"] == ["a", "c"]
    for verb in ("pause", "resume", "stop"):
        refused(experiment.do(verb), 409, "experiment_ended")


def test_stopping_by_hand_names_no_winner(create):
    experiment = create()
    experiment.answer(experiment.batch(3), lambda arm: MEANS[arm] / 10)
    view = ok(experiment.do("stop"))
    assert (view["status"], view["ended_by"], view["decision"]) == ("inconclusive", "hand", None)
    assert sorted(experiment.next()["action"]) == view["leader"] == ["a", "c"]
    refused(experiment.do("resume"), 409)


def test_the_budget_counts_pending_rounds_and_can_be_raised(create, http):
    experiment = create(max_rounds=10)
    served = [one for batch in at_once(4, lambda _: experiment.batch(4)) for one in batch]
    assert sum(one["assignment_id"] is not None for one in served) == 10
    experiment.answer(served, lambda _: 0.0)
    view = experiment.view()
    assert (view["status"], view["ended_by"], view["rounds"]) == ("inconclusive", "budget", 10)
    view = ok(http.patch(experiment.path, json={"max_rounds": None, "description": "more"}))
    assert (view["status"], view["description"]) == ("running", "more")
    assert experiment.next()["assignment_id"]


@pytest.mark.parametrize("change", [{"delta": 0.5}, {"goal": "minimize"}, {"arms": ["x", "y"]}])
def test_what_the_guarantee_rests_on_cannot_change(create, http, change):
    assert next(iter(change)) in refused(http.patch(create().path, json=change), 422)


def test_a_plan_gives_the_bound_and_explains_a_tie(http):
    two_arms = definition(arms=["a", "b"], structure={"kind": "top_m", "m": 1})
    plan = ok(http.post("/plans", json={"definition": two_arms, "means": {"a": 0.5, "b": 0}}))
    assert plan["characteristic_time"] == pytest.approx(8 / 0.5**2, rel=0.01)
    assert plan["lower_bound_rounds"] < plan["expected_rounds"]
    assert plan["allocation"] == pytest.approx({"a": 0.5, "b": 0.5}, abs=0.02)
    body = {"definition": two_arms | {"max_rounds": 5}, "means": {"a": 0.5, "b": 0}}
    timed = ok(http.post("/plans", json=body | {"visitors_per_day": 10}))
    assert timed["expected_days"] == plan["expected_rounds"] / 10
    assert "unlikely to be enough" in timed["budget_warning"]
    body["definition"] |= {"baseline": ["a"], "traffic": 0.5, "holdout": 0.5}
    slowed = ok(http.post("/plans", json=body | {"visitors_per_day": 40}))
    assert slowed["expected_days"] == timed["expected_days"]
    tie = ok(http.post("/plans", json={"definition": two_arms, "means": {"a": 1, "b": 1}}))
    assert tie["characteristic_time"] is None
    assert "epsilon" in tie["explanation"]
    partial = http.post("/plans", json={"definition": two_arms, "means": {"a": 1}})
    assert "'b'" in refused(partial, 422)


def test_a_change_of_status_is_logged(create, server):
    experiment = create()
    ok(experiment.do("pause"))
    line = f'"experiment":"{experiment.id}","type":"paused","by":"caller"'
    eventually(lambda: line in server.log)


def test_creation_says_that_links_are_one_way(http):
    structure = {"kind": "path", "source": "s", "target": "t"}
    body = definition(structure=structure, arms=edges("sa", "sb", "at", "bt", "ba"))
    view = ok(http.post("/experiments", json=body), 201)
    assert "one-way" in view["notes"][0]
    assert [warning["code"] for warning in view["warnings"]] == ["one_way_links"]
