from functools import reduce
from operator import add

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pfws_engine.core.moments import Moments

REWARDS = st.lists(st.floats(-100, 100), max_size=20)


def of(rewards):
    count = len(rewards)
    return Moments.of(1, np.zeros(count, dtype=np.intp), np.array(rewards), np.ones(count))


def figures(moments):
    return np.concatenate([moments.count, moments.mean, moments.squares])


@settings(derandomize=True, deadline=None)
@given(REWARDS, REWARDS)
def test_merging_in_either_order_equals_one_pass(first, second):
    whole = pytest.approx(figures(of(first + second)), abs=1e-8)
    assert figures(of(first) + of(second)) == whole
    assert figures(of(second) + of(first)) == whole


def test_since_undoes_a_merge():
    earlier, later = of([1.0, 2, 6]), of([4.0, 9])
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
