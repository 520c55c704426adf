"""The empirical Bernstein bound, against the wealth that it bounds and against exact games."""

import math
from itertools import product

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import logsumexp

from pfws_engine.bets.bernstein import (
    BETS,
    BernsteinTest,
    Spread,
    ZTest,
    aimed_weights,
    weights_near,
)

WEIGHTS = aimed_weights(0.2, 1.5, None)
TEST = BernsteinTest(WEIGHTS)
BOLD = weights_near(0.6, 0.2)  # in a few rounds, only large bets can gain


def spread_of(*figures):
    return Spread(*(np.atleast_1d(np.asarray(one, dtype=float)) for one in figures))


def random_spreads(rng, count=500):
    squares, drop = 10 ** rng.uniform(-2, 9, count), 10 ** rng.uniform(-1, 2, count)
    return Spread(squares, rng.random(count) * drop * squares, drop, 3.0)


def log_evidence(excess, squares, cubes, drop, scale):
    """The average over the bets, written out without the engine's code."""
    terms = []
    for bet, weight in zip(2 ** np.arange(2, -22.5, -0.5) / scale, WEIGHTS, strict=True):
        if (risk := bet * drop) < 1:
            tail = 1 / 3 + risk / 4 + risk**2 / (5 * (1 - risk))
            cost = bet**2 * squares / 2 + bet**3 * cubes * tail
            terms.append(math.log(weight) + bet * excess - cost)
    return logsumexp(terms)


@pytest.mark.parametrize(
    "figures", [(0, 0, 2, 2), (40, 900, 30, 3), (5e4, 1e5, 10, 4), (1e12, 0, 0.5, 2)], ids=str
)
def test_the_deviation_is_where_the_average_of_the_bets_reaches_the_threshold(figures):
    root = brentq(lambda excess: log_evidence(excess, *figures) - 7, 0, 1e9)
    spread, threshold = spread_of(*figures), np.array([7.0])
    assert TEST.log_evidence(spread, np.array([root]))[0] == pytest.approx(7)
    assert root * (1 - 1e-9) <= TEST.deviation(spread, threshold)[0] <= root * 1.001
    assert root <= TEST.quick_deviation(spread, threshold)[0] <= root * 1.5


@pytest.mark.parametrize("term", [-1, -0.999, -0.5, -1e-3, 0, 1e-3, 0.7, 40])
def test_each_bets_bound_is_below_its_wealth_for_any_one_term(term):
    for place in (BETS < 1).nonzero()[0]:
        alone = BernsteinTest(np.where(np.arange(len(BETS)) == place, 1, 1e-300))
        spread = spread_of(term**2, max(-term, 0) ** 3, 1, 1)
        bound = alone.log_evidence(spread, np.array([1.0 * term]))[0]
        assert bound <= math.log1p(BETS[place] * term) + 1e-15


def best_expected_evidence(test, rounds):
    """The most that an adversary can expect, by backward induction. It should be at most 1.

    Before each term it either stops, or picks the chances of -1, 0.4 and 2. The excess is the sum
    less those chances' own mean, so it may also pick a mean far from zero.
    """
    values = np.array([-1, 0.4, 2])
    choices = np.array([[2, 0, 1], [2, 5, 0], [4, 5, 1], [9, 0, 1]]) / [[3], [7], [10], [10]]
    means = choices @ values  # zero, but for the last
    worth = None
    for made in range(rounds, -1, -1):
        # By how many of the terms were -1, how many were 2, and how many had the last chances.
        low, high, biased = np.indices([made + 1] * 3)
        counts = np.stack([low, np.maximum(made - low - high, 0), high], axis=-1).reshape(-1, 3)
        ones = np.ones(len(counts))
        spread = Spread(counts @ values**2, counts @ np.maximum(-values, 0) ** 3, ones, 1.0)
        excess = counts @ values - biased.ravel() * means[-1]
        options = [np.exp(test.log_evidence(spread, excess)).reshape(low.shape)]
        for chances, mean in zip(choices, means, strict=True) if made < rounds else ():
            later = worth[..., 1:] if mean == means[-1] else worth[..., :-1]
            outcomes = later[1:, :-1], later[:-1, :-1], later[:-1, 1:]
            options.append(np.tensordot(chances, outcomes, axes=1))
        worth = np.max(options, axis=0)
    return float(worth[0, 0, 0])


