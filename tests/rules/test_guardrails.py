"""Guardrails by arm, and the confirming of a winner."""

from collections import Counter

import pytest

from service.experiments.outcomes import events
from service.experiments.outcomes.feedback import TAKE
from service.experiments.outcomes.reports import Report
from tests.harness.visitors import ENDED, HOUR, REFUNDS, SHOP, visit, visit_until

BUYS = {"control": 0.1, "new": 0.4, "mild": 0.25}
CALM = dict.fromkeys(BUYS, 0.1)
HARMFUL = CALM | {"new": 0.25}
THREE = {"arms": [*BUYS]}
SLOTS = {
    "structure": {"kind": "slots"},
    "arms": [{"name": name, "slot": name[0]} for name in ("a0", "a1", "b0", "b1")],
    "baseline": ["a0", "b0"],
    "feedback": "total",
}
PAGE_BUYS = {"a0": 0.05, "a1": 0.25, "b0": 0.05, "b1": 0.25}


def guarded(create, guardrail=(), **fields):
    return create(**SHOP | fields, guardrails=[REFUNDS | dict(guardrail)])


def test_a_winner_shares_the_traffic_with_the_baseline_until_it_is_safe(create):
    experiment = guarded(create, **THREE)
    view = visit_until(experiment, ["confirming"], BUYS, CALM)
    assert (view.status, view.decision, view.guardrails[0].verdict) == ("running", None, "unknown")
    assert view.conclusion.next_step.startswith("Do not ship")
    shown = Counter(served.action for served in visit(experiment, BUYS, CALM))
    assert shown.keys() == {("new",), ("control",)}
    assert shown["new",] == pytest.approx(150, abs=35)
    view = visit_until(experiment, ENDED, BUYS, CALM)
    assert (view.decision.action, view.decision.guarantee) == (["new"], "proven")
    assert (view.guardrails[0].verdict, view.conclusion.next_step) == ("safe", "Ship 'new'.")
    assert experiment.happened().count("confirming") == 1


@pytest.mark.parametrize("doubt", ["a withdrawal", "the pooled rule"])
def test_a_decision_is_no_surer_than_the_guardrail_that_cleared_it(create, doubt):
    experiment = guarded(create, seasonal=doubt != "the pooled rule")
    if doubt == "a withdrawal":
        experiment.withdraw(experiment.next("bot"))
    view = visit_until(experiment, ENDED, BUYS, CALM)
    assert (view.decision.action, view.decision.guarantee) == (["new"], "conditional")
    condition = "Rounds with no value for 'refund' were like the others."
    assert (condition in view.conclusion.conditions) == (doubt == "a withdrawal")


def test_a_harmful_variant_is_dropped_and_the_best_harmless_one_wins(create):
    experiment = guarded(create, **THREE)
    view = visit_until(experiment, ENDED, BUYS, HARMFUL)
    assert (view.conclusion.kind, view.decision.action) == ("better", ["mild"])
    arms = {arm.name: (arm.verdict, arm.dropped) for arm in view.guardrails[0].arms}
    assert arms == {"control": (None, False), "new": ("harmed", True), "mild": ("safe", False)}
    assert "'new' surely harms 'refund'" in view.conclusion.text
    assert (view.conclusion.next_step, view.conclusion.later) == ("Ship 'mild'.", None)


def test_the_baseline_stays_if_its_only_rival_is_harmful(create):
    view = visit_until(experiment := guarded(create), ENDED, BUYS, HARMFUL)
    assert (view.held_by, experiment.next(exclude=["control"]).action) == ([], ())
    assert (view.conclusion.kind, view.decision.action) == ("keep_baseline", ["control"])
    assert view.conclusion.next_step.startswith("Keep 'control'")
    assert view.guardrails[0].verdict == "harmed"


def test_an_admin_can_bring_back_what_was_dropped_but_not_what_was_retired(create):
    for retires in (False, True):
        experiment = guarded(create, **THREE)
        while not experiment.experiment.dropped:
            visit(experiment, BUYS, HARMFUL)
        assert ("new",) not in {served.action for served in experiment.batch(200)}
        if retires:
            experiment.retire("new")
        experiment.accept("guardrail_harmed")
        decision = visit_until(experiment, ENDED, BUYS, HARMFUL).decision
        expected = (["mild"], "proven") if retires else (["new"], "conditional")
        assert (decision.action, decision.guarantee) == expected


def test_a_spent_budget_ends_confirming_and_advises_no_more_of_it(create):
    experiment = guarded(create, {"tolerance": 0.005}, max_rounds=2_000)
    view = visit_until(experiment, ENDED, BUYS, CALM)
    assert (view.ended_by, view.visitors, view.decision) == ("budget", 2_000, None)
    assert view.conclusion.next_step.startswith("Keep the baseline")
    experiment.amend(epsilon=0.05)
    assert experiment.view().conclusion.next_step.startswith("Keep the baseline")
    experiment.accept("guardrail_unknown")
    view = experiment.view()
    assert (view.decision.action, view.decision.guarantee) == (["new"], "conditional")
    assert "is not ruled out" in view.conclusion.text
    assert "only if" in view.conclusion.next_step


