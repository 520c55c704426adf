"""Removed units leave every figure. Erased ones leave the figures as they are."""

import numpy as np
import pytest
from pydantic import TypeAdapter

from pfws_engine.hosting import Split
from pfws_engine.methods.randomised.epochs import Epoch
from service.experiments.model.metric import REWARD, WHOLE
from service.experiments.outcomes.events import TAKE, Event
from tests.engine.calibration.errors import errs_too_often
from tests.harness.audience import Audience
from tests.harness.experiment import CLICKS, ONE
from tests.harness.visitors import HOUR, REFUNDS, REVENUE, SHOP

NEVER_ENDS = {"delta": 1e-12}


def every_epoch(experiment):
    read = TypeAdapter(Epoch).validate_json
    folded = [read(kept.epoch.text, context={}) for kept in experiment.epochs.values()]
    return [*folded, *experiment.record.state.randomised.ledger.epochs]


def recounted_lift(experiment):
    """Of the second arm over the first, from the visits and their recorded chances and guesses."""
    arms, total, weight = experiment.experiment.problem.names, 0.0, 0.0
    visits = [visit for visit in experiment.visits.values() if visit.status == "counted"]
    for epoch in every_epoch(experiment):
        chances = epoch.strata[0].chances
        for visit in (one for one in visits if epoch.start <= one.number < epoch.end):
            scores, arm = epoch.guess.copy(), arms.index(visit.action[0])
            residual = visit.rewards[arms[arm]] - visit.offsets.get(REWARD, 0) - scores[arm]
            scores[arm] += residual / chances[arm] if chances.all() else 0
            total += epoch.precision * chances[:2].min() * (scores[1] - scores[0])
            weight += epoch.precision * chances[:2].min()
    return total / weight


def test_the_lift_equals_a_recount_without_them_even_from_folded_epochs():
    world = Audience((0, 0.02, 0), clicks=True)
    experiment = world.play(0, 6_000, **NEVER_ENDS)
    assert experiment.epochs
    assigned = experiment.view().visitors
    for first in (0, 3):
        bots = [f"u{number}" for number in range(first, assigned, 14)]
        assert experiment.remove(*bots) == len(bots)
        assert experiment.remove(*bots) == 0
        experiment.audit()
        assert experiment.view().arms[1].lift.value == pytest.approx(recounted_lift(experiment))
        for _ in range(10):
            world.visit(experiment, 200)
    view = experiment.view()
    assert view.visitors == view.rounds == sum(segment.visitors for segment in view.segments)
    assert all(sum(point.counts) == point.rounds for point in experiment.points)


def shop_with_bots(create):
    """Its bots buy the dearest basket and ask for a refund."""
    fields = {"metrics": [REVENUE], "guardrails": [REFUNDS], "holdout": 0.2, **NEVER_ENDS}
    experiment = create(**SHOP, **fields, attributes={"device": "category"})
    rng, bots = np.random.default_rng(0), []
    for hour in range(4):
        people = [f"u{hour}-{place}" for place in range(200)]
        bots += (new := [f"bot{hour}-{place}" for place in range(30)])
        devices = [{"device": "phone"}] * len(people) + [{"device": "headless"}] * len(new)
        experiment.enrol(people + new, devices)
        events = [Event(unit, "purchase", 20.0, unit) for unit in people if rng.random() < 0.3]
        events += [Event(bot, kind, 99.0, bot) for bot in new for kind in ("purchase", "refund")]
        experiment.run_all(TAKE, events)
        experiment.wait(HOUR if hour < 3 else 1)  # the last windows stay open
    return experiment, bots


def test_metrics_guardrails_segments_and_the_holdout_lose_them_too(create):
    experiment, bots = shop_with_bots(create)
    experiment.remove(*bots)
    experiment.wait(HOUR)
    view, record = experiment.view(), experiment.record
    assert (view.visitors, view.pending) == (800, 0)
    assert [(segment.value, segment.visitors) for segment in view.segments] == [("phone", 800)]
    assert {arm.mean for arm in view.guardrails[0].arms} == {0}
    assert "The figures leave out 120 removed units." in view.notes

    (revenue,) = (metric for metric in experiment.experiment.metrics if metric.name == "revenue")
    rounds = []
    for visit in experiment.visits.values():
        usual = record.measures.levels[revenue.key].at(visit.position)
        guess = min(max((usual or 0) + visit.offsets.get(revenue.key, 0), 0), 100)
        value = visit.values_of(revenue).get(WHOLE, 0)
        for side in visit.sides if visit.status == "counted" else ():
            rounds.append((side.is_baseline, side.baseline_chance, value, usual, guess))
    variant, baseline = Split.of(rounds).means
    assert view.metrics[0].arms[1].lift.value == pytest.approx(variant - baseline)


