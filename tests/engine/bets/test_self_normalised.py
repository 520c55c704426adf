"""The bets for an unknown σ, and the region that bounds their squared errors."""

import math

import numpy as np
import pytest
from scipy.stats import norm

from pfws_engine.bets.self_normalised import Region, SelfNormalisedBets
from pfws_engine.core.challengers import Challengers
from pfws_engine.core.moments import Moments
from tests.engine import cases
from tests.engine.data import hypotheses_of, state_with
from tests.engine.reference import RHO, region_edge, self_normalised_dual, unknown_sigma_evidence

LOG_ODDS = math.log(1000)


@pytest.mark.parametrize("bet", [-3, 0.01, 0.5, 3])
def test_one_bet_expects_at_most_its_stake(bet):
    assert norm.expect(lambda error: math.exp(bet * error - (bet * error) ** 2 / 2)) <= 1


@pytest.mark.parametrize("count", [18, 40, 1000, 1e6])
def test_the_worst_corner_is_no_better_than_any_point_of_the_region(count):
    counts, zero = np.array([1.0 * count]), np.zeros(1)
    region = Region.of(counts, 4 * counts, LOG_ODDS)
    assert not region.unbounded[0]
    etas = np.tile(np.sqrt(count) * np.geomspace(1e-3, 100, 40), (len(RHO), 1))
    bets = SelfNormalisedBets(counts, zero, zero + 1, region)
    duals = bets.duals(np.arange(len(RHO))[:, None], etas)[..., 0]
    least = self_normalised_dual(etas, count, *region_edge(count, 4, LOG_ODDS))
    assert (duals <= least + 1e-9 * abs(least)).all()


def test_the_truth_seldom_leaves_the_region_but_often_a_sabotaged_one():
    model, rng, arms = cases.top(1, 2).problem().model, np.random.default_rng(0), 2000
    moments, left = Moments.empty(arms), np.zeros((2, arms), dtype=bool)
    for more in np.ceil(1.1 ** np.arange(70)):
        moments += model.simulate(np.full(arms, more), np.zeros(arms), np.ones(arms), rng)
        errors = moments.squares + moments.count * moments.mean**2
        for outside, log_odds in zip(left, (math.log(20), 0.5), strict=True):
            region = Region.of(moments.count, moments.squares, log_odds)
            is_out = (region.sigmas[0] < 1) | (region.sigmas[-1] > 1)
            outside |= ~region.unbounded & (is_out | (errors > region.errors.max(axis=0)))
    assert left[0].mean() <= 0.05 < left[1].mean()


@pytest.mark.parametrize(("count", "gap"), [(40, 1.2), (150, 0.5), (10_000, 0.06)])
def test_the_evidence_is_just_below_the_worst_case_in_the_region(count, gap):
    problem = cases.top(1, 20).pooled(reward={"model": "gaussian"}, delta=0.1)
    state = state_with(problem, count, [gap] + [0] * 19, 1)
    mixture = hypotheses_of(problem, state).mixture
    evidence = mixture.evaluate(Challengers.pairs(np.arange(2)), 0.0).log_evidence[0]
    assert 0 <= unknown_sigma_evidence(gap, 2, count, 1, math.log(20 / 0.009)) - evidence <= 0.5
