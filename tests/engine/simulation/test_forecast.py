import math

import numpy as np
import pytest

from pfws_engine import InvalidInput, forecast
from tests.engine import cases
from tests.engine.cases import REWARDS
from tests.engine.data import by_name

TWO_ARMS = cases.top(1, 2)


def test_two_arms_need_eight_variances_over_the_squared_gap():
    plan = forecast(TWO_ARMS.problem(delta=0.1), {"a0": 0.1, "a1": 0})
    assert plan.characteristic_time == pytest.approx(8 * 0.5**2 / 0.1**2, rel=1e-3)
    assert plan.lower_bound_rounds == pytest.approx(200 * 0.8 * math.log(9), rel=1e-3)
    assert plan.allocation == pytest.approx({"a0": 0.5, "a1": 0.5}, abs=1e-3)
    assert plan.expected_rounds > plan.lower_bound_rounds
    assert (plan.best_action, plan.explanation) == (("a0",), None)


def test_clicks_use_each_arms_own_variance():
    problem = TWO_ARMS.problem(reward=REWARDS["bernoulli"], goal="minimize")
    plan = forecast(problem, {"a0": 0.5, "a1": 0.1})
    assert plan.characteristic_time == pytest.approx(2 * (0.5 + 0.3) ** 2 / 0.4**2, rel=1e-3)
    assert plan.best_action == ("a1",)


def test_pfws_beats_an_even_split():
    problem = cases.top(1, 8).problem()
    plan = forecast(problem, by_name(problem, [1, 0.8] + [0] * 6))
    assert plan.expected_rounds < 0.5 * plan.uniform_rounds


def test_a_tie_is_explained_and_epsilon_resolves_it():
    tied = {"a0": 1, "a1": 1}
    plan = forecast(TWO_ARMS.problem(), tied)
    assert (plan.characteristic_time, plan.expected_rounds) == (None, None)
    assert "'a0' ties with 'a1'" in plan.explanation
    plan = forecast(TWO_ARMS.problem(epsilon=0.5), tied)
    assert plan.characteristic_time == pytest.approx(8, rel=1e-3)


@pytest.mark.parametrize(
    ("model", "means", "message"),
    [
        ("known_sigma", {"a0": 1}, "no value for 'a1'"),
        ("known_sigma", {"a0": 1, "a1": 0, "z": 0}, "unknown arm 'z'"),
        ("bernoulli", {"a0": 2, "a1": 0}, "'a0' must be from 0 to 1"),
        ("unknown_sigma", {"a0": 1, "a1": 0}, "give a guess of it in sigmas"),
    ],
)
def test_bad_guesses_are_named(model, means, message):
    with pytest.raises(InvalidInput, match=message):
        forecast(TWO_ARMS.problem(reward=REWARDS[model]), means)


def test_a_spent_budget_is_admitted(monkeypatch):
    monkeypatch.setattr("pfws_engine.simulation.forecast.RUN_WORK", 0)
    monkeypatch.setattr("pfws_engine.simulation.lower_bound.MOST_WORK", 0)
    problem = cases.SEARCHED["searched_matching"].problem()
    plan = forecast(problem, by_name(problem, np.random.default_rng(0).random(problem.size)))
    assert (plan.expected_rounds, plan.uniform_rounds) == (None, None)
    assert "budget ran out" in plan.explanation
    assert "too costly" in plan.explanation


def test_too_many_arms_are_refused():
    with pytest.raises(InvalidInput, match="at most 500 arms"):
        forecast(cases.top(1, 501).problem(), {})


@pytest.mark.parametrize(
    ("fields", "sigmas"),
    [
        ({"epsilon": 0.5, "delta": 1e-10}, None),
        ({"reward": {"model": "bounded", "low": 0, "high": 1}}, None),
        ({"reward": {"model": "bernoulli"}}, None),
        ({"reward": {"model": "gaussian", "sigma": 0.5, "correlated": True}}, None),
        ({}, 2.0),
    ],
    ids=str,
)
def test_a_lower_bound_that_is_no_theorem_is_left_out(fields, sigmas):
    plan = forecast(cases.top(1, 2).problem(**fields), {"a0": 0.6, "a1": 0.3}, sigmas)
    assert plan.lower_bound_rounds is None
    assert plan.characteristic_time > 0
    assert "lower bound" in plan.explanation
