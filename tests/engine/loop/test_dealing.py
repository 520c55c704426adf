"""Draws that many processes make from one dealer, and the pairs that a draw speaks to."""

import json
from collections import Counter

import numpy as np
import pytest

from pfws_engine import Problem, assess, assign, observe, start
from pfws_engine.hosting import Dealer, Pair, Pairing, going_on, outdate_choice, step, with_draws
from tests.engine import cases
from tests.engine.cases import CASES, CLICKS
from tests.engine.data import answers, by_name, exact

RATES = [0.5, 0.7, 0.2, 0.1]
ONE_PICK = {"arms": cases.names(4), "baseline": ["a0"]}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def after_a_choice(problem, rng):
    state = outdate_choice(exact(problem, [0.5, 0.51, 0.2, 0.1], 5_000))
    return step(problem, state, rng, demand=1_000).applied_to(problem, state)


@pytest.mark.parametrize("exclude", [(), ("a1",)])
def test_recorded_draws_leave_the_sums_that_assign_does(exclude, rng):
    problem = Problem(ONE_PICK)
    state = after_a_choice(problem, rng)
    dealer = Dealer.from_dict(json.loads(json.dumps(Dealer.of(state).to_dict())))
    dealt, after = dealer.draw(problem, np.random.default_rng(1), 200, exclude)
    assigned, direct = assign(problem, state, np.random.default_rng(1), 200, exclude=exclude)
    recorded = with_draws(problem, state, {frozenset(exclude): [one.action for one in dealt]})
    assert after.room == recorded.remaining == direct.remaining

    def answered(state, assignments):
        feedback = answers(problem, assignments, by_name(problem, RATES), np.random.default_rng(2))
        return assess(problem, observe(problem, state, feedback))

    assert answered(recorded, dealt) == answered(direct, assigned)


@pytest.mark.parametrize(("seasonal", "exclude"), [(True, ()), (True, ("a1",)), (False, ())])
def test_a_dealer_draws_at_the_chances_that_it_states(seasonal, exclude, rng):
    problem = Problem(ONE_PICK | {"seasonal": seasonal})
    dealer = Dealer.of(after_a_choice(problem, rng))
    chances = dealer.chances(problem, exclude)
    drawn = Counter(one.action[0] for one in dealer.draw(problem, rng, 10_000, exclude)[0])
    assert chances.max() > 0.35
    assert [drawn[name] / 10_000 for name in problem.names] == pytest.approx(chances, abs=0.02)


@pytest.mark.parametrize("seasonal", [True, False])
def test_processes_that_draw_ahead_and_overrun_reach_a_proven_stop(seasonal, rng):
    problem = Problem(ONE_PICK | {"seasonal": seasonal})
    state, late = start(problem, patient=True), []
    for turn in range(60):
        if turn % 2:
            state = step(problem, state, rng).applied_to(problem, state)
        state, dealer = going_on(problem, state)
        used = [one for count in (5, 20, 32) for one in dealer.draw(problem, rng, 32)[0][:count]]
        state = with_draws(problem, state, {frozenset(): [one.action for one in used]})
        state = observe(problem, state, late)
        late = answers(problem, used, by_name(problem, RATES), rng)
        if (result := assess(problem, state)).stop:
            break
    assert (result.stop, result.leader, result.guarantee) == (True, ("a1",), "proven")
    assert state.counts.pending.sum() == len(late)


def test_a_round_speaks_to_the_pairs_that_it_drew_one_side_of():
    pairing, chances = Pairing(Problem(ONE_PICK)), np.array([0.2, 0.6, 0.2, 0])
    first, second, _ = pairing.pairs
    assert first == Pair(("a1",), ("a0",))
    assert list(pairing.sides(["a0"], chances)) == [(first, True, 0.25), (second, True, 0.5)]
    assert list(pairing.sides(["a2"], chances)) == [(second, False, 0.5)]


def test_a_page_speaks_to_a_pair_in_each_slot():
    page = cases.slots("xxyy").problem(reward=CLICKS, baseline=["a0", "a2"])
    sides = Pairing(page).sides(["a1", "a2"], np.array([0.5, 0.5, 0.75, 0.25]))
    assert list(sides) == [
        (Pair(("a1",), ("a0",)), False, 0.5),
        (Pair(("a3",), ("a2",)), True, 0.75),
    ]
    assert Pairing(page).is_by_arm


def test_listed_pages_are_paired_whole():
    page = cases.slots("xxyy").problem(reward=CLICKS, baseline=["a0", "a2"], feedback="total")
    pairing = Pairing(page)
    assert (len(pairing.pairs), pairing.is_by_arm) == (3, False)
    sides = pairing.sides(["a1", "a2"], np.full(4, 0.25))
    assert list(sides) == [(Pair(("a1", "a2"), ("a0", "a2")), False, 0.5)]


def test_there_are_no_pairs_for_several_picks_or_with_no_baseline():
    assert Pairing(CASES["top_m"].problem(baseline=["a0", "a1"])).pairs == []
    assert Pairing(cases.top(1, 3).problem()).pairs == []
