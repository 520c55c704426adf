"""With neither a range nor a σ, a stop waits until each arm has had time to show its tails."""

import numpy as np
import pytest

from pfws_engine import Feedback, assess, estimates, observe, start
from pfws_engine.core.moments import Moments
from pfws_engine.simulation.world import NoiselessWorld
from tests.engine import cases
from tests.engine.cases import REWARDS
from tests.engine.data import by_name, played, simulated

UNKNOWN = REWARDS["unknown_sigma"]


def needed(model, share):
    """For rewards of which this share are 1, and the others 0."""
    moments = Moments.of(1, np.zeros(2, np.intp), np.array([0.0, 1]), np.array([1 - share, share]))
    return cases.top(1, 2).problem(reward=model).model.rewards_needed(moments)[0]


@pytest.mark.parametrize(
    ("share", "rewards"),
    [
        (0.5, 500),
        (0.1, 355 * 0.8**2 / 0.09),
        (0.9, 355 * 0.8**2 / 0.09),
        (0.001, 20_000),
        (0, 20_000),
    ],
)
def test_an_arm_needs_355_times_its_skewness_squared_within_limits(share, rewards):
    assert needed(UNKNOWN, share) == pytest.approx(rewards)
    assert needed(UNKNOWN | {"min_rewards": 7}, share) == 7
    assert (needed(REWARDS["known_sigma"], share), needed(REWARDS["bounded"], share)) == (2, 0)


@pytest.mark.parametrize("seasonal", [False, True])
@pytest.mark.parametrize(("fields", "fewest"), [({}, 500), ({"min_rewards": 150}, 150)])
def test_a_clear_lead_waits_for_the_contested_arms_and_the_sampler_supplies_them(
    fields, fewest, seasonal
):
    problem = cases.slots("xxxy").problem(reward=UNKNOWN | fields, seasonal=seasonal)
    world = NoiselessWorld(problem, by_name(problem, [9, 7, 0, 0]), 1.0)
    rng = np.random.default_rng(0)
    waiting = assess(problem, state := simulated(world, start(problem), rng, 2 * fewest))
    assert (waiting.stop, waiting.progress) == (False, 0.99)
    assert waiting.statistic > waiting.threshold
    assert waiting.rounds_left == pytest.approx(fewest, rel=0.25)
    while not (assessment := assess(problem, state)).stop:
        state = simulated(world, state, rng, fewest // 10)
    assert assessment.guarantee == "asymptotic"
    assert min(arm.count for arm in estimates(problem, state)) >= fewest
    assert state.rounds <= 3.4 * fewest


@pytest.mark.parametrize("outside", [0, 1], ids="{} outside events".format)
def test_skewed_rewards_wait_longer_whatever_else_was_observed(outside):
    problem, rng = cases.top(1, 2).randomised(reward=UNKNOWN), np.random.default_rng(0)
    state = observe(problem, start(problem), [Feedback({"a0": 3.0})] * outside)
    for _ in range(4):
        state = played(problem, state, rng, lambda arm: arm + (rng.random() < 0.1), 500)
    assessment = assess(problem, state)
    assert (assessment.stop, assessment.statistic > assessment.threshold) == (False, True)
    assert assessment.rounds_left == pytest.approx(2 * 355 * 0.8**2 / 0.09 - 2_000, rel=0.3)


def test_outside_rewards_do_not_stand_in_for_the_randomised_rules_own():
    problem, rng = cases.top(1, 2).randomised(reward=UNKNOWN), np.random.default_rng(0)
    log = [Feedback({"a0": rng.normal(), "a1": rng.normal(5)}) for _ in range(600)]
    state = observe(problem, start(problem), log)
    state = played(problem, state, rng, lambda arm: rng.normal(5 * arm), 600)
    assert (assess(problem, state).stop, assess(problem, state).progress) == (False, 0.99)