@pytest.mark.parametrize("weights", [WEIGHTS, BOLD], ids=["usual", "bold"])
def test_no_adversary_can_expect_more_evidence_than_one(weights):
    assert 0.6 < best_expected_evidence(BernsteinTest(weights), rounds=14) <= 1


def test_one_can_if_the_negative_terms_cubes_are_dropped():
    class WithoutCubes(BernsteinTest):
        def log_evidence(self, spread, excess):
            return super().log_evidence(spread_of(spread.squares, 0, spread.drop, 1), excess)

    assert best_expected_evidence(WithoutCubes(BOLD), rounds=14) > 1


def test_the_bound_is_crossed_in_at_most_delta_of_skewed_walks():
    """Each term is 0.1, or else the full drop of -1, which is the bound's hardest case."""
    terms = np.where(np.random.default_rng(0).random((2_000, 300)) < 1 / 11, -1, 0.1)
    squares, cubes = (part.cumsum(axis=1)[:, ::10] for part in (terms**2, 1.0 * (terms < 0)))
    ones = np.ones(squares.size)
    bounds = TEST.deviation(Spread(squares.ravel(), cubes.ravel(), ones, 1.0), ones * math.log(5))
    assert 0 < (terms.cumsum(axis=1)[:, ::10] > bounds.reshape(squares.shape)).any(1).mean() <= 0.2


@pytest.mark.parametrize("test", [TEST, ZTest()], ids=["bernstein", "z"])
def test_a_deviation_suffices_and_the_quick_variants_are_never_tighter(test):
    rng = np.random.default_rng(0)
    spread, thresholds = random_spreads(rng), rng.uniform(0.01, 40, 500)
    exact, quick = test.deviation(spread, thresholds), test.quick_deviation(spread, thresholds)
    assert (test.log_evidence(spread, exact) >= thresholds - 1e-9).all()
    assert (quick >= exact * (1 - 1e-12)).all()
    for factor in (-1, 0, 0.3, 1, 30):
        found = test.quick_log_evidence(spread, factor * exact)
        assert (found <= test.log_evidence(spread, factor * exact) + 1e-9).all()


@pytest.mark.parametrize("test", [TEST, ZTest()], ids=["bernstein", "z"])
def test_a_tangent_touches_its_own_sum_and_is_below_every_milder_one(test):
    rng = np.random.default_rng(0)
    spread = random_spreads(rng)
    excess = test.deviation(spread, np.full(500, 6.0))
    constant, slope, curvature = test.tangent(spread, excess)
    touching = constant + slope * excess - curvature * spread.squares
    assert touching == pytest.approx(test.log_evidence(spread, excess))
    for more, stretch, milder in product([-2, 0, 0.5, 3], [0, 0.2, 1, 9], [0.3, 1]):
        squares, cubes = stretch * spread.squares, stretch * milder * spread.cubes
        other = Spread(squares, cubes, milder * spread.drop, spread.scale)
        bound = constant + slope * more * excess - curvature * squares
        assert (bound <= test.log_evidence(other, more * excess) + 1e-6).all()


def test_the_tangent_of_a_sum_that_has_not_varied_still_allows_for_others_cubes():
    constant, slope, curvature = TEST.tangent(spread_of(0, 0, 1, 1), np.array([12.0]))
    other, excess = spread_of(50, 50, 1, 1), np.array([40.0])
    assert constant + slope * excess - curvature * 50 <= TEST.log_evidence(other, excess)


@pytest.mark.parametrize("for_tolerance", [None, 1e-300, 0.01, 1e300])
@pytest.mark.parametrize("usual", [1e-17, 0.055, 360])
def test_the_weights_are_positive_and_sum_to_one(usual, for_tolerance):
    weights = aimed_weights(usual, 0.5, for_tolerance)
    assert (weights.min() > 0, weights.sum()) == (True, pytest.approx(1))


def test_a_tolerance_takes_half_of_the_weight_to_bets_near_its_own():
    aimed = aimed_weights(0.2, 1.5, 2.0**-12 / 1.5) - WEIGHTS / 2
    assert (aimed.sum(), BETS[aimed.argmax()]) == pytest.approx((0.5, 2.0**-12))
