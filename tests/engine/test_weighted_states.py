"""Seasonal states of format 1 keep their weighted means."""

import json
from pathlib import Path

import numpy as np
import pytest

from pfws_engine import (
    Assignment,
    Feedback,
    InvalidInput,
    State,
    assess,
    assign,
    difference,
    estimates,
    observe,
    start,
)
from tests.engine import cases
from tests.engine.data import played, weighted_start


def rounds_of(arm, count, share, reward):
    return [Feedback({arm: reward}, Assignment((arm,), (1 / share,)))] * count


@pytest.mark.parametrize(("seasonal", "means"), [(True, [5, 6]), (False, [9, 2])])
def test_weights_undo_measuring_arms_at_different_hours(seasonal, means):
    """a1 is always ahead by 1, but a0 gets most of the good hours."""
    problem = cases.top(1, 2).problem(seasonal=seasonal)
    night = rounds_of("a0", 10, 0.1, 0) + rounds_of("a1", 90, 0.9, 1)
    day = rounds_of("a0", 90, 0.9, 10) + rounds_of("a1", 10, 0.1, 11)
    state = observe(problem, observe(problem, weighted_start(problem), day), night)
    assert [arm.mean for arm in estimates(problem, state)] == pytest.approx(means)
    assert assess(problem, state).leader == (("a1",) if seasonal else ("a0",))


def test_the_effective_count_is_that_of_period_weighting():
    problem = cases.top(1, 2).problem(seasonal=True)
    feedback = rounds_of("a0", 10, 0.1, 0) + rounds_of("a0", 90, 0.9, 0)
    count = (
        observe(problem, weighted_start(problem), feedback).tally.estimate(problem.model).count[0]
    )
    assert count == pytest.approx(200**2 / (100**2 / 10 + 100**2 / 90))


def test_spread_beyond_the_declared_sigma_shrinks_the_effective_count():
    """The weighted mean is 5, so every reward is 5 from it, and sigma is declared as 0.5."""
    problem = cases.top(1, 2).problem(seasonal=True)
    feedback = rounds_of("a0", 10, 0.1, 0) + rounds_of("a0", 90, 0.9, 10)
    moments = observe(problem, weighted_start(problem), feedback).tally.estimate(problem.model)
    assert (moments.mean[0], moments.variance[0]) == pytest.approx((5, 25))
    assert moments.count[0] == pytest.approx(200**2 / (100**2 / 10 + 100**2 / 90) * 0.5**2 / 25)


def test_a_released_state_and_its_assignments_run_to_a_decision():
    """Before more rounds, a0 and a1 lead. a2 is truly far better than a1."""
    problem, rng = cases.top(2, 3).problem(seasonal=True), np.random.default_rng(0)
    saved = json.loads((Path(__file__).parent / "saved/format_1_seasonal.json").read_text())
    outstanding = Feedback({"a0": 3, "a2": 5}, Assignment(("a0", "a2"), (1.0, 2.0)))
    state = observe(problem, State.from_dict(saved), [outstanding])
    assert state.tally.weighted.count.tolist() == [15 + 1, 16, 14 + 2]
    while (assessment := assess(problem, state)).leader != ("a0", "a2") or not assessment.stop:
        state = played(problem, state, rng, lambda arm: rng.normal([3.5, 2, 3][arm], 0.5), 20)
        state = State.from_dict(state.to_dict())
    assert (assessment.guarantee, state.to_dict()["tally"]["kind"]) == ("asymptotic", "weighted")
    assert state.rounds < 500
    assert difference(problem, state, ["a0", "a2"], ["a0", "a1"]).lower >= 0


@pytest.mark.parametrize("begin", [start, weighted_start])
def test_only_rewards_of_its_own_assignments_count(begin):
    problem = cases.top(1, 2).problem(seasonal=True)
    [assignment], state = assign(problem, begin(problem), np.random.default_rng(0))
    with pytest.raises(InvalidInput, match="its own assignments"):
        observe(problem, state, [Feedback({"a0": 1})])
    with pytest.raises(InvalidInput, match="does not hold"):
        observe(problem, state, [Feedback({"a0": 1, "a1": 1}, assignment)])
