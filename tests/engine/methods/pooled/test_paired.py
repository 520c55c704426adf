"""The differences between correlated arms: what is kept, and when it ends an experiment."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp

from pfws_engine import Feedback, InvalidInput, State, assess, observe, start
from pfws_engine.core.moments import Moments
from tests.engine import cases
from tests.engine.cases import REWARDS
from tests.engine.data import reloaded, state_with
from tests.engine.reference import log_wealth, tilt_priors

PAIRED = REWARDS["bernoulli"] | {"correlated": True}
TWO = cases.top(1, 2)


def rounds(both=0, first=0, second=0, neither=0):
    outcomes = [(1, 1)] * both + [(1, 0)] * first + [(0, 1)] * second + [(0, 0)] * neither
    return [Feedback({"a0": a, "a1": b}) for a, b in outcomes]


def test_each_pair_keeps_the_differences_of_the_rewards_that_came_together(monkeypatch):
    monkeypatch.setattr("pfws_engine.methods.pooled.pairs.CHUNK", 20)
    problem = cases.top(2, 5).pooled(reward=REWARDS["bounded"] | {"correlated": True})
    rng = np.random.default_rng(0)
    rows = [{k: rng.random() for k in rng.permutation(5)[: rng.integers(6)]} for _ in range(80)]
    state = start(problem)
    for batch in (rows[:30], [], rows[30:]):
        feedback = [Feedback({f"a{k}": value for k, value in row.items()}) for row in batch]
        state = reloaded(observe(problem, state, feedback))
    pairs = state.pooled.pairs
    for place, (later, earlier) in enumerate(zip(*np.tril_indices(5, -1), strict=True)):
        steps = [row[later] - row[earlier] for row in rows if later in row and earlier in row]
        kept = pairs.count[place], pairs.mean[place], pairs.variance[place]
        assert kept == pytest.approx((len(steps), np.mean(steps), np.var(steps)))


@pytest.mark.parametrize("case", [TWO, cases.explicit([(0,), (1,)], 2)])
@pytest.mark.parametrize(("goal", "winner"), [("maximize", "a0"), ("minimize", "a1")])
def test_a_pair_stops_soon_after_its_differences_have_a_quarter_of_delta(case, goal, winner):
    problem = case.pooled(reward=PAIRED, goal=goal)
    state, first = observe(problem, start(problem), rounds(1300, 100, 100, 500)), 100
    while not (assessment := assess(problem, state)).stop:
        state, first = observe(problem, state, rounds(first=1)), first + 1
    wealth = logsumexp(
        [
            math.log(weight) + log_wealth([0, 0.5, 1], [100, 1800, first], 0.5, shape, mean)
            for shape, mean, weight in tilt_priors(0.2, 1.5)
        ]
    )
    assert assessment.leader == (winner,)
    assert 0 <= wealth - math.log(4 / 0.045) <= 1.3


def test_rewards_that_come_apart_count_only_in_the_box():
    problem, together = TWO.pooled(reward=PAIRED), rounds(1300, 200, 100, 500)
    apart = [
        Feedback({name: reward}, continued=name == "a1")
        for item in together
        for name, reward in item.rewards.items()
    ]
    assert assess(problem, observe(problem, start(problem), together)).stop
    state = observe(problem, start(problem), apart)
    assert not assess(problem, state).stop
    assert assess(problem, observe(problem, state, apart * 5)).stop


def test_paired_swaps_split_epsilon():
    """Two slots tie, and each could gain the same."""
    one, two = (cases.slots(slots).pooled(reward=PAIRED, epsilon=0.01) for slots in ("xx", "xxyy"))

    def rounds_needed(problem):
        for count in 1.05 ** np.arange(120, 220):
            state, size = state_with(problem, count, 0.5), math.comb(problem.size, 2)
            pairs = Moments(np.full(size, count), np.zeros(size), np.full(size, 0.02 * count))
            if assess(problem, replace(state, pooled=replace(state.pooled, pairs=pairs))).stop:
                return count
        raise AssertionError

    assert rounds_needed(two) > 3 * rounds_needed(one)


def test_a_state_without_pairs_keeps_its_rewards_and_starts_to_pair_them():
    """The first release kept none."""
    problem = TWO.pooled(reward=PAIRED)
    state = observe(problem, start(problem), rounds(70, 3, 2, 25))
    old = reloaded(replace(state, pooled=replace(state.pooled, pairs=None)))
    assert not assess(problem, old).stop
    resumed = observe(problem, old, rounds(1300, 200, 100, 500))
    assert resumed.counts.rewards.count.tolist() == [2200, 2200]
    assert resumed.pooled.pairs.count.tolist() == [2100]
    assert assess(problem, resumed).stop


def test_gaussian_rewards_and_many_arms_keep_no_pairs():
    gaussian = TWO.pooled(reward=REWARDS["known_sigma"] | {"correlated": True})
    for problem in (gaussian, cases.top(1, 51).pooled(reward=PAIRED)):
        assert start(problem).pooled.pairs is None


def test_a_saved_state_with_too_few_pairs_is_refused():
    saved = start(cases.top(1, 3).pooled(reward=PAIRED)).to_dict()
    saved["pooled"]["pairs"] = start(TWO.pooled(reward=PAIRED)).to_dict()["pooled"]["pairs"]
    with pytest.raises(InvalidInput, match="figures for each pair"):
        State.from_dict(saved)
