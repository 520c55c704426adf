"""Each (round, arm) counts exactly once."""

import random

import pytest

from tests.harness.experiment import at_once, ok, refused
from tests.harness.server import eventually

CORRELATED = {"model": "gaussian", "sigma": 1, "correlated": True}


def counts(response):
    receipt = ok(response)
    return receipt["accepted"], receipt["duplicates"], receipt["ignored"]


def test_simultaneous_retries_count_once(create):
    experiment = create()
    assignment = experiment.next()
    rewards = dict.fromkeys(assignment["action"], 0.1 + 0.2)
    receipts = at_once(20, lambda _: counts(experiment.report(rewards, assignment)))
    assert sorted(receipts) == [(0, 2, 0)] * 19 + [(2, 0, 0)]
    assert list(experiment.observations().values()) == [0.1 + 0.2] * 2


def test_rewards_may_come_in_parts(create):
    experiment = create()
    assignment = experiment.next()
    first, second = assignment["action"]
    assert counts(experiment.report({second: 2.0}, assignment)) == (1, 0, 0)
    assert (experiment.view()["rounds"], experiment.view()["pending"]) == (1, 1)
    assert counts(experiment.report({first: 1.0, second: 2.0}, assignment)) == (1, 1, 0)
    assert (experiment.view()["rounds"], experiment.view()["pending"]) == (1, 0)


def test_a_conflict_refuses_the_whole_request(create):
    experiment = create()
    assignment = experiment.next()
    first, second = assignment["action"]
    ok(experiment.report({second: 2.0}, assignment))
    conflict = experiment.report({first: 1.0, second: 3.0}, assignment)
    assert repr(second) in refused(conflict, 409, "conflicting_reward")
    assert list(experiment.observations().values()) == [2.0]


def test_a_units_first_value_stands(create):
    experiment = create()
    arm = experiment.next(unit="u")["action"][0]
    assert counts(experiment.report({arm: 1.0}, unit="u")) == (1, 0, 0)
    assert counts(experiment.report({arm: 5.0}, unit="u")) == (0, 0, 1)
    assert counts(experiment.report({arm: 5.0}, unit="stranger")) == (0, 0, 1)
    assert experiment.arms("mean")[arm] == 1.0


@pytest.mark.parametrize("seasonal", [False, True])
def test_an_outside_event_may_hold_any_arms(create, seasonal):
    experiment, rewards = create(seasonal=seasonal), {"a": 1.0, "b": 2.0, "c": 3.0}
    assert counts(experiment.report(rewards, event_id="e1")) == (3, 0, 0)
    assert counts(experiment.report(rewards, event_id="e1")) == (0, 3, 0)
    assert experiment.arms("mean") == rewards


def test_correlated_rewards_count_together(create):
    experiment = create(reward=CORRELATED)
    assignment = experiment.next()
    first, second = assignment["action"]
    ok(experiment.report({first: 1.0}, assignment))
    assert sum(experiment.arms("count").values()) == 0
    ok(experiment.report({second: 1.0}, assignment))
    assert sum(experiment.arms("count").values()) == 2


def test_clipping_moves_a_reward_into_range(create):
    experiment = create(reward={"model": "bounded", "low": 1, "high": 5, "clip": True})
    for expected in ((2, 0, 0), (0, 2, 0)):
        assert counts(experiment.report({"a": 9, "b": -3}, event_id="e")) == expected
    assert experiment.arms("mean") == {"a": 5, "b": 1, "c": None}


def test_each_item_of_a_batch_fails_alone(create, http):
    one, other = create(), create()
    items = [
        one.item({"a": 1.0}, event_id="e"),
        one.item({"a": "1"}, event_id="f"),
        other.item({"b": 1.0}, event_id="e"),
        one.item({"a": 2.0}, event_id="e"),
        one.item({"a": 1.0}, event_id="e") | {"experiment_id": "missing"},
        None,
        one.item({"a": 1.0}, event_id="e"),
    ]
    results = ok(http.post("/feedback/batch", json={"items": items}))["results"]
    statuses = [result["status"] for result in results]
    assert statuses == ["running", 422, "running", 409, 404, 422, "running"]
    assert (one.observations(), other.observations()) == ({("e", "a"): 1}, {("e", "b"): 1})


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"reward": CORRELATED},
        {"seasonal": True},
        {"window": {"seconds": 0.1, "default_reward": 0}},
    ],
    ids=["plain", "correlated", "seasonal", "window"],
)
def test_the_state_equals_a_recount_after_any_mix_of_calls(create, fields):
    experiment = create(assignment_ttl_seconds=0.1, min_duration_seconds=3600, **fields)
    assignments = experiment.batch(3)

    def muddle(seed):
        rng = random.Random(seed)
        for _ in range(25):
            served = experiment.next(unit=f"u{rng.randrange(60)}")
            if served["assignment_id"]:
                assignments.append(served)
            chosen, luck = rng.choice(assignments), rng.random()
            if luck < 0.75:
                arms = rng.sample(chosen["action"], rng.choice([1, 2]))
                response = experiment.report({arm: rng.choice([0, 1]) for arm in arms}, chosen)
            elif luck < 0.9:
                response = experiment.withdraw(chosen)
            else:
                response = experiment.do("pause" if luck < 0.92 else "resume")
            assert response.status_code in (200, 204, 409), response.text

    at_once(6, muddle)  # the fixture does the recount
    eventually(lambda: experiment.view()["pending"] == 0)


def test_the_budget_waits_for_the_rest_of_its_rounds(create):
    experiment, means = create(max_rounds=60), {"a": 5, "b": 3, "c": 0}
    assignments = experiment.batch(60)
    for part in (0, 1):
        arms = [sorted(one["action"])[part] for one in assignments]
        pairs = zip(arms, assignments, strict=True)
        experiment.report_all([experiment.item({arm: means[arm]}, one) for arm, one in pairs])
    assert experiment.view()["decision"]["action"] == ["a", "b"]


def test_a_unit_may_report_what_a_pause_showed_it(create):
    experiment = create()
    (other,) = {"a", "b", "c"} - set(experiment.next(unit="u")["action"])
    refused(experiment.report({other: 1.0}, unit="u"), 422, "unassigned_arm")
    ok(experiment.do("pause"))
    ok(experiment.do("resume"))
    assert counts(experiment.report({other: 1.0}, unit="u")) == (0, 0, 1)


def test_integers_are_ids_and_truth_values_are_rewards(create, http):
    experiment = create(id="1017", reward={"model": "bernoulli"})
    (served,) = experiment.batch(units=[17])
    assert experiment.next(unit="17") == served
    first, second = served["action"]
    body = {"experiment_id": 1017, "unit": 17, "rewards": {first: True, second: False}}
    assert counts(http.post("/feedback", json=body)) == (2, 0, 0)
    assert counts(experiment.report({first: True}, event_id=5)) == (1, 0, 0)
    assert experiment.observations()["5", first] == 1
    assert (experiment.arms("mean")[first], experiment.arms("mean")[second]) == (1, 0)
    for unit in (True, 17.5):
        refused(experiment.report({first: 1}, unit=unit), 422, "invalid_request")


def test_ignored_feedback_shows_in_the_view_and_in_metrics(create, http):
    experiment = create()
    experiment.report_all([experiment.item({"a": 1}, unit=f"u{place}") for place in range(20)])
    view = experiment.view()
    assert view["ignored"] == {"unknown_unit": 20}
    assert [warning["code"] for warning in view["warnings"]] == ["ignored_feedback"]
    assert 'pfws_rewards_ignored_total{reason="unknown_unit"}' in http.get("/metrics").text
