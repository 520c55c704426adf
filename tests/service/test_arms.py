"""Adding and retiring arms, and excluding them, over HTTP. tests/rules has the rules."""

import pytest

from service import limits
from tests.harness.experiment import ONE, Experiment, definition, ok, refused

MEANS = {"a": 1.0, "b": 0.0, "c": 0.0, "d": 3.0}
MANY = [f"n{place}" for place in range(10_001)]


def test_an_added_arm_wins_and_everything_is_kept(create, http):
    experiment = create(structure=ONE, delta=1e-6, baseline=["b"])
    experiment.answer(experiment.batch(12), MEANS.get)
    sticky, before = experiment.next(unit="u"), experiment.view()
    view = ok(experiment.add({"name": "d", "payload": [1]}))
    assert [arm["count"] for arm in view["arms"]] == [*(a["count"] for a in before["arms"]), 0]
    assert [bool(arm["added_at"]) for arm in view["arms"]] == [False, False, False, True]
    assert experiment.next(unit="u") == sticky
    view = ok(experiment.retire("b", baseline=["c"]))
    assert [bool(arm["retired_at"]) for arm in view["arms"]] == [False, True, False, False]
    assert (view["definition"]["baseline"], view["unused_arms"]) == (["c"], [])

    decision = experiment.play(MEANS)["decision"]
    assert (decision["action"], decision["baseline"]) == (["d"], ["c"])
    assert experiment.next()["payloads"] == {"d": [1]}
    first, *_, last = ok(http.get(f"{experiment.path}/history"))["points"]
    assert first["allocation"]["d"] == 0 < last["allocation"]["d"]
    items = ok(http.get("/activity", params={"experiment_id": experiment.id}))["items"]
    assert [(one["type"], one.get("arms"), one.get("baseline")) for one in items[1:3]] == [
        ("arms_added", ["d"], None),
        ("arms_retired", ["b"], ["c"]),
    ]


def test_the_first_definition_and_the_views_can_be_posted_again(http):
    first = definition(structure={"kind": "explicit", "actions": [["a"], ["b", "c"]]})
    experiment = Experiment(http, ok(http.post("/experiments", json=first), 201)["id"])
    ok(experiment.add("d", actions=[["d", "a"]]))
    view = ok(experiment.retire("b", baseline=["a"]))
    assert view["definition"]["structure"]["actions"][-1] == ["d", "a"]
    for again in (first, view["definition"]):
        assert ok(http.post("/experiments", json=again))["arms"] == view["arms"]
    refused(http.post("/experiments", json=first | {"delta": 0.2}), 409, "experiment_exists")


def test_an_export_with_retired_arms_can_be_imported_again(create):
    experiment = create()
    experiment.answer(experiment.batch(6), MEANS.get)
    ok(experiment.add("d"))
    ok(experiment.retire("a"))
    assert ok(experiment.upload(experiment.export()))["duplicates"] == 12
    assert ok(experiment.upload(b"event_id,arm,reward\nx,d,1\nx,a,1\n"))["accepted"] == 2


@pytest.mark.parametrize(
    ("route", "body", "status", "code"),
    [
        ("arms", {}, 422, "invalid_request"),
        ("arms", {"arms": "d"}, 422, "invalid_request"),
        ("arms", {"arms": ["d", "d"]}, 422, "invalid_request"),
        ("arms", {"arms": ["d\0"]}, 422, "invalid_request"),
        ("arms", {"arms": ["a "]}, 422, "invalid_definition"),
        ("arms", {"arms": ["d"], "actions": [["d"]]}, 422, "invalid_definition"),
        ("arms", {"arms": ["d"], "baseline": ["d"]}, 422, "invalid_definition"),
        ("arms", {"arms": [{"name": "a", "payload": 1}]}, 409, "arm_exists"),
        ("arms", {"arms": [{"name": "d", "cost": 1}]}, 422, "invalid_definition"),
        ("arms", {"arms": MANY[:9_998]}, 409, "too_many_changes"),
        ("arms", {"arms": MANY}, 422, "invalid_request"),
        ("arms", {"actions": [["a"]] * len(MANY)}, 422, "invalid_request"),
        ("arms/retire", {"arms": MANY}, 422, "invalid_request"),
        ("arms/retire", {"arms": []}, 422, "invalid_request"),
        ("arms/retire", {"arms": ["z"]}, 422, "unknown_arm"),
        ("arms/retire", {"arms": ["a"]}, 409, "arm_retired"),
        ("arms/retire", {"arms": ["b", "c"]}, 409, "no_action_left"),
    ],
)
def test_a_bad_change_changes_nothing(create, http, route, body, status, code):
    experiment = create(baseline=["a", "b"])
    before = experiment.view()
    refused(http.post(f"{experiment.path}/{route}", json=body), status, code)
    assert experiment.view() == before


