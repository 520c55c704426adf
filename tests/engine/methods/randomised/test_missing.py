"""A stop with missing rewards is proven, conditional or held, as charging them allows."""

from dataclasses import replace

import numpy as np
import pytest

from pfws_engine import (
    Feedback,
    abandon,
    assess,
    assign,
    diagnose,
    difference,
    estimates,
    observe,
    start,
)
from pfws_engine.loop.rules import analysis_of
from pfws_engine.methods.randomised.epochs import Epoch, Stratum
from pfws_engine.methods.randomised.losses import Losses
from tests.engine import cases
from tests.engine.cases import CASES, CLICKS
from tests.engine.data import answers, clicked, codes

AB = cases.top(1, 2).problem(reward=CLICKS)
MEANS = {"a0": 0.6, "a1": 0.4}


def after_losses(is_lost, problem=AB, means=MEANS, rounds=3_000):
    """The state, and the feedback that `is_lost(feedback, rng)` kept from it."""
    state, rng, withheld = start(problem, patient=True), np.random.default_rng(0), []
    for _ in range(10):
        assignments, state = assign(problem, state, rng, rounds // 10)
        feedback = [(one, is_lost(one, rng)) for one in answers(problem, assignments, means, rng)]
        state = observe(problem, state, [one for one, lost in feedback if not lost])
        state = abandon(problem, state, [one.assignment for one, lost in feedback if lost])
        withheld += [one for one, lost in feedback if lost]
    return state, withheld


def at_random(*shares):
    return lambda item, rng: rng.random() < shares["a1" in item.assignment.action]


def zeros_of_a1(item, rng):
    return item.rewards == {"a1": 0}


@pytest.mark.parametrize(
    ("shares", "guarantee", "held_by"),
    [
        ((0.02, 0.02), "proven", ()),
        ((0.0, 0.05), "proven", ()),  # uneven, but too few to matter
        ((0.3, 0.3), "conditional", ()),
        ((0.7, 0.7), "conditional", ("missing_feedback",)),
        ((0.1, 0.5), "conditional", ("uneven_feedback",)),
        ((0.5, 0.8), "conditional", ("uneven_feedback", "missing_feedback")),
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "problem", [AB, cases.explicit([(0,), (1,)], 2).problem(reward=CLICKS)], ids=["swap", "listed"]
)
def test_the_standing_of_a_stop_follows_its_losses(problem, shares, guarantee, held_by):
    state, _ = after_losses(at_random(*shares), problem)
    found = assess(problem, state)
    assert (found.leader, found.stop) == (("a0",), not held_by)
    assert (found.guarantee, found.held_by) == (guarantee, held_by)
    assert set(held_by) <= codes(problem, state)


def test_a_hold_is_lifted_only_by_accepting_all_of_its_codes():
    held = assess(AB, after_losses(at_random(0.5, 0.8))[0])
    assert (held.progress, held.rounds_left) == (0.99, None)
    assert held.accepting(["drift"]) == held
    assert held.accepting(["uneven_feedback"]) == replace(held, held_by=("missing_feedback",))
    taken = held.accepting(held.held_by)
    assert (taken.stop, taken.guarantee, taken.held_by) == (True, "conditional", ())
    assert (taken.progress, taken.rounds_left, taken.hold_is_final) == (1, 0, False)


def test_accepting_neither_makes_a_stop_nor_weakens_one():
    for state in (start(AB), after_losses(at_random(0, 0))[0]):
        assert assess(AB, state).accepting(["uneven_feedback"]) == assess(AB, state)


def test_a_hold_ends_once_the_missing_rewards_come():
    state, withheld = after_losses(zeros_of_a1, rounds=600)
    held = assess(AB, state)
    assert (held.leader, held.held_by) == (("a1",), ("uneven_feedback",))
    lift = difference(AB, state, ["a1"], ["a0"])
    assert lift.lower < -0.2 < 0.3 < lift.value
    freed = assess(AB, observe(AB, state, [replace(one, late=True) for one in withheld]))
    assert (freed.leader, freed.held_by, freed.guarantee) == (("a0",), (), "proven")


@pytest.mark.parametrize("was_abandoned", [True, False], ids=["abandoned", "given up on"])
def test_an_overwhelming_hold_is_final_unless_missing_rewards_have_been_seen_to_come(was_abandoned):
    state, rng, withheld = start(AB), np.random.default_rng(0), []
    for _ in range(12):
        assignments, state = assign(AB, state, rng, 300)
        feedback = answers(AB, assignments, MEANS, rng)
        state = observe(AB, state, [one for one in feedback if not zeros_of_a1(one, rng)])
        lost = [one for one in feedback if zeros_of_a1(one, rng)]
        state = abandon(AB, state, [one.assignment for one in lost if was_abandoned])
        withheld += lost
    assert assess(AB, state).hold_is_final
    state = observe(AB, state, [replace(withheld[-300 * 2], late=was_abandoned)])
    assert (assess(AB, state).held_by, assess(AB, state).hold_is_final) == (
        ("uneven_feedback",),
        False,
    )


def test_left_out_rewards_leave_each_arm_at_the_share_that_it_really_got():
    """The pilot's rewards are all 0, so the guess is 0. Then a1 loses all but 30 of its rewards."""
    rng = np.random.default_rng(0)
    state = clicked(AB, start(AB, patient=True), {"a0": 0, "a1": 0}, rng, 32)
    state = replace(
        state,
        randomised=AB.randomised.with_lottery(
            state.randomised, state.counts, state.randomised.lottery, 200
        ),
    )
    assignments, state = assign(AB, state, rng, 200)
    first, second = ([one for one in assignments if one.action == (arm,)] for arm in AB.names)
    feedback = [Feedback({one.action[0]: 1}, one) for one in first + second[:30]]
    state = abandon(AB, observe(AB, state, feedback), second[30:])

    lost = len(second) - 30
    chances = 0.5 - 0.5 * (np.array([0, lost]) + 8 * lost / 200) / np.add(
        [len(first), len(second)], 8
    )
    found = analysis_of(AB, state)._evidence("answered").of_swaps(np.array([0]), np.array([1]))
    assert found.weights[0] == pytest.approx(200 * chances.min())
    assert found.estimates[0] == pytest.approx((len(first) / chances[0] - 30 / chances[1]) / 200)


def test_losses_are_compared_within_strata():
    """The second arm is played most in the hour that loses most."""

    def epoch(played, missing):
        stratum = Stratum.empty(None, np.full(2, 0.5)).with_draws(sum(played), np.array(played))
        return Epoch(0, 0, None, (stratum.with_missing(np.array(missing)),))

    alike = [epoch([900, 100], [9, 1]), epoch([100, 900], [50, 450])]
    assert not Losses.of(alike, 2, None).uneven.any()
    unlike = Losses.of([*alike, epoch([500, 500], [50, 150])], 2, None)
    assert unlike.excess == pytest.approx([-50, 50])
    assert unlike.variance == pytest.approx([90 * 0.01 * 0.99 + 90 * 0.25 + 250 * 0.16] * 2)
    assert unlike.uneven.tolist() == [False, True]


def test_uneven_completion_of_pages_is_warned_of():
    problem = cases.slots("xxyy").problem(reward=CLICKS, feedback="total", interactions=False)
    means = {"a0": 0.5, "a1": 0.1, "a2": 0.4, "a3": 0.0}
    state, _ = after_losses(at_random(0, 0.3), problem, means, 1_000)
    [concern] = diagnose(problem, state, assess(problem, state))
    assert concern.code == "uneven_feedback"
    assert "for 'a1' than" in concern.detail


@pytest.mark.parametrize("seed", range(3))
def test_a_slot_that_is_seldom_shown_is_warned_of_before_any_stop(seed):
    problem = cases.slots("xxyy").problem(reward=CLICKS)
    means = dict(zip(problem.names, (0.9, 0.1, 0.5, 0.51), strict=True))
    state, rng = start(problem, patient=True), np.random.default_rng(seed)
    for _ in range(20):
        dealt, state = assign(problem, state, rng, 100)
        shown = [one.action if rng.random() < 0.05 else one.action[:1] for one in dealt]
        rewards = [{arm: float(rng.random() < means[arm]) for arm in arms} for arms in shown]
        state = observe(problem, state, list(map(Feedback, rewards, dealt)))
        state = abandon(problem, state, dealt, lost=False, observed=shown)
        assert not assess(problem, state).stop
    assert abs(difference(problem, state, ["a0", "a2"], ["a0", "a3"]).value) < 0.3


@pytest.mark.parametrize("kind", ["tree", "path"])
def test_with_no_range_a_missing_reward_is_charged_the_most_extreme_one_seen(kind):
    problem, rng = CASES[kind].randomised(), np.random.default_rng(0)
    state, means = start(problem, patient=True), np.linspace(0, 7, problem.size)
    assignments, state = assign(problem, state, rng, 2_000)
    feedback = [
        Feedback({arm: rng.normal(means[problem.index[arm]], 0.5) for arm in one.action}, one)
        for one in assignments
    ]
    state = abandon(problem, observe(problem, state, feedback[:-5]), assignments[-5:])
    assert (assess(problem, state).stop, assess(problem, state).guarantee) == (True, "asymptotic")
    wide = replace(state, randomised=replace(state.randomised, extremes=(-1e3, 1e3)))
    assert (assess(problem, wide).stop, assess(problem, wide).guarantee) == (True, "conditional")


@pytest.mark.parametrize("sigma", [{}, {"sigma": 0.5}], ids=["randomised", "pooled"])
@pytest.mark.parametrize(
    ("shares", "held_by"), [((0.1, 0.1), ()), ((0.25, 0), ("uneven_feedback",))]
)
def test_with_no_range_no_lead_outweighs_uneven_losses(sigma, shares, held_by):
    """A call that hangs and never reports can be slower than any that was seen."""
    problem = cases.top(1, 2).problem(reward={"model": "gaussian", **sigma})
    state, _ = after_losses(at_random(*shares), problem, {"a0": 0.9, "a1": 0.1}, rounds=12_000)
    found = assess(problem, state)
    assert (found.leader, found.held_by) == (("a0",), held_by)
    assert found.guarantee != "proven"


def test_a_hold_is_not_final_once_its_cause_is_mended():
    means, rng = {"a0": 0.3, "a1": 0.1}, np.random.default_rng(0)
    state, _ = after_losses(at_random(0, 1), means=means, rounds=900)
    holds = set()
    while not (found := assess(AB, state)).stop:
        assert not found.hold_is_final
        holds |= set(found.held_by)
        state = clicked(AB, state, means, rng, 200)
    assert (found.leader, found.guarantee, holds) == (("a0",), "proven", {"uneven_feedback"})


def test_means_match_their_counts_while_the_evidence_waits_for_strays():
    means, rng = {"a0": 0.2, "a1": 0.1}, np.random.default_rng(0)
    state = start(AB, patient=True)
    for _ in range(20):
        assignments, state = assign(AB, state, rng, 500)
        heard = [one for one in assignments if rng.random() > 0.1]
        state = observe(AB, state, answers(AB, heard, means, rng))
    assert assess(AB, state).counted < 2_000
    assert [arm.mean for arm in estimates(AB, state)] == pytest.approx([0.2, 0.1], abs=0.02)


def test_the_limits_of_a_proven_stop_allow_for_what_is_missing():
    """Both arms lose 4% of their rewards: the better one zeros, and the other ones."""

    def is_lost(item, rng):
        return item.rewards in ({"a0": 0}, {"a1": 1}) and rng.random() < 0.1

    state, _ = after_losses(is_lost, rounds=30_000)
    lift = difference(AB, state, ["a0"], ["a1"])
    assert assess(AB, state).guarantee == "proven"
    assert 0 < lift.lower < 0.2 < lift.value - 0.02


@pytest.mark.parametrize(("epsilon", "guarantee"), [(0, "proven"), (0.01, "conditional")])
def test_a_tolerance_is_conditional_on_the_visitors_who_are_left_out(epsilon, guarantee):
    problem = cases.explicit([(0,), (1,), (2,)], 3).problem(reward=CLICKS, epsilon=epsilon)
    _, state = assign(problem, start(problem), np.random.default_rng(0), exclude=["a2"])
    assert assess(problem, state).guarantee == guarantee
