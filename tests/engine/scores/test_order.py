"""Rounds count in the order of their assignment, however their rewards come."""

import json
from collections import deque
from dataclasses import replace

import numpy as np
import pytest

from pfws_engine import (
    Assignment,
    Feedback,
    InvalidInput,
    State,
    abandon,
    assess,
    assign,
    diagnose,
    estimates,
    observe,
    release,
    start,
)
from pfws_engine.loop import deal
from tests.engine import cases
from tests.engine.cases import REWARDS
from tests.engine.data import answers, clicked

PILOT = 32
TOP = cases.top(2, 4).problem(reward=REWARDS["bernoulli"], seasonal=True)
PAGE = cases.slots("xxyy").problem(reward=REWARDS["bernoulli"], feedback="total")
MEANS = {"a0": 0.5, "a1": 0.1, "a2": 0.4, "a3": 0.0}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def counted(state):
    return state.tally.ledger.rounds


def sums(state):
    return state.tally.ledger.total + counted(state) * state.tally.guesses.origin


def in_batches(problem, state, feedback, size):
    for first in range(0, len(feedback), size):
        state = observe(problem, state, feedback[first : first + size])
        state = State.from_dict(json.loads(json.dumps(state.to_dict())))
    return state


def test_the_sums_are_those_of_the_formula(rng):
    """The pilot's rewards are all 1, so the guess is 1. Each arm's chance is a half."""
    assignments, state = deal(TOP, start(TOP), rng, 200)
    feedback = [Feedback(dict.fromkeys(one.action, 1), one) for one in assignments[:PILOT]]
    feedback += answers(TOP, assignments[PILOT:], MEANS, rng)
    terms = np.array([[2 * (f.rewards.get(a, 1) - 1) for a in MEANS] for f in feedback[PILOT:]])
    state = observe(TOP, state, feedback)
    assert counted(state) == 200 - PILOT
    assert sums(state) == pytest.approx((1 + terms).sum(axis=0))
    assert state.tally.variation.joint == pytest.approx(terms.T @ terms)


@pytest.mark.parametrize("problem", [TOP, PAGE], ids=["arms", "total"])
@pytest.mark.parametrize("before", [0, 20, 300], ids="{} rounds before".format)
def test_the_order_of_arrival_changes_no_score(problem, before, rng):
    """It can only widen the bound on Q: a reward that is held for the pilot loses cross terms."""
    state = clicked(problem, start(problem), MEANS, rng, before)
    assignments, state = assign(problem, state, rng, 400)
    feedback = answers(problem, assignments, MEANS, rng)
    orderly = observe(problem, state, feedback)
    for order in (feedback[::-1], [feedback[i] for i in rng.permutation(400)]):
        muddled = in_batches(problem, state, order, 23)
        assert counted(muddled) == counted(orderly) == before + 400 - PILOT
        assert sums(muddled) == pytest.approx(sums(orderly))
        assert assess(problem, muddled).statistic <= assess(problem, orderly).statistic + 1e-9


def test_a_round_in_parts_has_the_scores_of_a_whole_one(rng):
    assignments, state = assign(TOP, clicked(TOP, start(TOP), MEANS, rng, 100), rng, 100)
    feedback = answers(TOP, assignments, MEANS, rng)
    firsts, seconds = (
        [Feedback(dict([[*f.rewards.items()][part]]), f.assignment, part > 0) for f in feedback]
        for part in (0, 1)
    )
    half = observe(TOP, state, firsts)
    assert counted(half) == counted(state)
    whole, parts = observe(TOP, state, feedback), observe(TOP, half, seconds)
    assert (parts.rounds, counted(parts)) == (whole.rounds, counted(whole))
    assert sums(parts) == pytest.approx(sums(whole))
    assert assess(TOP, parts).guarantee == "proven"


