"""Each warning fires on the fault that it names."""

from dataclasses import replace

import numpy as np
import pytest

from pfws_engine import Feedback, assess, assign, diagnose, observe, release, start
from tests.engine import cases
from tests.engine.cases import REWARDS
from tests.engine.data import state_with


def codes(problem, state):
    return {concern.code for concern in diagnose(problem, state, assess(problem, state))}


def codes_after(model, reward):
    """`reward(arm, round, rng)` is None where the feedback is lost."""
    problem, rng = cases.top(2, 4).problem(reward=REWARDS[model]), np.random.default_rng(0)
    state = start(problem)
    for first in range(0, 1000, 50):
        assignments, state = assign(problem, state, rng, 50)
        feedback, lost = [], []
        for number, each in enumerate(assignments, start=first):
            rewards = {name: reward(problem.index[name], number, rng) for name in each.action}
            lost += [name for name, value in rewards.items() if value is None]
            feedback.append(Feedback({k: v for k, v in rewards.items() if v is not None}, each))
        state = release(problem, observe(problem, state, feedback), lost)
    return codes(problem, state)


def click(arm, number, rng):
    return float(rng.random() < 0.2 + arm / 10)


def normal(arm, number, rng):
    return rng.normal(arm / 5, 0.5)


@pytest.mark.parametrize("model", REWARDS)
def test_a_healthy_run_has_no_warning(model):
    assert codes_after(model, normal if "sigma" in model else click) == set()


FAULTS = {
    "drift": ("known_sigma", lambda arm, n, rng: normal(arm, n, rng) + (n > 500)),
    "copied_outcome": ("bernoulli", lambda arm, n, rng: n % 2),
    "missing_zeros": ("bernoulli", lambda arm, n, rng: click(arm, n, rng) or None),
    "spread_above_sigma": ("known_sigma", lambda arm, n, rng: 3 * normal(arm, n, rng)),
    "uneven_feedback": (
        "known_sigma",
        lambda arm, n, rng: None if arm == 2 and n % 2 else normal(arm, n, rng),
    ),
    "constant_rewards": ("unknown_sigma", lambda arm, n, rng: arm),
}


@pytest.mark.parametrize("code", FAULTS)
def test_a_fault_raises_its_warning(code):
    assert code in codes_after(*FAULTS[code])


@pytest.mark.parametrize(("epsilon", "expected"), [(0.0, {"near_tie"}), (0.001, set())])
def test_a_near_tie_asks_for_an_epsilon(epsilon, expected):
    problem = cases.top(1, 2).problem(epsilon=epsilon)
    assert codes(problem, state_with(problem, 1e6, [0.0001, 0])) == expected


def test_an_unfinished_search_is_reported():
    problem = cases.top(1, 2).problem()
    assessment = replace(assess(problem, start(problem)), search_unfinished=True)
    [concern] = diagnose(problem, start(problem), assessment)
    assert concern.code == "search_unfinished"


@pytest.mark.parametrize(("unanswered", "expected"), [(0, set()), (1000, {"uneven_periods"})])
def test_a_seasonal_arm_whose_rewards_lag_is_reported(unanswered, expected):
    problem, rng = cases.top(1, 2).problem(seasonal=True), np.random.default_rng(0)
    assignments, state = assign(problem, start(problem), rng, 4000)
    feedback = [
        Feedback({one.action[0]: normal(0, number, rng)}, one)
        for number, one in enumerate(assignments)
        if one.action[0] == problem.names[0] or number < 4000 - unanswered
    ]
    assert codes(problem, observe(problem, state, feedback)) == expected
