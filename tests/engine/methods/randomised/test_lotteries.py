"""Lotteries draw at exactly their stated chances, and the samplers keep those above a floor."""

from collections import Counter
from itertools import islice

import numpy as np
import pytest

from pfws_engine import assign, start
from pfws_engine.core.arrays import as_mask, plays_of
from pfws_engine.methods.randomised.lottery import TICKETS, ActionLottery, GroupLottery
from pfws_engine.simulation.runs import looks
from pfws_engine.simulation.world import NoiselessWorld, World
from tests.engine import cases
from tests.engine.cases import CASES, EVERY_CASE
from tests.engine.data import by_name, simulated

GROUPS = np.array([0, 1, 0, 1, 2, 1, 1])  # two picks from group 1
CHANCES = np.array([0.25, 0.125, 0.75, 0.875, 1, 0.625, 0.375])
BY_GROUP = GroupLottery(GROUPS, (CHANCES * TICKETS).astype(np.intp))
BY_ACTION = ActionLottery(((0, 1), (1, 2), (2, 3)), np.array([1, 3, 4]))


@pytest.mark.parametrize(
    ("lottery", "barred", "chances"),
    [
        (BY_GROUP, [], CHANCES),
        (BY_GROUP, [0, 3], [0, 1 / 4, 1, 0, 1, 1, 3 / 4]),  # arm 5 is at its ceiling, just below 1
        (BY_GROUP, [1, 6], [0.25, 0, 0.75, 1, 1, 1, 0]),
        (BY_ACTION, [], [1 / 8, 1 / 2, 7 / 8, 1 / 2]),
        (BY_ACTION, [3], [1 / 4, 1, 3 / 4, 0]),
    ],
)
def test_draws_and_outcomes_have_the_stated_chances(lottery, barred, chances):
    size, count = len(chances), 20_000
    if barred:
        lottery = lottery.without(as_mask(barred, size))
    assert lottery.chances(size) == pytest.approx(chances, abs=4e-4 if barred == [0, 3] else 0)
    actions, weights = lottery.outcomes(100)
    assert plays_of(actions, weights, size).tolist() == lottery.chances(size).tolist()
    drawn = lottery.draw(count, np.random.default_rng(0))
    assert set(drawn) == set(actions)
    assert plays_of(drawn, np.ones(count), size) / count == pytest.approx(chances, abs=0.012)


def test_a_lottery_may_have_no_action_left():
    assert BY_ACTION.without(as_mask([1, 2], 4)) is None


def test_groups_are_drawn_apart_and_fill_their_picks():
    actions, weights = BY_GROUP.outcomes(100)
    assert {tuple(np.bincount(GROUPS[list(set(action))])) for action in actions} == {(1, 2, 1)}
    both = sum(
        weight for action, weight in zip(actions, weights, strict=True) if {0, 5} <= {*action}
    )
    assert both == 0.25 * 0.625


def test_any_wishes_and_exclusions_leave_whole_picks_and_every_allowed_arm_a_chance():
    rng = np.random.default_rng(0)
    for _ in range(200):
        groups = rng.permutation(np.arange(3).repeat(rng.integers(2, 40, 3)))
        sizes = np.bincount(groups)
        picks = rng.integers(1, sizes)
        even, wanted = (picks / sizes)[groups], 10 ** rng.uniform(-100, 0, len(groups))
        whole = GroupLottery.of(groups, even, wanted, floors=0.1)
        barred = as_mask([rng.integers(len(groups))], len(groups))
        for lottery, allowed in ((whole, even > 0), (whole.without(barred), ~barred)):
            chances = lottery.chances(len(groups))
            assert np.bincount(groups, chances).tolist() == picks.tolist()
            assert ((chances > 0.0999 * even) == allowed).all()
            assert chances.max() <= 1


def test_a_draw_says_nothing_of_the_next():
    """Dealt without replacement, two arms would alternate more often than half the time."""
    problem = cases.top(1, 2).randomised()
    assignments, _ = assign(problem, start(problem), np.random.default_rng(0), 20_000)
    arms = np.array([one.action == ("a0",) for one in assignments])
    assert (arms[1:] != arms[:-1]).mean() == pytest.approx(0.5, abs=0.011)


@pytest.mark.parametrize("fields", [{}, {"feedback": "total"}], ids=["arms", "listed"])
@pytest.mark.parametrize("kind", ["top_m", "slots", "tree", "matching"])
def test_an_assignment_with_exclusions_states_the_chances_of_its_own_draw(kind, fields):
    """If a weight is 1 over the chance, each arm's weights average 1 over all the draws."""
    problem, rng = CASES[kind].randomised(**fields), np.random.default_rng(0)
    world = World(problem, by_name(problem, rng.random(problem.size)))
    state = simulated(world, start(problem), rng, 400)
    assignments, _ = assign(problem, state, rng, 2_000, exclude=["a1"])
    sums, squares = Counter(), Counter()
    for one in assignments:
        measured = [frozenset(one.action)] if fields else one.action
        for arm, weight in zip(measured, one.weights, strict=True):
            sums[arm] += weight
            squares[arm] += weight * (weight - 1)
    assert not any("a1" in one.action for one in assignments)
    assert all(abs(sums[arm] - 2_000) <= 4 * squares[arm] ** 0.5 + 1e-6 for arm in sums)


@pytest.mark.parametrize(
    ("case", "floor"),
    [
        (cases.top(1, 5), 0.3),
        (cases.slots("xxxyy"), 0.3),
        *((CASES[kind], 0.1) for kind in ("top_m", "slots", "tree", "forest")),
        *((case, 0.2) for case in list(EVERY_CASE.values())[4:]),
    ],
)
def test_every_lottery_draws_actions_and_keeps_its_floor(case, floor):
    problem, rng = case.randomised(), np.random.default_rng(0)
    even = start(problem).randomised.lottery.chances(problem.size)
    world = World(problem, by_name(problem, rng.random(problem.size)))
    for _, state in islice(looks(world, 0, batch_share=0.25, search_budget=0), 20):
        lottery = state.randomised.lottery
        assert (lottery.chances(problem.size) >= 0.999 * floor * even).all()
        for action in lottery.draw(3, rng):
            assert problem.structure.contains(as_mask(action, problem.size))


@pytest.mark.parametrize("case", [cases.top(1, 6), cases.explicit([(k,) for k in range(6)], 6)])
def test_the_close_arms_get_all_that_the_floor_leaves(case):
    problem = case.randomised()
    world = NoiselessWorld(problem, by_name(problem, [1, 0.99, 0, 0, 0, 0]))
    *_, (_, state) = looks(world, 0, max_rounds=5_000, batch_share=0.05)
    expected = [0.3 / 6 + 0.7 / 2] * 2 + [0.3 / 6] * 4
    assert state.randomised.lottery.chances(6) == pytest.approx(expected, abs=0.03)
