"""Rounds count in the order of their assignment, however their rewards come, in bounded space."""

import json
from collections import deque
from dataclasses import replace

import numpy as np
import pytest

from pfws_engine import (
    Feedback,
    InvalidInput,
    abandon,
    assess,
    assign,
    difference,
    estimates,
    observe,
    release,
    start,
)
from pfws_engine.core.moments import Moments
from pfws_engine.loop.observing import observe_sums
from pfws_engine.loop.rules import analysis_of
from pfws_engine.loop.stepping import outdate_choice
from pfws_engine.simulation.runs import looks
from pfws_engine.simulation.world import World
from tests.engine import cases
from tests.engine.cases import CLICKS
from tests.engine.data import answers, by_name, clicked, reloaded

PILOT = 32
AB = cases.top(1, 2).randomised(reward=CLICKS)
TOP = cases.top(2, 4).problem(reward=CLICKS)
PAGE = cases.slots("xxyy").problem(reward=CLICKS, feedback="total", interactions=False)
MEANS = {"a0": 0.5, "a1": 0.1, "a2": 0.4, "a3": 0.0}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def totals(problem, state):
    return analysis_of(problem, state)._evidence("assigned").totals


def size_of(state):
    return len(json.dumps(state.to_dict()))


def in_batches(problem, state, feedback, size):
    for first in range(0, len(feedback), size):
        state = reloaded(observe(problem, state, feedback[first : first + size]))
    return state


def test_the_pilot_makes_the_guess_and_is_no_evidence(rng):
    """Its rewards are all 1, so the guess is 1. Each arm's chance is a half."""
    assignments, state = assign(TOP, start(TOP), rng, 200)
    feedback = [Feedback(dict.fromkeys(one.action, 1), one) for one in assignments[:PILOT]]
    assert assess(TOP, observe(TOP, state, feedback)).challenger is None
    feedback += answers(TOP, assignments[PILOT:], MEANS, rng)
    terms = np.array([[2 * (f.rewards.get(a, 1) - 1) for a in MEANS] for f in feedback[PILOT:]])
    found = totals(TOP, observe(TOP, state, feedback))
    assert found.rounds.tolist() == [200 - PILOT] * 4
    assert found.totals == pytest.approx((1 + terms).sum(axis=0))
    assert found.products == pytest.approx(terms.T @ terms)


@pytest.mark.parametrize("problem", [TOP, PAGE], ids=["arms", "total"])
@pytest.mark.parametrize("before", [32, 300], ids="{} rounds before".format)
def test_the_order_of_arrival_changes_nothing(problem, before, rng):
    state = clicked(problem, start(problem), MEANS, rng, before)
    assignments, state = assign(problem, state, rng, 400)
    feedback = answers(problem, assignments, MEANS, rng)
    orderly = observe(problem, state, feedback)
    for order in (feedback[::-1], [feedback[i] for i in rng.permutation(400)]):
        muddled = in_batches(problem, state, order, 37)
        assert assess(problem, muddled).counted == before + 400
        assert totals(problem, muddled).totals == pytest.approx(totals(problem, orderly).totals)
        assert assess(problem, muddled).statistic == pytest.approx(
            assess(problem, orderly).statistic
        )


def test_a_round_in_parts_has_the_scores_of_a_whole_one(rng):
    assignments, state = assign(TOP, clicked(TOP, start(TOP), MEANS, rng, 100), rng, 100)
    feedback = answers(TOP, assignments, MEANS, rng)
    firsts, seconds = (
        [Feedback(dict([[*f.rewards.items()][part]]), f.assignment, part > 0) for f in feedback]
        for part in (0, 1)
    )
    half = observe(TOP, state, firsts)
    assert assess(TOP, half).counted <= 100
    whole, parts = observe(TOP, state, feedback), observe(TOP, half, seconds)
    assert (parts.rounds, assess(TOP, parts).counted) == (200, 200)
    assert totals(TOP, parts).totals == pytest.approx(totals(TOP, whole).totals)
    assert assess(TOP, parts).guarantee == "proven"


