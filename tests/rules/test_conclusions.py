"""What a test says at its end, and before it."""

import re

import numpy as np
import pytest

from pfws_engine.hosting import Difference
from service.errors import Conflict, Invalid
from service.experiments.model.metric import WHOLE
from service.experiments.results import wording
from tests.harness.experiment import CLICKS, ONE, edges
from tests.harness.visitors import ENDED, HOUR, SHOP, visit, visit_until

SAME = {"control": 0.3, "new": 0.3}


def test_a_tie_keeps_the_baseline_and_says_how_close_it_was(create):
    view = visit_until(create(**SHOP, relative_epsilon=0.15), ENDED, SAME)
    conclusion, lift = view.conclusion, view.arms[1].lift
    assert (conclusion.kind, view.decision.action) == ("keep_baseline", ["control"])
    assert conclusion.text.startswith("Keep 'control': nothing beats it by more than 15%, with 95%")
    assert "The closest was 'new', at" in conclusion.text
    assert lift.lower < 0 < lift.upper == view.shortfall.baseline
    assert lift.relative_upper <= 0.15
    assert conclusion.conditions[:2] == [
        f"It covers those who came {wording.period(*view_period(view))}.",
        "Only what they did within 1 hour counts.",
    ]


def view_period(view):
    return view.created_at.timestamp(), view.decision.decided_at.timestamp() - HOUR


def test_a_tie_can_go_to_the_change(create):
    view = visit_until(create(**SHOP, epsilon=0.05, ties="change"), ENDED, SAME)
    assert (view.conclusion.kind, view.conclusion.next_step) == ("no_worse", "Ship 'new'.")
    assert "by more than 5 points" in view.conclusion.text


def test_a_loser_shows_how_far_it_lost(create):
    view = visit_until(create(**SHOP), ENDED, {"control": 0.3, "new": 0.2})
    assert (view.conclusion.kind, view.arms[0].lift) == ("keep_baseline", None)
    assert view.arms[1].lift.lower < -0.1 < view.arms[1].lift.upper <= 0


@pytest.mark.parametrize("ending", [None, "budget", "hand"])
def test_a_tolerance_that_is_set_later_keeps_the_data(create, ending):
    experiment = create(**SHOP, max_rounds=40_000 if ending == "budget" else None)
    visit(experiment, SAME, count=40_000)
    if ending == "hand":
        experiment.stop()
    view = experiment.view()
    assert (view.ended_by, view.visitors) == (ending, 40_000)
    assert "Keeping 'control' would give up at most" in view.conclusion.text
    assert "% of the baseline's value (a relative_epsilon of 0." in view.conclusion.next_step
    experiment.amend(epsilon=1e-6)
    assert experiment.view().status == view.status
    experiment.amend(relative_epsilon=0.1)
    view = experiment.view()
    assert (view.conclusion.kind, view.decision.guarantee) == ("keep_baseline", "proven")
    assert (view.definition.epsilon, view.definition.relative_epsilon) == (0, 0.1)
    with pytest.raises(Conflict, match="keeps its tolerance"):
        experiment.amend(epsilon=0.1)


@pytest.mark.parametrize("arms", [["control", "new"], ["control", "new", "other"]])
def test_the_tolerance_that_it_proposes_decides(create, arms):
    experiment = create(**SHOP | {"arms": arms})
    visit(experiment, dict.fromkeys(arms, 0.3), count=1_500)
    experiment.stop()
    advice = experiment.view().conclusion.next_step
    points, epsilon = re.search(r"([\d.]+) points \(an epsilon of (0\.\d+)\)", advice).groups()
    assert float(points) == pytest.approx(100 * float(epsilon))
    experiment.amend(epsilon=float(epsilon))
    assert experiment.view().status == "decided"


