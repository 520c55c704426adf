"""The bets for a known σ."""

import math

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from pfws_engine.bets.base import KAPPA, RHO, NormalBets, nearest
from pfws_engine.bets.mixture import Mixture
from pfws_engine.core.challengers import Challengers

PAIR = Challengers.pairs(np.arange(2))
SIGNS = np.array([1.0, -1.0])


def test_vector_for_known_sigma():
    count, mean, sigma = np.array([[1000, 2000], [0.25, 0], [1, 2]])
    mixture = Mixture(NormalBets.mixed(count, mean, SIGNS, sigma))
    assert mixture.evaluate(PAIR, 0.0).log_evidence[0] == pytest.approx(7.1300, abs=1e-4)


def martingale(count, mean, sign, rho, truth):
    lead = sign * count * (mean - truth) / 0.5 + KAPPA * math.sqrt(rho)
    return lead**2 / (2 * (count + rho)) - KAPPA**2 / 2 - np.log1p(count / rho) / 2


def primal(count, mean, rho, slack):
    """The least evidence over all true means at which the challenger wins by `slack`."""

    def total(truth):
        leader = martingale(count[0], mean[0], 1, rho, truth)
        return leader + martingale(count[1], mean[1], -1, rho, truth + slack)

    return minimize_scalar(total, bounds=(0, 1 - slack), method="bounded").fun


@pytest.mark.parametrize("seed", range(6))
def test_dual_never_exceeds_the_primal(seed):
    rng = np.random.default_rng(seed)
    count, mean = np.round(10 ** rng.uniform(0.5, 4, 2)), np.sort(rng.random(2))[::-1]
    slack = 0.05 * (seed % 2)
    *_, duals = NormalBets.mixed(count, mean, SIGNS, np.full(2, 0.5)).maximise(PAIR, slack)
    for rho, dual in zip(RHO.ravel(), duals.ravel(), strict=True):
        assert dual <= primal(count, mean, rho, slack) + 1e-6


def test_no_prior_is_counted_twice_at_the_ends_of_a_ladder():
    chosen = nearest(np.array([-40, 2.4, 2.6, 40]), 3, 8)
    assert chosen.T.tolist() == [[0, 1, 2], [1, 2, 3], [2, 3, 4], [5, 6, 7]]