def test_additions_end_where_the_definition_could_not_be_posted_again(create):
    experiment = create()
    arms = [{"name": f"n{place}", "payload": "x" * 16_000} for place in range(280)]
    ok(experiment.add(*arms[:140]))
    assert "bytes" in refused(experiment.add(*arms[140:]), 409, "too_many_changes")
    ok(experiment.retire("n0"))


def test_an_addition_that_makes_the_actions_too_many_to_list_is_refused(create):
    experiment = create(feedback="total")
    assert "more than 10,000" in refused(experiment.add(*MANY[:5_000]), 422, "invalid_definition")


def test_each_way_of_asking_can_exclude(create, http):
    experiment = create(structure=ONE, seasonal=True)
    drawn = experiment.next(unit="u", exclude=["a", "b"])
    assert drawn["action"] == ["c"]
    assert ok(experiment.report({"c": 1.0}, drawn))["accepted"] == 1
    assert {
        one["action"][0] for one in experiment.batch(count=0, units=[*"vwxyz"], exclude=["a", "c"])
    } == {"b"}
    nothing = experiment.next(exclude=["a", "b", "c"])
    assert (nothing["action"], nothing["assignment_id"]) == ([], None)

    def evaluate(exclude):
        context = {"targetingKey": "u", "pfws_exclude": exclude}
        return http.post(f"/ofrep/v1/evaluate/flags/{experiment.id}", json={"context": context})

    assert ok(evaluate(["b", "c", "of another flag"]))["value"]["action"] == ["a"]
    assert ok(evaluate(None))["value"]["action"] == ["c"]
    assert ok(experiment.report({"a": 1.0}, unit="u"))["ignored"] == 1
    for bad in ("a", "", [None], ["a"] * (limits.MAX_EXCLUDED + 1)):
        assert ok(evaluate(bad), 400)["errorCode"] == "INVALID_CONTEXT"


def test_a_batch_and_openfeature_exclude_from_serve_too(create, http):
    experiment = create()
    ok(http.patch(experiment.path, json={"serve": ["a", "b"]}))
    served = experiment.batch(units=[*"uvw"], exclude=["a"])
    assert {(*sorted(one["action"]), one["assignment_id"]) for one in served} == {("b", "c", None)}
    for exclude, action in ((["b"], ["a", "c"]), (["a", "b"], [])):
        context = {"targetingKey": "u", "pfws_exclude": exclude}
        reply = http.post(f"/ofrep/v1/evaluate/flags/{experiment.id}", json={"context": context})
        assert sorted(ok(reply)["value"]["action"]) == action


def test_bad_exclusions_draw_nothing(create, http):
    experiment = create(arms=[f"n{place}" for place in range(1_100)], structure=ONE)
    next_, batch = f"{experiment.path}/next", f"{experiment.path}/assignments"
    too_many = ["n0"] * (limits.MAX_EXCLUDED + 1)
    assert "'z'" in refused(http.get(next_, params={"exclude": "z"}), 422, "unknown_arm")
    assert http.head(next_, params={"exclude": "z"}).status_code == 422
    refused(http.post(batch, json={"count": 2, "exclude": ["z"]}), 422, "unknown_arm")
    for exclude in (too_many, [""]):
        refused(http.get(next_, params={"exclude": exclude}), 422, "invalid_request")
        refused(http.post(batch, json={"count": 2, "exclude": exclude}), 422, "invalid_request")
    refused(http.post(batch, json={"count": 1_000, "exclude": ["n0"]}), 413, "batch_too_large")
    assert experiment.view()["pending"] == 0