@pytest.mark.parametrize(("lost", "guarantee"), [(True, "conditional"), (False, "proven")])
@pytest.mark.parametrize("by_arms", [False, True], ids=["abandon", "release"])
def test_one_open_round_holds_back_all_later_ones_until_it_ends(lost, guarantee, by_arms, rng):
    state = clicked(TOP, start(TOP, patient=True), MEANS, rng, 100)
    [straggler], state = assign(TOP, state, rng)
    for _ in range(10):
        state = clicked(TOP, state, MEANS, rng, 300)
    assert (counted(state), assess(TOP, state).stop) == (100 - PILOT, False)
    assert assess(TOP, state).leader == ("a0", "a2")

    if by_arms:
        ended = release(TOP, state, straggler.action, lost=lost)
    else:
        ended = abandon(TOP, state, [straggler], lost=lost)
    assert (counted(ended), ended.lost.sum(), ended.pending.sum()) == (3100 - PILOT, 2 * lost, 0)
    assert (assess(TOP, ended).stop, assess(TOP, ended).guarantee) == (True, guarantee)
    assert ended.revision > state.revision

    late = observe(TOP, ended, [Feedback({straggler.action[0]: 1}, straggler, late=True)])
    assert sum(arm.count for arm in estimates(TOP, late)) == 2 * 3100 + 1
    assert sums(late).tolist() == sums(ended).tolist()


def test_a_round_that_loses_one_reward_keeps_the_other(rng):
    [one], state = assign(TOP, clicked(TOP, start(TOP), MEANS, rng, 100), rng)
    rewards = {one.action[0]: 1}
    state = observe(TOP, state, [Feedback(rewards, one)])
    state = abandon(TOP, state, [one], observed=[rewards])
    assert (counted(state), state.lost.sum(), state.pending.sum()) == (100.5 - PILOT, 1, 0)
    with pytest.raises(InvalidInput, match="one entry for each assignment"):
        abandon(TOP, state, [one], observed=[])


def test_a_round_that_is_void_in_part_is_not_proven(rng):
    [one], state = assign(TOP, clicked(TOP, start(TOP), MEANS, rng, 100), rng)
    state = observe(TOP, state, [Feedback({one.action[0]: 1}, one)])
    state = abandon(TOP, state, [one], lost=False, observed=[one.action[:1]])
    assert assess(TOP, state).guarantee == "conditional"


@pytest.mark.parametrize("problem", [TOP, PAGE], ids=["arms", "total"])
def test_a_caller_who_never_releases_still_gets_a_decision(problem, rng):
    state = start(problem)
    while not (assessment := assess(problem, state)).stop:
        assignments, state = assign(problem, state, rng, 100)
        state = observe(problem, state, answers(problem, assignments[10:], MEANS, rng))
        assert state.issued < 4_000
    assert (assessment.leader, assessment.guarantee) == (("a0", "a2"), "conditional")


def test_a_slow_arm_is_waited_for_without_being_asked(rng):
    problem = cases.top(1, 2).problem(reward=REWARDS["bernoulli"], seasonal=True)
    state, slow = start(problem), deque([[]] * 8)
    for _ in range(30):
        assignments, state = assign(problem, state, rng, 500)
        feedback = answers(problem, assignments, MEANS, rng)
        slow.append([item for item in feedback if "a1" in item.rewards])
        quick = [item for item in feedback if "a0" in item.rewards]
        state = observe(problem, state, quick + slow.popleft())
    assert (assess(problem, state).stop, assess(problem, state).guarantee) == (True, "proven")


def test_with_a_window_the_evidence_trails_by_little_more_than_the_window(rng):
    """Some rounds are withdrawn long before their windows would close."""
    state, windows, sizes = start(PAGE, patient=True), deque([[]] * 100), []
    for _ in range(300):
        assignments, state = assign(PAGE, state, rng, 50)
        state = abandon(PAGE, state, assignments[:1], lost=False)
        windows.append(assignments[1:])
        state = observe(PAGE, state, answers(PAGE, windows.popleft(), MEANS, rng))
        assert state.issued - state.tally.ledger.edges[0] <= 1.15 * 5_000
        sizes.append(len(json.dumps(state.to_dict())))
    assert assess(PAGE, state).guarantee == "proven"
    assert not state.tally.variation.loose.any()
    assert max(sizes) < 4_000


