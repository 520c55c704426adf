import numpy as np
import pytest

from pfws_engine import (
    Assignment,
    Feedback,
    InvalidInput,
    assess,
    assign,
    estimates,
    observe,
    start,
)
from pfws_engine.simulation.runs import play
from pfws_engine.simulation.world import World
from tests.engine import cases
from tests.engine.data import played


def rounds_of(arm, count, share, reward):
    return [Feedback({arm: reward}, Assignment((arm,), (1 / share,)))] * count


@pytest.mark.parametrize(("seasonal", "means"), [(True, [5, 6]), (False, [9, 2])])
def test_weights_undo_measuring_arms_at_different_hours(seasonal, means):
    """a1 is always ahead by 1, but a0 gets most of the good hours."""
    problem = cases.top(1, 2).problem(seasonal=seasonal)
    night = rounds_of("a0", 10, 0.1, 0) + rounds_of("a1", 90, 0.9, 1)
    day = rounds_of("a0", 90, 0.9, 10) + rounds_of("a1", 10, 0.1, 11)
    state = observe(problem, observe(problem, start(problem), day), night)
    assert [arm.mean for arm in estimates(problem, state)] == pytest.approx(means)
    assert assess(problem, state).leader == (("a1",) if seasonal else ("a0",))


def test_the_effective_count_is_that_of_period_weighting():
    problem = cases.top(1, 2).problem(seasonal=True)
    feedback = rounds_of("a0", 10, 0.1, 0) + rounds_of("a0", 90, 0.9, 0)
    count = observe(problem, start(problem), feedback).tally.estimate(problem.model).count[0]
    assert count == pytest.approx(200**2 / (100**2 / 10 + 100**2 / 90))


def test_spread_beyond_the_declared_sigma_shrinks_the_effective_count():
    """The weighted mean is 5, so every reward is 5 from it, and sigma is declared as 0.5."""
    problem = cases.top(1, 2).problem(seasonal=True)
    feedback = rounds_of("a0", 10, 0.1, 0) + rounds_of("a0", 90, 0.9, 10)
    moments = observe(problem, start(problem), feedback).tally.estimate(problem.model)
    assert (moments.mean[0], moments.variance[0]) == pytest.approx((5, 25))
    assert moments.count[0] == pytest.approx(200**2 / (100**2 / 10 + 100**2 / 90) * 0.5**2 / 25)


def test_a_simulation_weights_rewards_as_the_loop_does():
    """One pass through the first deck: 40 cards, and each of four arms has a weight of 4."""
    problem = cases.top(1, 4).problem(seasonal=True)
    _, state = play(World(problem, dict.fromkeys(problem.names, 0)), 0, max_rounds=40)
    assert state.tally.weighted.count.tolist() == [10 * 4] * 4
    assert state.tally.square_weighted.count.tolist() == [10 * 4**2] * 4


def test_each_deck_gives_every_arm_the_same_total_weight():
    problem, rng = cases.top(2, 6).problem(seasonal=True), np.random.default_rng(0)
    state = start(problem)
    cards = state.deck.remaining
    for _ in range(30):
        state = played(problem, state, rng, lambda arm: rng.normal(arm / 4, 0.5), cards)
        assert state.tally.weighted.count == pytest.approx(np.full(6, state.rounds))
    assert state.deck.shares(6).min() < 0.2  # it did adapt


def test_only_rewards_of_its_own_assignments_count():
    problem = cases.top(1, 2).problem(seasonal=True)
    [assignment], state = assign(problem, start(problem), np.random.default_rng(0))
    with pytest.raises(InvalidInput, match="its own assignments"):
        observe(problem, state, [Feedback({"a0": 1})])
    with pytest.raises(InvalidInput, match="does not hold"):
        observe(problem, state, [Feedback({"a0": 1, "a1": 1}, assignment)])