def test_a_removed_unit_gets_the_fallback_and_its_events_do_not_count(create):
    experiment = create(**SHOP)
    experiment.enrol(["bot", "u"])
    experiment.remove("bot", "unseen")
    for unit in ("bot", "unseen"):
        served = experiment.next(unit)
        assert (served.action, served.assignment_id) == (("control",), None)
    assert experiment.event("bot") == "not_enrolled"
    experiment.wait(HOUR)
    assert experiment.view().rounds == 1


@pytest.mark.parametrize(
    "fields",
    [{}, {"reward": CLICKS}, {"reward": {"model": "gaussian"}, "seasonal": False}],
    ids=["pooled", "randomised", "pooled with pairs"],
)
def test_it_goes_on_after_every_unit_was_removed(create, fields):
    experiment, rng = create(**fields, seed=0), np.random.default_rng(0)
    means = {"a": 0.8, "b": 0.7, "c": 0.2}
    for batch in range(4):
        served = experiment.enrol([f"bot{batch}-{place}" for place in range(20)])
        experiment.answer(served[:18], lambda _: 1.0 * (rng.random() < 0.5))
    experiment.remove(*(f"bot{batch}-{place}" for batch in range(4) for place in range(20)))
    view = experiment.view()
    assert (view.rounds, view.pending, {arm.count for arm in view.arms}) == (0, 0, {0})
    while experiment.record.status == "running" and experiment.record.rounds < 3_000:
        experiment.answer(experiment.batch(50), lambda arm: 1.0 * (rng.random() < means[arm]))
    assert experiment.view().decision.action == ["a", "b"]


@pytest.mark.parametrize("seasonal", [True, False], ids=["randomised", "pooled"])
def test_removing_units_by_their_outcomes_proves_nothing(seasonal):
    world, guarantees = Audience((0, 0), clicks=True, describe=None), set()

    def is_wrongly_proven(seed):
        experiment = world.experiment(seed, seasonal=seasonal)
        while experiment.record.status == "running" and experiment.record.rounds < 1_500:
            visits = world.visit(experiment, 150)
            experiment.remove(*(u for u, one, click in visits if click and "control" in one.action))
        decision = experiment.record.decision
        guarantees.add(decision and decision.guarantee)
        return decision is not None and decision.guarantee == "proven"

    assert not errs_too_often(is_wrongly_proven, 10, 0.05)
    assert guarantees == ({None} if seasonal else {"conditional"})


def test_removing_open_windows_under_the_pooled_rule_proves_nothing(create):
    experiment, rng = create(**SHOP, seasonal=False), np.random.default_rng(0)
    while experiment.record.status == "running":
        buyers = [unit for unit, _ in visit_hour(experiment, rng) if rng.random() < 0.2]
        experiment.run_all(TAKE, [Event(unit, "purchase", 1.0, unit) for unit in buyers])
        experiment.remove(*(u for u in buyers[::2] if "control" in experiment.next(u).action))
        experiment.wait(HOUR)
    assert experiment.view().decision.guarantee == "conditional"


def visit_hour(experiment, rng, count=300):
    """Each new unit, and its arm."""
    units = [f"u{number}" for number in rng.integers(10**12, size=count)]
    served = experiment.enrol(units)
    return [(unit, one.action[0]) for unit, one in zip(units, served, strict=True)]


@pytest.mark.parametrize("seed", range(3))
def test_removals_cannot_shrink_a_relative_tolerance_into_a_strict_claim(seed):
    world = Audience((0, 0), clicks=True, describe=None)
    experiment = world.experiment(seed, relative_epsilon=0.3)
    while experiment.record.status == "running" and experiment.record.rounds < 4_000:
        visits = world.visit(experiment, 200)
        experiment.remove(*(u for u, one, click in visits if click and "control" in one.action))
    decision = experiment.record.decision
    assert decision is None or (decision.finding, decision.guarantee) != ("better", "proven")


