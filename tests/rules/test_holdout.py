"""A holdout on the baseline, and guardrails."""

import itertools

import numpy as np
import pytest

from service.errors import Conflict, Invalid
from service.experiments.outcomes.feedback import TAKE
from service.experiments.outcomes.reports import Report
from tests.harness.experiment import CLICKS, ONE

REFUNDS = {"metric": "refund", "reward": CLICKS, "goal": "minimize", "tolerance": 0.05}
SHOP = {"structure": ONE, "arms": ["old", "new"], "reward": CLICKS, "baseline": ["old"]}
SHOP |= {"holdout": 0.25, "id": "x", "seed": 0}
WINDOW = {"window": {"seconds": 600, "default_reward": 0}}
RATES = {"old": 0.2, "new": 0.4}
_units = itertools.count()


def trade(experiment, until, rates=RATES, refunds=None):
    rng = np.random.default_rng(experiment.record.intake.assigned)
    for _ in range(100):
        if until():
            return experiment.view()
        reports = []
        for one in experiment.enrol([f"u{next(_units)}" for _ in range(200)]):
            (arm,) = one.action
            metrics = refunds and {"refund": float(rng.random() < refunds[arm])}
            reward = float(rng.random() < rates[arm])
            reports += [Report({arm: reward}, one.assignment_id, metrics=metrics)] * bool(
                one.assignment_id
            )
        experiment.run_all(TAKE, reports)
        experiment.wait(600)
    raise AssertionError(experiment.view())


@pytest.mark.parametrize(("fields", "guarantee"), [(WINDOW, "proven"), ({}, "conditional")])
def test_the_holdout_shows_the_cost_and_then_confirms_the_lift(create, fields, guarantee):
    experiment = create(**SHOP, **fields)
    decided = trade(experiment, lambda: experiment.record.decision)
    during = decided.holdout.during
    assert during.served_rounds == decided.rounds
    assert during.holdout_rounds / during.served_rounds == pytest.approx(1 / 3, abs=0.08)
    assert during.difference.lower < 0.1 < during.difference.upper

    view = trade(experiment, lambda: experiment.record.holdout.lift)
    assert (view.status, view.rounds, view.holdout.during) == ("decided", decided.rounds, during)
    assert (view.holdout.lift, view.holdout.guarantee) == ("confirmed", guarantee)
    assert 0 < view.holdout.after.difference.lower < 0.2 < view.holdout.after.difference.upper
    assert experiment.happened()[-2:] == ["decided", "lift_confirmed"]
    least = f"{100 * view.holdout.after.difference.relative_lower:+.3g}%"
    assert least in experiment.activity[-1].summary
    assert least in view.conclusion.later
    assert view.conclusion.text == decided.conclusion.text


def test_an_effect_that_wears_off_is_refuted(create):
    experiment = create(**SHOP, **WINDOW)
    trade(experiment, lambda: experiment.record.decision)
    view = trade(experiment, lambda: experiment.record.holdout.lift, {"old": 0.2, "new": 0.05})
    assert (view.holdout.lift, view.warnings[0].code) == ("refuted", "decision_contradicted")


def test_who_is_served_what_after_the_decision_and_after_the_stop(create):
    experiment = create(**SHOP, **WINDOW)
    units = [f"early{place}" for place in range(40)]
    early = [experiment.visit(experiment.next(unit).assignment_id) for unit in units]
    trade(experiment, lambda: experiment.record.decision)
    for unit, round in zip(units, early, strict=True):
        expected = (("old",), round.id) if round.group.is_held_out else (("new",), None)
        assert (experiment.next(unit).action, experiment.next(unit).assignment_id) == expected
    later = experiment.batch(100)
    assert all(one.assignment_id and one.status == "decided" for one in later)
    for _ in range(2):
        experiment.stop()
    experiment.wait(WINDOW["window"]["seconds"] / 2)
    assert (experiment.record.status, experiment.record.void) == ("decided", 100)
    assert {(one.action, one.assignment_id) for one in map(experiment.next, units)} == {
        (("new",), None)
    }
    assert experiment.happened().count("holdout_ended") == 1


def test_the_holdout_is_outside_the_budget(create):
    experiment = create(max_rounds=30, **SHOP)
    given = [one for one in experiment.batch(100) if one.assignment_id]
    assert (experiment.record.unanswered, experiment.record.pending) == (30, len(given))
    in_test = [one for one in given if experiment.visit(one.assignment_id).is_in_test]
    experiment.answer(in_test, lambda _: 0)
    assert (experiment.record.ended_by, experiment.record.rounds) == ("budget", 30)


