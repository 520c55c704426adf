"""A tie is a gap that rounding could explain, for forecasts and simulations alike."""

import json
from dataclasses import asdict

import numpy as np
import pytest

from pfws_engine import forecast
from pfws_engine.simulation.runs import play
from pfws_engine.simulation.truth import Truth
from pfws_engine.simulation.world import NoiselessWorld
from tests.engine import cases
from tests.engine.data import by_name

BEST_OF_3 = cases.top(1, 3)
TWO_AGAINST_ONE = cases.explicit([(0, 1), (2,)], 3)
SHARED_LAST_ARM = cases.explicit([(0, 2), (1, 2)], 3)


@pytest.fixture(autouse=True)
def no_round_counts(monkeypatch):
    """A forecast would follow these tiny gaps for 10¹³ rounds."""
    monkeypatch.setattr("pfws_engine.simulation.forecast.RUN_WORK", 0)


@pytest.mark.parametrize(
    ("case", "means", "tied"),
    [
        (BEST_OF_3, [1, 1, 0], True),
        (BEST_OF_3, [1, 0, 0], False),
        (BEST_OF_3, [1, 1 - 1e-10, 0], False),
        (BEST_OF_3, [1e9 + 1e-4, 1e9, 1e9], False),
        (BEST_OF_3, [np.nextafter(1e9, 2e9), 1e9, 0], True),
        (BEST_OF_3, [1e-13, 0, 0], False),
        (BEST_OF_3, [1e-200, 0, 0], True),
        (TWO_AGAINST_ONE, [0.1, 0.2, 0.3], True),
        (SHARED_LAST_ARM, [0, 0.01, 1e15], False),
    ],
)
def test_ties(case, means, tied):
    problem = case.problem()
    truth = Truth(problem, np.array(means, dtype=float))
    assert (truth.tied_action() is not None) == tied
    assert truth.is_wrong(truth.runner_up()) != tied
    assert (forecast(problem, by_name(problem, means)).characteristic_time is None) == tied


def test_a_tiny_gap_has_its_usual_characteristic_time():
    problem = BEST_OF_3.problem()
    plan = forecast(problem, by_name(problem, [1, 1 - 1e-10, 0]))
    assert plan.characteristic_time == pytest.approx(8 * 0.5**2 / 1e-10**2, rel=0.01)


def test_the_smallest_gap_under_the_most_noise_gives_finite_figures():
    problem = BEST_OF_3.problem(reward={"model": "gaussian", "sigma": 1e15})
    plan = forecast(problem, by_name(problem, [2e-27, 0, -1e15]))
    assert plan.characteristic_time == pytest.approx(8 * 1e15**2 / 2e-27**2, rel=0.01)
    json.dumps(asdict(plan), allow_nan=False)


@pytest.mark.parametrize(
    ("means", "epsilon", "wrong"),
    [
        ([1, 1 - 1e-10, 0], 0.0, True),
        ([1e9 + 1e-4, 1e9, 1e9], 0.0, True),
        ([0.1 + 0.2, 0.3, 0], 0.0, False),
        ([0.4, 0.3, 0], 0.1, False),  # in floating point, the gap is a little above 0.1
        ([0.4001, 0.3, 0], 0.1, True),
    ],
)
def test_a_run_that_names_the_second_arm_is_wrong_unless_it_ties(means, epsilon, wrong):
    problem = BEST_OF_3.problem(epsilon=epsilon)
    world = NoiselessWorld(problem, by_name(problem, means))
    world.means = np.array([0.0, 10, 0])  # the rewards mislead, and `world.truth` stays
    run, _ = play(world, 0)
    assert (run.decided, run.leader, run.wrong) == (True, ("a1",), wrong)
