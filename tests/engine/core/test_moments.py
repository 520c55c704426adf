from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import skew

from pfws_engine.core.moments import Moments
from pfws_engine.core.rounds import Rounds

REWARDS = st.lists(st.floats(-100, 100), max_size=20)


def of(rewards):
    count = len(rewards)
    return Moments.of(1, np.zeros(count, dtype=np.intp), np.array(rewards), np.ones(count))


def figures(moments):
    return np.concatenate(
        [moments.count, moments.mean, moments.squares, moments.cubes + np.zeros(1)]
    )


@settings(derandomize=True, deadline=None)
@given(REWARDS, REWARDS)
def test_merging_in_either_order_equals_one_pass(first, second):
    whole = pytest.approx(figures(of(first + second)), abs=1e-8)
    assert figures(of(first) + of(second)) == whole
    assert figures(of(second) + of(first)) == whole


def test_since_undoes_a_merge():
    earlier, later = of([1.0, 2, 6]), of([4.0, 9, 4, 3])
    assert figures((earlier + later).since(earlier)) == pytest.approx(figures(later))


@pytest.mark.parametrize(("offset", "tolerance"), [(1e9, 1e-6), (1e14, 1e-2)])
def test_large_rewards_keep_their_precision(offset, tolerance):
    rewards = offset + np.random.default_rng(0).normal(size=3000)
    noise = rewards - offset
    for moments in (of(rewards), reduce(add, (of([reward]) for reward in rewards))):
        assert abs(moments.mean[0] - offset - noise.mean()) <= np.spacing(offset)
        assert moments.variance[0] == pytest.approx(noise.var(), rel=tolerance)


def test_constant_rewards_have_exactly_no_spread():
    assert (of([0.1] * 7) + of([0.1] * 3)).squares[0] == 0
    for earlier in map(of, np.random.default_rng(0).random((20, 5)).tolist()):
        assert (earlier + of([0.1] * 7)).since(earlier).squares[0] == 0


def test_cubes_and_skewness_are_those_of_the_rewards_however_they_are_added_up():
    rng = np.random.default_rng(0)
    arms, rewards = rng.integers(3, size=300), 1e6 + rng.exponential(size=300)
    rewards += 2 * arms
    parts = np.array_split(np.arange(300), [1, 7, 200])
    moments = reduce(add, (Moments.of(4, arms[p], rewards[p], np.ones(len(p))) for p in parts))
    each = [rewards[arms == arm] for arm in range(3)]
    assert moments.cubes == pytest.approx([((r - r.mean()) ** 3).sum() for r in each] + [0])
    assert moments.skewness == pytest.approx([*map(skew, each), 0])
    assert moments.overall().skewness[0] == pytest.approx(skew(rewards))
    assert moments.padded(6).take(np.array([5, 1])).cubes.tolist() == [0, moments.cubes[1]]


def test_a_row_of_many_rounds_counts_as_rewards_on_both_sides_of_its_mean():
    rows = Rounds.of([{0: 2.0}, {0: 9.0}])
    summed = replace(rows, times=np.array([4.0, 1]), squares=np.array([10.0, 0]))
    assert figures(summed.moments(1)) == pytest.approx(figures(of([0.0, 1, 3, 4, 9])))