@pytest.mark.parametrize("fields", [WINDOW, {}], ids=["windowed", "at once"])
def test_proven_harm_returns_to_the_baseline_once(create, fields):
    experiment = create(guardrails=[REFUNDS], **SHOP, **fields)
    trade(experiment, lambda: experiment.record.decision, refunds={"old": 0.02, "new": 0.02})
    refunds = {"old": 0.02, "new": 0.3}
    view = trade(experiment, lambda: experiment.record.serve, refunds=refunds)
    assert (view.serve, view.guardrails[0].verdict) == (["old"], "harmed")
    assert "'refund'" in view.serve_reason
    assert view.conclusion.next_step.startswith("Do not ship")
    assert {(one.action, one.assignment_id) for one in experiment.batch(20)} == {(("old",), None)}
    experiment.amend(serve=None)
    before = len(experiment.visits)
    view = trade(experiment, lambda: len(experiment.visits) > before + 1000, refunds=refunds)
    assert (view.serve, view.guardrails[0].verdict) == (None, "harmed")
    assert experiment.happened().count("guardrail_harmed") == 1


@pytest.mark.parametrize("fields", [WINDOW, {}], ids=["windowed", "at once"])
def test_harm_marks_the_list_at_once_and_for_good(create, fields):
    experiment = create(guardrails=[REFUNDS], **SHOP | {"holdout": 0.5}, **fields)
    trade(experiment, lambda: experiment.record.decision, refunds={"old": 0, "new": 0})
    view = trade(experiment, lambda: experiment.record.serve, refunds={"old": 0, "new": 1})
    served = f"{100 * view.guardrails[0].after.served_mean:.3g}%"
    assert f"5 points: {served} for served visitors, against 0% in" in view.serve_reason
    assert "guardrail_harmed" in [one.code for one in experiment.record.warnings]
    experiment.amend(serve=None)
    experiment.wait(600)
    assert "guardrail_harmed" in [one.code for one in experiment.record.warnings]
    assert "guardrail_harmed" not in [one.details.get("code") for one in experiment.activity]


def test_budgets_leave_no_count_of_places_after_the_decision(create):
    experiment = create(max_rounds=10_000, **SHOP)
    assert trade(experiment, lambda: experiment.record.decision).places_left is None


@pytest.mark.parametrize(("default", "rounds"), [(0, 10), (None, 1)])
def test_silence_is_a_guardrails_default_or_leaves_the_round_out(create, default, rounds):
    experiment = create(guardrails=[REFUNDS | {"default": default}], **SHOP, **WINDOW)
    experiment.enrol([f"u{place}" for place in range(10)])
    assert experiment.event("u0", metric="refund") == "counted"
    experiment.wait(600)
    view = experiment.view()
    during = view.guardrails[0].during
    assert during.served_rounds + during.holdout_rounds == rounds
    assert view.model_dump()["definition"]["guardrails"][0]["default"] == default


def test_bad_metrics_change_nothing(create):
    experiment = create(guardrails=[REFUNDS], **SHOP)
    served = experiment.next()
    for metrics, cause in (({"refnd": 1}, "'refund'"), ({"refund": 2}, "range")):
        with pytest.raises(Invalid, match=cause):
            experiment.report({served.action[0]: 1}, served, metrics=metrics)
    assert experiment.report({}, served, metrics={"refund": 0}).accepted == 1
    with pytest.raises(Conflict):
        experiment.report({}, served, metrics={"refund": 1})
    assert experiment.record.pending == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"baseline": None}, "holdout needs a baseline"),
        ({"holdout": None, "baseline": None, "guardrails": [REFUNDS]}, "need a baseline"),
        ({"guardrails": [REFUNDS, REFUNDS]}, "duplicate"),
        ({"guardrails": [REFUNDS | {"reward": {"model": "gaussian"}}]}, "bounded"),
        ({"guardrails": [REFUNDS | {"default": 0.5}], **WINDOW}, "default"),
        ({"guardrails": [REFUNDS | {"metric": str(n)} for n in range(11)]}, "at most 10"),
        ({"metric": "purchase"}, "needs a window"),
        ({"guardrails": [REFUNDS | {"tolerance": 1}]}, "below the metric's range"),
        ({"window": WINDOW["window"] | {"aggregate": "sum"}}, "aggregate needs a metric"),
    ],
)
def test_a_bad_definition_names_its_cause(create, change, cause):
    with pytest.raises(ValueError, match=cause):
        create(**SHOP | change)
