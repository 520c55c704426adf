import numpy as np
import pytest

from pfws_engine import Problem, estimates, start
from pfws_engine.simulation.world import World
from tests.engine import cases
from tests.engine.cases import REWARDS
from tests.engine.data import by_name, simulated, state_with, with_rewards
from tests.engine.reference import gaussian_gap_needed, unknown_sigma_evidence

MEANS = np.array([0.01, 0.3, 0.5, 0.97])


@pytest.mark.parametrize("model", REWARDS)
def test_intervals_hold_together_at_every_look_and_shrink(model):
    problem, runs = cases.top(1, 4).pooled(reward=REWARDS[model], delta=0.1), 30
    rng, misses = np.random.default_rng(0), 0
    variances = problem.model.simulated_variance(MEANS, np.full(4, 0.5))
    for _ in range(runs):
        state, missed = start(problem), False
        for count in 8 ** np.arange(7):
            moments = problem.model.simulate(np.full(4, float(count)), MEANS, variances, rng)
            state = with_rewards(state, moments)
            arms = estimates(problem, state)
            lower, upper = np.array([(arm.lower, arm.upper) for arm in arms], dtype=float).T
            missed |= ((lower > MEANS) | (upper < MEANS)).any()
        misses += missed
        assert (upper - lower).max() < 0.01
    assert misses <= 0.1 * runs


def test_each_side_of_each_interval_gets_its_share_of_delta():
    problem = cases.top(1, 4).pooled(delta=0.1)
    radius = gaussian_gap_needed(np.log(2 * 4 / 0.1), 1, 500)
    for arm in estimates(problem, state_with(problem, 500, MEANS, 0.25)):
        assert [arm.mean - arm.lower, arm.upper - arm.mean] == pytest.approx([radius] * 2, rel=1e-4)


def test_an_unknown_sigma_leaves_the_intervals_nine_tenths_of_delta():
    """The engine's polygon is a little larger than the region, which costs a little evidence."""
    problem = cases.top(1, 4).pooled(reward=REWARDS["unknown_sigma"], delta=0.1)
    arm = estimates(problem, state_with(problem, 500, MEANS, 0.25))[0]
    for radius in (arm.mean - arm.lower, arm.upper - arm.mean):
        evidence = unknown_sigma_evidence(radius, 1, 500, 0.25, np.log(4 / 0.01))
        assert 0 <= evidence - np.log(2 * 4 / 0.09) <= 0.08


def test_an_arm_without_rewards_has_no_figures():
    problem = cases.top(1, 2).pooled()
    arms = estimates(problem, state_with(problem, [10, 0], [1, 0]))
    assert (arms[1].count, arms[1].mean, arms[1].lower, arms[1].upper) == (0, None, None, None)


def test_no_clicks_yet_leaves_room_for_some():
    problem = cases.top(1, 2).pooled(reward=REWARDS["bernoulli"])
    arm = estimates(problem, state_with(problem, 1000, 0, 0))[0]
    assert arm.lower == 0
    assert 0.003 < arm.upper < 0.02


def test_an_arm_in_no_action_gets_no_interval():
    structure = {"kind": "explicit", "actions": [["a"], ["b"]]}
    problem = Problem({"arms": [*"abc"], "structure": structure, "seasonal": False})
    arms = estimates(problem, state_with(problem, 100, [0.5, 0.5, 0.5]))
    assert [arm.lower is None for arm in arms] == [False, False, True]
    assert arms[2].mean == 0.5


@pytest.mark.parametrize("model", REWARDS)
def test_the_randomised_rules_intervals_hold_together_at_every_look_and_shrink(model):
    problem = cases.top(1, 4).randomised(reward=REWARDS[model], delta=0.1)
    world, rng = World(problem, by_name(problem, MEANS), 0.5), np.random.default_rng(0)
    state = start(problem)
    for count in 4 ** np.arange(4, 11):
        arms = estimates(problem, state := simulated(world, state, rng, int(count)))
        lower, upper = np.array([(arm.lower, arm.upper) for arm in arms], dtype=float).T
        assert not ((lower > MEANS) | (upper < MEANS)).any()
    assert (upper - lower).max() < 0.02