@pytest.mark.parametrize("lost", [False, True])
def test_a_pilot_with_no_rewards_does_not_spoil_the_guess(lost, rng):
    """A guess of 0 for rewards near 1,000 would add noise that no run could outlast."""
    problem = cases.top(1, 2).problem(seasonal=True)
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


def test_uneven_completion_is_warned_of(rng):
    state = start(PAGE)
    for _ in range(10):
        assignments, state = assign(PAGE, state, rng, 100)
        lost = [one for one in assignments if "a1" in one.action and rng.random() < 0.3]
        kept = [one for one in assignments if one.number not in {x.number for x in lost}]
        state = abandon(PAGE, observe(PAGE, state, answers(PAGE, kept, MEANS, rng)), lost)
    [concern] = diagnose(PAGE, state, assess(PAGE, state))
    assert concern.code == "uneven_feedback"
    assert "for 'a1' than" in concern.detail


def test_assignments_that_were_rebuilt_without_numbers_count_as_they_come(rng):
    state = start(TOP)
    while not (assessment := assess(TOP, state)).stop:
        assignments, state = assign(TOP, state, rng, 25)
        rebuilt = [Assignment(one.action, one.weights) for one in assignments]
        state = observe(TOP, state, answers(TOP, rebuilt, MEANS, rng))
    assert (assessment.leader, assessment.guarantee) == (("a0", "a2"), "conditional")
    assert counted(state) == state.issued - PILOT


def test_an_assignment_that_the_state_has_not_made_is_refused(rng):
    [one], state = assign(TOP, start(TOP), rng)
    with pytest.raises(InvalidInput, match="has not made that assignment"):
        observe(TOP, state, [Feedback({one.action[0]: 1}, replace(one, number=1))])


@pytest.mark.parametrize("seed", range(4))
def test_after_any_mix_of_calls_exactly_the_first_rounds_count(seed):
    rng, state = np.random.default_rng(seed), start(TOP, patient=True)
    open_rounds, answered = {}, np.zeros(10_000)  # each open round's assignment and observed arms
    for turn in range(400):
        if turn < 250 and rng.random() < 0.3:
            assignments, state = assign(TOP, state, rng, int(rng.integers(1, 8)))
            open_rounds |= {one.number: (one, []) for one in assignments}
        for number in rng.permutation(list(open_rounds))[: rng.integers(5)].tolist():
            one, seen = open_rounds.pop(number)
            if rng.random() < 0.1:
                state = abandon(TOP, state, [one], observed=[seen])
                continue
            arms = [arm for arm in one.action if arm not in seen][: rng.integers(1, 3)]
            state = observe(
                TOP, state, [Feedback(dict.fromkeys(arms, number % 2), one, bool(seen))]
            )
            answered[number] += len(arms) / 2
            if len(seen + arms) < 2:
                open_rounds[number] = one, seen + arms
        state, edge = State.from_dict(state.to_dict()), state.tally.ledger.edges[0]
        assert edge <= min(open_rounds, default=state.issued)
        assert counted(state) == answered[PILOT:edge].sum()
    assert (edge, open_rounds) == (state.issued, {})


@pytest.mark.parametrize("seed", range(5))
def test_a_slot_that_is_seldom_shown_is_warned_of_before_any_stop(seed):
    problem = cases.slots("xxyy").problem(reward={"model": "bernoulli"}, seasonal=True)
    means = dict(zip(problem.names, (0.9, 0.1, 0.5, 0.51), strict=True))
    state, rng = start(problem, patient=True), np.random.default_rng(seed)
    while not diagnose(problem, state, assessment := assess(problem, state)):
        assert not assessment.stop
        dealt, state = assign(problem, state, rng, 20)
        shown = [one.action if rng.random() < 0.05 else one.action[:1] for one in dealt]
        rewards = [{arm: float(rng.random() < means[arm]) for arm in arms} for arms in shown]
        state = observe(problem, state, list(map(Feedback, rewards, dealt)))
        state = abandon(problem, state, dealt, lost=False, observed=shown)
    assert [one.code for one in diagnose(problem, state, assessment)] == ["uneven_feedback"]