@pytest.mark.parametrize("before", [0, 100], ids=["in the pilot", "later"])
def test_a_stray_holds_nothing_back_and_costs_next_to_nothing(before, rng):
    state = clicked(TOP, start(TOP, patient=True), MEANS, rng, before)
    [stray], state = assign(TOP, state, rng)
    for _ in range(4):
        state = clicked(TOP, state, MEANS, rng, 300)
    waiting = assess(TOP, state)
    assert (waiting.stop, waiting.guarantee, waiting.counted) == (True, "proven", state.assigned)
    answered = assess(TOP, observe(TOP, state, answers(TOP, [stray], MEANS, rng)))
    assert 0.9 * answered.statistic < waiting.statistic <= answered.statistic


def test_early_clicks_are_no_evidence_until_their_zeros_have_come(rng):
    state = clicked(AB, start(AB), {"a0": 0.5, "a1": 0.5}, rng, 200)
    before = assess(AB, state)
    assignments, state = assign(AB, state, rng, 900)
    clicks = [Feedback({"a1": 1}, one) for one in assignments if one.action == ("a1",)]
    after = assess(AB, observe(AB, state, clicks))
    assert (after.stop, after.counted <= before.counted) == (False, True)


@pytest.mark.parametrize("lost", [True, False])
@pytest.mark.parametrize("by_arms", [False, True], ids=["abandon", "release"])
def test_an_open_round_ends_by_its_assignment_or_by_its_arms(lost, by_arms, rng):
    [stray], state = assign(TOP, clicked(TOP, start(TOP, patient=True), MEANS, rng, 100), rng)
    state = clicked(TOP, state, MEANS, rng, 900)
    if by_arms:
        ended = release(TOP, state, stray.action, lost=lost)
    else:
        ended = abandon(TOP, state, [stray], lost=lost)
    assert (ended.counts.lost.sum(), ended.counts.pending.sum()) == (2 * lost, 0)
    assert analysis_of(TOP, ended).losses.missing.sum() == 2
    assert (assess(TOP, ended).stop, assess(TOP, ended).guarantee) == (True, "proven")
    assert ended.revision > state.revision

    late = observe(TOP, ended, [Feedback({stray.action[0]: 1}, stray, late=True)])
    assert sum(arm.count for arm in estimates(TOP, late)) == 2 * 1000 + 1
    assert analysis_of(TOP, late).losses.missing.sum() == 1


def test_a_round_that_loses_one_reward_keeps_the_other_and_cannot_be_void(rng):
    [one], state = assign(TOP, clicked(TOP, start(TOP), MEANS, rng, 100), rng)
    state = observe(TOP, state, [Feedback({one.action[0]: 1}, one)])
    for void in (False, True):
        ended = abandon(TOP, state, [one], void=void, observed=[one.action[:1]])
        losses = analysis_of(TOP, ended).losses
        assert (losses.played.sum(), losses.missing.sum()) == (2 * (101 - PILOT), 1)
        assert (ended.counts.lost.sum(), ended.counts.pending.sum()) == (not void, 0)
    with pytest.raises(InvalidInput, match="one entry for each assignment"):
        abandon(TOP, state, [one], observed=[])


def test_void_rounds_are_as_if_never_assigned(rng):
    before = clicked(TOP, start(TOP), MEANS, rng, 400)
    outage, state = assign(TOP, before, rng, 500)
    after = abandon(TOP, state, outage, void=True)
    for part in ("rounds", "totals", "squares", "unknown"):
        expected = getattr(totals(TOP, before), part)
        assert getattr(totals(TOP, after), part) == pytest.approx(expected)
    assert (assess(TOP, after).guarantee, after.counts.lost.sum()) == ("proven", 0)