def test_only_a_first_baseline_can_be_set_and_a_refusal_changes_nothing(create):
    experiment = create(structure=ONE, reward=CLICKS)
    with pytest.raises(Invalid, match="needs a baseline"):
        experiment.amend(relative_epsilon=0.1)
    with pytest.raises(Invalid, match="serve"):
        experiment.amend(baseline=["a"], serve=["z"])
    assert experiment.view().definition.baseline is None
    experiment.amend(baseline=["a"], traffic=0.5)
    definition = experiment.view().definition
    assert (definition.baseline, definition.traffic) == (["a"], 0.5)
    with pytest.raises(Conflict, match="only with the arms"):
        experiment.amend(baseline=["b"])


def test_nothing_reported_is_no_tie(create):
    view = visit_until(create(**SHOP, epsilon=0.02), ["held", *ENDED], {})
    assert (view.held_by, view.decision) == (["no_feedback"], None)


@pytest.mark.parametrize("reward", [{"model": "gaussian", "sigma": 5}, {"model": "gaussian"}])
def test_orders_alone_do_not_rank_by_basket_and_the_copy_has_a_window(create, reward):
    experiment, rng = (
        create(**SHOP | {"window": None, "metric": None, "reward": reward}),
        np.random.default_rng(0),
    )
    for _ in range(60):
        orders = [one for one in experiment.batch(500) if one.assignment_id and rng.random() < 0.1]
        experiment.answer(orders, lambda arm: rng.normal(50 + 10 * (arm == "new"), 5))
        experiment.wait(HOUR / 2)
    view = experiment.view()
    assert ("missing_feedback" in view.held_by, view.decision) == (True, None)
    copy = create(**view.conclusion.mended_definition)
    assert (copy.experiment.id, copy.experiment.has_window) == ("shop-again", True)


def test_an_interaction_holds_and_the_copy_lists_the_pages(create):
    arms = [{"name": name, "slot": name[0]} for name in ("a0", "a1", "b0", "b1")]
    page = {"structure": {"kind": "slots"}, "arms": arms, "feedback": "total", "reward": CLICKS}
    experiment, rng = create(**page, id="x", seed=0, interactions=False), np.random.default_rng(0)
    rates = {("a0", "b0"): 0.1, ("a1", "b0"): 0.6, ("a0", "b1"): 0.6, ("a1", "b1"): 0.5}
    while not (view := experiment.view()).held_by and view.status == "running":
        for served in experiment.batch(100):
            experiment.report({WHOLE: rng.random() < rates[served.action]}, served)
    assert (view.held_by, view.conclusion.kind) == (["interaction"], "held")
    assert not create(**view.conclusion.mended_definition).experiment.problem.is_factorial


def test_one_made_up_reward_settles_nothing_and_a_route_goes_by_its_nodes(create):
    for is_pasted in (True, False):
        experiment = create(
            structure={"kind": "path", "source": "s", "target": "t", "directed": False},
            arms=edges("us", "ut", "sv", "vt"),
            reward={"model": "gaussian", "sigma": 5},
            goal="minimize",
        )
        slow_rounds, rng = 0, np.random.default_rng(0)
        while (served := experiment.next()).assignment_id:
            is_slow = "sv" in served.action
            slow_rounds += is_slow
            latencies = {link: rng.normal(200 + 20 * is_slow, 5) for link in served.action}
            is_made_up = is_pasted and is_slow and slow_rounds == 1
            experiment.report(dict.fromkeys(latencies, 1) if is_made_up else latencies, served)
        view = experiment.view()
        if is_pasted:
            assert (view.decision, view.held_by) == (None, ["spread_above_sigma"])
        else:
            assert view.conclusion.next_step == "Ship the route s → u → t."


def test_a_heuristic_stop_claims_no_confidence(create):
    view = visit_until(create(**SHOP, threshold="heuristic"), ENDED, {"control": 0.1, "new": 0.4})
    assert "confidence" not in view.conclusion.text
    assert view.conclusion.next_step.startswith("Before you ship")


def test_a_ratio_with_a_wild_upper_limit_gives_only_its_lower_one(create):
    lift = Difference(0.02, 0.001, 0.04, 4.17, 0.04, 689.54)
    assert wording.change(create(**SHOP).experiment.reward, lift) == "at least +4%"