def test_removals_cannot_turn_no_worse_into_better():
    world = Audience((0, 0), clicks=True, describe=None)
    experiment = world.experiment(epsilon=0.08, ties="change", min_duration_seconds=HOUR)
    visits = [visit for _ in range(20) for visit in world.visit(experiment, 200)]
    clicks = [unit for unit, one, click in visits if click and "control" in one.action]
    silences = [unit for unit, one, click in visits if not click and "v1" in one.action]
    experiment.remove(*clicks[::2], *silences[::8])
    experiment.wait(HOUR)
    while experiment.record.status == "running":
        world.visit(experiment, 200)
    conclusion = experiment.view().conclusion
    assert conclusion.kind == "no_worse"
    assert any("removed units were chosen" in condition for condition in conclusion.conditions)


def test_a_harm_that_removals_have_faked_proves_nothing(create):
    rates, rng = {"control": 0.2, "best": 0.24, "bad": 0.12}, np.random.default_rng(0)
    experiment = create(**SHOP | {"arms": [*rates]}, guardrails=[REFUNDS], holdout=0.05)
    while experiment.record.status == "running":
        visits = visit_hour(experiment, rng)
        refunded = {unit for unit, _ in visits if rng.random() < 0.1}
        events = [Event(unit, "purchase", 1.0) for unit, arm in visits if rng.random() < rates[arm]]
        experiment.run_all(TAKE, events + [Event(unit, "refund", 1.0) for unit in sorted(refunded)])
        experiment.wait(HOUR)
        if "best" not in experiment.experiment.retired_at:
            experiment.remove(*(u for u, arm in visits if arm == "best" and u not in refunded))
    view = experiment.view()
    assert view.decision.action == ["control"]
    assert view.decision.guarantee == view.holdout.guarantee == "conditional"


def test_a_site_whose_visitors_are_mostly_bots_still_gets_its_answer(create):
    experiment, rng = create(**SHOP), np.random.default_rng(0)
    while experiment.record.status == "running":
        visits = visit_hour(experiment, rng, count=500)
        buyers = [unit for unit, arm in visits[:200] if rng.random() < 0.2 + 0.12 * (arm == "new")]
        experiment.run_all(TAKE, [Event(unit, "purchase", 1.0) for unit in buyers])
        experiment.remove(*(unit for unit, _ in visits[200:]))
        experiment.wait(HOUR)
    decision = experiment.view().decision
    assert (decision.action, decision.guarantee) == (["new"], "conditional")


def test_bots_that_fell_alike_on_all_arms_leave_a_decision_proven():
    world = Audience((0, 0.1), clicks=True, describe=None)
    experiment = world.experiment()
    while experiment.record.status == "running":
        experiment.remove(*[unit for unit, *_ in world.visit(experiment, 100)][:2])
    assert experiment.view().decision.guarantee == "proven"


def test_a_decision_stays_and_warns_if_it_rested_on_them(create):
    experiment, winners = create(arms=["control", "new"], structure=ONE, reward=CLICKS), []
    while experiment.record.status == "running":
        units = [f"u{experiment.record.intake.assigned + place}" for place in range(20)]
        served = experiment.enrol(units)
        winners += [unit for unit, one in zip(units, served, strict=True) if "new" in one.action]
        experiment.answer(served, lambda arm: float(arm == "new"))
    experiment.remove(*winners[2:])
    view = experiment.view()
    assert view.decision.action == ["new"]
    assert "Test it again." in experiment.warnings()["decision_unsupported"]
    assert view.conclusion.next_step.startswith("Do not rely on 'new' yet")


def test_erasing_keeps_the_figures_and_closes_an_open_window_as_missing(create):
    experiment, bots = shop_with_bots(create)
    before = experiment.view()
    assert experiment.erase(*bots) == len(bots)
    assert experiment.erase(*bots) == 0
    after = experiment.view()
    assert (after.visitors, after.rounds) == (before.visitors, before.rounds)
    assert [arm.count for arm in after.arms] == [arm.count for arm in before.arms]
    assert after.metrics[0].arms == before.metrics[0].arms
    statuses = [visit.status for visit in experiment.visits.values() if visit.unit_key is None]
    assert (statuses.count("counted"), statuses.count("expired")) == (90, 30)
    assert experiment.event(bots[-1]) is None
    experiment.wait(HOUR)


def test_an_erased_unit_returns_as_a_new_one_even_if_it_was_removed(create):
    experiment = create(**SHOP)
    first = experiment.next("u")
    experiment.remove("u")
    experiment.erase("u")
    assert experiment.next("u").assignment_id not in (None, first.assignment_id)