def test_a_caller_who_never_releases_still_gets_a_decision(rng):
    state = start(TOP)
    while not (assessment := assess(TOP, state)).stop:
        assignments, state = assign(TOP, state, rng, 100)
        state = observe(TOP, state, answers(TOP, assignments[30:], MEANS, rng))
        assert state.assigned < 4_000
    assert (assessment.leader, assessment.guarantee) == (("a0", "a2"), "conditional")


def test_a_slow_arm_is_waited_for_without_being_asked(rng):
    state, slow = start(AB), deque([[]] * 8)
    for _ in range(20):
        assignments, state = assign(AB, state, rng, 500)
        feedback = answers(AB, assignments, MEANS, rng)
        slow.append([item for item in feedback if "a1" in item.rewards])
        quick = [item for item in feedback if "a0" in item.rewards]
        state = observe(AB, state, quick + slow.popleft())
    assert (assess(AB, state).stop, assess(AB, state).guarantee) == (True, "proven")
    assert not analysis_of(AB, state).losses.missing.any()


def after_a_large_import(state):
    count = np.full(2, 5e6)
    return outdate_choice(
        observe_sums(AB, state, Moments(count, count * 0 + 0.5, count / 4), 10**7)
    )


def test_outside_rounds_do_not_make_an_awaited_reward_overdue(rng):
    state = clicked(AB, start(AB), MEANS, rng, 100)
    _, state = assign(AB, state, rng, 200)
    state = clicked(AB, after_a_large_import(state), MEANS, rng, 10)
    assert not any(epoch.missing for epoch in state.randomised.ledger.epochs)


def test_outside_rounds_do_not_lengthen_the_pilot(rng):
    state = after_a_large_import(start(AB))
    for _ in range(10):
        state = clicked(AB, state, MEANS, rng, 50)
    assert assess(AB, state).stop


@pytest.mark.parametrize("window", [10, 100], ids="{} batches".format)
def test_with_a_window_the_evidence_trails_by_little_more_than_the_window(window, rng):
    """Some rounds are withdrawn long before their windows would close."""
    state, windows, sizes = start(PAGE, patient=True), deque([[]] * window), []
    for turn in range(window + 100):
        assignments, state = assign(PAGE, state, rng, 50)
        state = abandon(PAGE, state, assignments[:1], lost=False)
        windows.append(assignments[1:])
        state = observe(PAGE, state, answers(PAGE, windows.popleft(), MEANS, rng))
        if turn > window + 20 and turn % 5 == 0:
            trail = state.assigned - assess(PAGE, state).counted
            assert trail <= 1.15 * 50 * window + 0.01 * state.assigned
            sizes.append(size_of(state))
    assert assess(PAGE, state).stop
    assert max(sizes) < 21 * 800  # an epoch of four arms takes under 800 bytes


@pytest.mark.parametrize("lost", [False, True])
def test_a_pilot_with_no_rewards_does_not_spoil_the_guess(lost, rng):
    """A guess of 0 for rewards near 1,000 would add noise that no run could outlast."""
    problem = cases.top(1, 2).randomised()
    state, assignments = start(problem), []
    for _ in range(4):
        dealt, state = assign(problem, state, rng, 100)
        assignments += dealt
    first, rest = assignments[:100], assignments[100:]
    feedback = [Feedback({a: rng.normal(1000 + int(a[1]), 0.5) for a in x.action}, x) for x in rest]
    if lost:
        state = abandon(problem, observe(problem, state, feedback), first)
    else:
        state = observe(problem, abandon(problem, state, first, lost=False), feedback)
    assert assess(problem, state).stop


def test_a_reward_that_its_assignment_cannot_have_earned_is_refused(rng):
    [one], state = assign(AB, start(AB), rng)
    with pytest.raises(InvalidInput, match="has not made that assignment"):
        observe(AB, state, [Feedback({one.action[0]: 1}, replace(one, number=1))])
    with pytest.raises(InvalidInput, match="does not hold"):
        observe(AB, state, [Feedback({"a0": 1, "a1": 1}, one)])