def test_a_winner_that_loses_while_it_is_confirmed_does_not_ship(create):
    experiment = guarded(create)
    visit_until(experiment, ["confirming"], BUYS, CALM)
    view = visit_until(experiment, ["held", *ENDED], {"control": 0.4, "new": 0.1}, CALM)
    assert (view.decision, view.held_by) == (None, ["decision_contradicted"])


def test_without_a_window_ones_alone_clear_no_winner(create):
    kept = {"metric": "retained", "goal": "maximize", "tolerance": 0.3}
    experiment = guarded(create, kept, window=None, metric=None)
    units = [f"u{place}" for place in range(2_000)]
    served = experiment.enrol(units)
    experiment.run_all(events.TAKE, [events.Event(unit, "retained", 1.0) for unit in units[100:]])
    experiment.answer(served, lambda arm: arm == "new")
    view = experiment.view()
    assert (view.decision, view.guardrails[0].verdict) == (None, "unknown")


def test_with_no_tolerance_it_only_watches(create):
    view = visit_until(guarded(create, {"tolerance": 0}), ENDED, BUYS, CALM)
    assert (view.decision.action, view.guardrails[0].verdict) == (["new"], "unknown")
    assert "harm to 'refund' of up to" in view.conclusion.text
    assert "only if you can bear" in view.conclusion.next_step


def test_a_factorial_test_drops_the_variant_at_fault(create):
    experiment = guarded(create, **SLOTS, interactions=False)
    view = visit_until(experiment, ENDED, PAGE_BUYS, {"a0": 0.05, "a1": 0.3})
    assert (view.decision.action, view.guardrails[0].verdict) == (["a0", "b1"], "safe")


def test_a_harmful_action_of_several_arms_is_never_the_decision(create):
    experiment, refunds = guarded(create, **SLOTS), {"a0": 0.05, "a1": 0.3}
    view = visit_until(experiment, ENDED, PAGE_BUYS, refunds)
    assert (view.ended_by, view.held_by) == ("hold", ["guardrail_harmed"])
    assert view.conclusion.next_step.startswith("Do not ship")
    experiment.retire("a1")
    assert visit_until(experiment, ENDED, PAGE_BUYS, refunds).decision.action == ["a0", "b1"]


def test_a_guardrail_waits_for_its_own_window(create):
    experiment = guarded(create, {"window_seconds": 30 * HOUR})
    experiment.enrol(["early"])
    visit_until(experiment, ["confirming"], BUYS, CALM)
    assert experiment.event("early", metric="refund") == "counted"
    assert experiment.view().guardrails[0].difference is None
    assert visit_until(experiment, ENDED, BUYS, CALM).guardrails[0].verdict == "safe"
    assert experiment.event("early", metric="refund") == "late"


def test_silence_alone_clears_no_winner(create):
    experiment = guarded(create)
    view = visit_until(experiment, ["held", *ENDED], BUYS)
    assert (view.held_by, view.guardrails[0].verdict) == (["guardrail_unheard"], "unknown")
    assert "on silence alone" in view.conclusion.text


@pytest.mark.parametrize(
    ("timely", "late", "is_dated", "is_heard"),
    [(1, 0, False, True), (50, 30, False, False), (50, 30, True, True), (2, 30, True, False)],
)
def test_values_that_miss_their_window_clear_nothing(create, timely, late, is_dated, is_heard):
    experiment = guarded(create, {"tolerance": 0.3})
    experiment.enrol([f"u{place}" for place in range(800)])
    for place in range(timely):
        experiment.event(f"u{place}", metric="refund")
    experiment.wait(HOUR + 100)
    for place in range(timely + late):  # a unit's second refund is no loss
        experiment.event(f"u{place}", metric="refund", at=experiment.now if is_dated else None)
    assert experiment.view().guardrails[0].arms[1].verdict == ("safe" if is_heard else "unknown")
    assert ("30 values" in experiment.warnings().get("guardrail_unheard", "")) != is_heard


@pytest.mark.parametrize("sends_zeros", [True, False])
def test_without_a_window_it_takes_events_and_needs_one_for_most_rounds(create, sends_zeros):
    experiment = guarded(create, {"tolerance": 0.3}, window=None, metric=None)
    units = [f"u{place}" for place in range(1_000)]
    served = experiment.enrol(units)
    for place, unit in enumerate(units):
        if (is_refund := place % 5 == 0) or sends_zeros:
            assert experiment.event(unit, float(is_refund), "refund") == "counted"
    assert experiment.event("u0", 0.0, "refund") == "superseded"
    rewards = [Report({s.action[0]: s.action == ("new",)}, s.assignment_id) for s in served]
    experiment.run_all(TAKE, rewards)
    view = experiment.view()
    if not sends_zeros:
        assert view.conclusion.kind == "confirming"
        experiment.wait(3_601)
        experiment.attend()
        view = experiment.view()
        assert (view.held_by, view.decision) == (["guardrail_unheard"], None)
        assert view.conclusion.mended_definition["guardrails"][0]["window_seconds"] == 3_600
        experiment.run_all(events.TAKE, [events.Event(unit, "refund", 0.0) for unit in units])
    assert experiment.view().conclusion.kind == "better"
