"""A stop waits while the leader wins only thanks to the pairs' weights."""

import numpy as np
import pytest

from pfws_engine import assess, start
from pfws_engine.methods.randomised.analysis import RandomisedAnalysis
from pfws_engine.simulation.runs import play
from pfws_engine.simulation.world import World
from tests.engine import cases
from tests.engine.cases import CLICKS
from tests.engine.data import by_name, codes, simulated

BROKEN, MENDED = np.array([0.5, 0.3, 0.0]), np.array([0.5, 0.3, 0.6])
BROKEN_FOR, EVEN_AT = 8_000, 48_000  # rounds; the best two then tie on average


def win_of_mended_arm(goal):
    """Its round, and whether a wait was explained. Earlier stops fall within a least duration."""
    problem = cases.top(1, 3).randomised(reward=CLICKS, goal=goal)
    state, rng, warnings = start(problem), np.random.default_rng(0), set()
    while not ((found := assess(problem, state)).stop and found.leader == ("a2",)):
        assert state.assigned < 2 * EVEN_AT
        means = BROKEN if state.assigned < BROKEN_FOR else MENDED
        world = World(problem, by_name(problem, means if goal == "maximize" else 1 - means))
        warnings |= codes(problem, state)
        state = simulated(world, state, rng, max(state.assigned // 20, 400))
    return state.assigned, "comparisons_disagree" in warnings


def ignore_plain_average(monkeypatch):
    monkeypatch.setattr(RandomisedAnalysis, "flattered_swap", lambda self: None)


@pytest.mark.parametrize("goal", ["maximize", "minimize"])
def test_a_mended_arm_wins_only_once_it_is_the_best_on_average(goal, monkeypatch):
    rounds, was_warned = win_of_mended_arm(goal)
    assert rounds > EVEN_AT
    assert was_warned
    ignore_plain_average(monkeypatch)
    rounds, was_warned = win_of_mended_arm(goal)
    assert rounds < EVEN_AT
    assert not was_warned


def test_steady_means_stop_as_soon_as_without_the_check(monkeypatch):
    problem = cases.top(2, 5).randomised(reward=CLICKS)
    world = World(problem, by_name(problem, [0.6, 0.55, 0.5, 0.5, 0.45]))

    def rounds():
        return [play(world, seed, batch_share=0.2)[0].rounds for seed in range(5)]

    checked = rounds()
    ignore_plain_average(monkeypatch)
    assert rounds() == checked
