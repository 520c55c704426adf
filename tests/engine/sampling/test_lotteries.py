"""Lotteries draw at exactly their stated chances, and the samplers keep those above a floor."""

from itertools import islice

import numpy as np
import pytest

from pfws_engine import assign, start
from pfws_engine.core.arrays import as_mask
from pfws_engine.methods.pooled.deck import plays_of
from pfws_engine.methods.randomised.lottery import ActionLottery, GroupLottery
from pfws_engine.methods.randomised.sampler import FLOOR
from pfws_engine.simulation.runs import looks
from pfws_engine.simulation.world import World
from tests.engine import cases
from tests.engine.cases import EVERY_CASE
from tests.engine.data import by_name

GROUPS = np.array([0, 1, 0, 1, 2, 1, 1])  # two picks from group 1
CHANCES = np.array([0.25, 0.125, 0.75, 1, 1, 0.5, 0.375])


@pytest.mark.parametrize(
    ("lottery", "chances"),
    [
        (GroupLottery.of(GROUPS, CHANCES, 0), CHANCES),
        (ActionLottery(((0, 1), (1, 2)), np.array([1, 3]), 0), [0.25, 1, 0.75]),
    ],
)
def test_draws_and_outcomes_have_the_stated_chances(lottery, chances):
    size, count = len(chances), 20_000
    assert lottery.shares(size).tolist() == list(chances)
    actions, weights = lottery.outcomes(100)
    assert plays_of(actions, weights, size).tolist() == list(chances)
    drawn = lottery.draw(count, np.random.default_rng(0))
    assert set(drawn) == set(actions)
    assert plays_of(drawn, np.ones(count), size) / count == pytest.approx(chances, abs=0.012)


def test_groups_are_drawn_apart_and_fill_their_picks():
    actions, weights = GroupLottery.of(GROUPS, CHANCES, 0).outcomes(100)
    assert {tuple(np.bincount(GROUPS[list(set(action))])) for action in actions} == {(1, 2, 1)}
    both = sum(
        weight for action, weight in zip(actions, weights, strict=True) if {0, 5} <= {*action}
    )
    assert both == 0.25 * 0.5


def test_a_draw_says_nothing_of_the_next():
    """Dealt without replacement, two arms would alternate more often than half the time."""
    problem = cases.top(1, 2).problem(seasonal=True)
    assignments, _ = assign(problem, start(problem), np.random.default_rng(0), 20_000)
    arms = np.array([one.action == ("a0",) for one in assignments])
    assert (arms[1:] != arms[:-1]).mean() == pytest.approx(0.5, abs=0.011)


@pytest.mark.parametrize("kind", EVERY_CASE)
def test_every_lottery_draws_actions_and_keeps_the_floor(kind):
    problem, rng = EVERY_CASE[kind].problem(seasonal=True), np.random.default_rng(0)
    even = start(problem).deck.shares(problem.size)
    world = World(problem, by_name(problem, rng.random(problem.size)))
    for _, state in islice(looks(world, 0, batch_share=0.25), 25):
        assert (state.deck.shares(problem.size) >= 0.999 * FLOOR * even).all()
        for action in state.deck.draw(3, rng):
            assert problem.structure.contains(as_mask(action, problem.size))


@pytest.mark.parametrize("case", [cases.top(1, 6), cases.explicit([(k,) for k in range(6)], 6)])
def test_the_close_arms_get_most_of_the_chances(case):
    problem = case.problem(seasonal=True)
    world = World(problem, by_name(problem, [1, 0.99, 0, 0, 0, 0]))
    *_, (_, state) = looks(world, 0, max_rounds=5_000)
    assert state.deck.shares(6)[:2] == pytest.approx([0.43, 0.43], abs=0.05)