HABITS = {
    "strays": {"unanswered": 1},
    "losses": {"lost": 3},
    "a window": {"window": 25},
    "no rewards at all": {"window": 1_000},
    "many exclusions": {"excluding": True},
    "all of them": {"unanswered": 1, "lost": 3, "window": 25, "excluding": True},
}


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("folds", [True, False], ids=["folding", "past the pair table"])
def test_no_habit_makes_the_ledger_grow_or_stops_the_evidence(habit, folds, rng, monkeypatch):
    if not folds:
        monkeypatch.setattr("pfws_engine.core.limits.MAX_TABULATED_PAIRS", 0)
    options = {"unanswered": 0, "lost": 0, "window": 0, "excluding": False} | HABITS[habit]
    problem, means = cases.top(1, 6).problem(reward=CLICKS), dict.fromkeys(cases.names(6), 0.5)
    state, most = start(problem, patient=True), 0
    windows, lost = deque([[]] * options["window"]), options["lost"]
    for _ in range(100):
        exclude = rng.choice(problem.names, 3) if options["excluding"] else []
        assignments, state = assign(problem, state, rng, 30, exclude=list(exclude))
        state = abandon(problem, state, assignments[:lost])
        windows.append(assignments[lost + options["unanswered"] :])
        state = observe(problem, state, answers(problem, windows.popleft(), means, rng))
        most = max(most, len(state.randomised.ledger.epochs))
    # Unfolded, each lottery lasts half as long again as all before it, and has one epoch.
    assert most <= 22 + (not folds) * np.log(3_000 / PILOT) / np.log(1.5)
    if options["window"] < 100:
        assert assess(problem, state).counted >= 3_000 - 1.3 * 30 * options["window"] - 300
        assert difference(problem, state, ["a0"], ["a1"]).upper < 0.6


@pytest.mark.parametrize("loss", [0, 0.1])
def test_past_the_pair_table_the_state_grows_only_with_the_logarithm_of_the_rounds(loss):
    problem = cases.top(1, 250).problem(reward=CLICKS, delta=1e-12)
    world = World(problem, by_name(problem, [0.5, 0.5] + [0.4] * 248))
    *_, (_, state) = looks(world, 0, loss=loss, max_rounds=10**10, batch_share=0.25)
    assert len(state.randomised.ledger.epochs) <= np.log(1e10 / 2_000) / np.log(1.5) + 3


def test_once_there_is_no_room_for_another_epoch_the_last_goes_on(monkeypatch):
    monkeypatch.setattr("pfws_engine.core.limits.MAX_TABULATED_PAIRS", 0)
    monkeypatch.setattr("pfws_engine.core.limits.MAX_EPOCH_CELLS", 6 * 7 * 5)
    problem = cases.top(1, 5).problem(reward=CLICKS)
    world = World(problem, by_name(problem, [0.5, 0.499, 0.4, 0.3, 0.2]))
    *_, (assessment, state) = looks(world, 0, max_rounds=10**8, batch_share=0.25)
    assert len(state.randomised.ledger.epochs) == 7
    assert (assessment.stop, assessment.leader, assessment.counted) == (True, ("a0",), 10**8)


def test_past_the_pair_table_crowded_epochs_of_one_lottery_still_become_one(rng, monkeypatch):
    """Else they would soon fill the room for exclusions, which would then never count again."""
    monkeypatch.setattr("pfws_engine.core.limits.MAX_TABULATED_PAIRS", 0)
    monkeypatch.setattr("pfws_engine.methods.randomised.ledger.MOST_EXCLUSIONS", 2)
    problem = cases.top(1, 6).problem(reward=CLICKS, sampler="uniform")
    state, means = start(problem), dict.fromkeys(problem.names, 0.5)
    for _ in range(120):
        state = clicked(problem, state, means, rng, 3, exclude=[rng.choice(problem.names)])
    epochs = state.randomised.ledger.epochs
    assert len(epochs) <= 4
    assert sum(stratum.rounds for epoch in epochs for stratum in epoch.strata) > 360 / 4
