import math

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import gammaln

from pfws_engine import assess
from pfws_engine.evidence.bets import KAPPA, RHO, BernsteinBets, NormalBets, PoissonBets
from pfws_engine.evidence.mixture import Mixture
from pfws_engine.structures.challengers import Challengers
from tests.engine import cases
from tests.engine.data import state_with
from tests.engine.reference import gaussian_evidence

PAIR = Challengers.pairs(np.arange(2))
SIGNS = np.array([1.0, -1.0])


def log_evidence(bets):
    return Mixture([bets]).evaluate(PAIR, 0.0).log_evidence[0]


def test_vector_for_known_sigma():
    count, mean, sigma = np.array([[1000, 2000], [0.25, 0], [1, 2]])
    bets = NormalBets.mixed(count, mean, SIGNS, sigma, sigma)
    assert log_evidence(bets) == pytest.approx(7.1300, abs=1e-4)


def test_vector_for_clicks():
    count, clicks = np.array([[10_000.0, 20_000], [260, 380]])
    bets = PoissonBets(count, clicks / count, SIGNS)
    assert log_evidence(bets) == pytest.approx(4.1688, abs=1e-4)


def test_vector_for_bounded_rewards():
    count, mean, squares = np.array([[1000, 2000], [0.54, 0.5], [40, 90]])
    bets = BernsteinBets(count, mean, squares, SIGNS, 0, 1)
    assert log_evidence(bets) == pytest.approx(4.0991, abs=1e-4)


def test_vector_for_unknown_sigma():
    problem = cases.top(1, 20).problem(reward={"model": "gaussian"}, delta=0.1)
    state = state_with(problem, [1000] + [2000] * 19, [0.25] + [0] * 19, [1] + [4] * 19)
    evidence = problem.rule.hypotheses(state).mixture.evaluate(PAIR, 0.0).log_evidence[0]
    assert evidence == pytest.approx(4.8135, abs=1e-4)


def test_clicks_average_two_poisson_families_and_a_gaussian_one_with_sigma_a_half():
    count, mean = np.full(2, 1000.0), np.array([0.55, 0.45])
    logs = [log_evidence(PoissonBets(count, mean, SIGNS, mirrored)) for mirrored in (False, True)]
    expected = math.log(np.exp([*logs, gaussian_evidence(0.1, 2, 1000, sigma=0.5)]).mean())
    problem = cases.top(1, 2).problem(reward={"model": "bernoulli"})
    assert assess(problem, state_with(problem, count, mean)).statistic == pytest.approx(expected)


def normal_martingale(count, mean, sign, rho, truth):
    lead = sign * count * (mean - truth) / 0.5 + KAPPA * math.sqrt(rho)
    return lead**2 / (2 * (count + rho)) - KAPPA**2 / 2 - np.log1p(count / rho) / 2


def poisson_martingale(count, mean, sign, rho, truth):
    hits, rate = count * mean, rho * math.exp(-sign * KAPPA / math.sqrt(rho))
    prior = rho * math.log(rate) - gammaln(rho)
    return count * truth + prior + gammaln(hits + rho) - (hits + rho) * np.log(rate + count * truth)


def mirrored_martingale(count, mean, sign, rho, truth):
    return poisson_martingale(count, 1 - mean, -sign, rho, 1 - truth)


def bernstein_martingale(count, mean, sign, rho, truth):
    """Integrates over the bet θ, with 1 - θ ~ Gamma(ρ, ρ) and no bet where θ would be negative."""
    squares = count * mean * (1 - mean) / 2
    errors = squares + 0.65 + math.log1p(4 * squares) / 4
    step = min(12 / math.sqrt(rho), 1) / 2000
    theta = (np.arange(2000) + 0.5) * step
    density = rho * math.log(rho) - gammaln(rho) + (rho - 1) * np.log1p(-theta) - rho * (1 - theta)
    gain = theta * sign * count * (mean - truth) + errors * (np.log1p(-theta) + theta)
    idle = 1 - np.exp(density).sum() * step
    return np.logaddexp(np.logaddexp.reduce(density + gain) + math.log(step), math.log(idle))


HALF = np.full(2, 0.5)
FAMILIES = {
    normal_martingale: lambda n, mean: NormalBets.mixed(n, mean, SIGNS, HALF, HALF),
    poisson_martingale: lambda n, mean: PoissonBets(n, mean, SIGNS),
    mirrored_martingale: lambda n, mean: PoissonBets(n, mean, SIGNS, mirrored=True),
    bernstein_martingale: lambda n, mean: BernsteinBets(
        n, mean, n * mean * (1 - mean) / 2, SIGNS, 0, 1
    ),
}


def primal(martingale, count, mean, rho, slack):
    """The least evidence over all true means at which the challenger wins by `slack`."""

    def total(truth):
        leader = martingale(count[0], mean[0], 1, rho, truth)
        return leader + martingale(count[1], mean[1], -1, rho, truth + slack)

    return minimize_scalar(total, bounds=(0, 1 - slack), method="bounded").fun


@pytest.mark.parametrize("martingale", FAMILIES)
@pytest.mark.parametrize("seed", range(6))
def test_dual_never_exceeds_the_primal(martingale, seed):
    rng = np.random.default_rng(seed)
    count, mean = np.round(10 ** rng.uniform(0.5, 4, 2)), np.sort(rng.random(2))[::-1]
    slack = 0.05 * (seed % 2)
    _, duals = FAMILIES[martingale](count, mean).maximise(PAIR, slack)
    for rho, dual in zip(RHO.ravel(), duals.ravel(), strict=True):
        assert dual <= primal(martingale, count, mean, rho, slack) + 1e-6


def test_the_running_means_errors_are_bounded_in_every_order():
    rng = np.random.default_rng(0)
    for _ in range(300):
        rewards = rng.beta(0.1, rng.uniform(0.1, 2), rng.integers(1, 60))
        squares = len(rewards) * rewards.var()
        for order in (rewards, np.sort(rewards), np.sort(rewards)[::-1]):
            guesses = np.append(0.5, np.cumsum(order) / np.arange(1, len(order) + 1))[:-1]
            assert ((order - guesses) ** 2).sum() <= squares + 0.65 + math.log1p(4 * squares) / 4
