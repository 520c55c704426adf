"""The bets on rewards in a range, against the wealth of the rewards themselves."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

from pfws_engine import assess, estimates
from pfws_engine.bets.mixture import Mixture
from pfws_engine.bets.priors import GammaPriors
from pfws_engine.bets.ranged import RangeBets
from pfws_engine.core.challengers import Challengers
from tests.engine import cases
from tests.engine.adversary import best_expected_evidence
from tests.engine.cases import REWARDS
from tests.engine.data import state_with
from tests.engine.reference import log_wealth, tilt_priors

LOW, HIGH = -3.0, 5.0
SAMPLES = {  # on [0, 1]
    "clicks": lambda rng, count: 1.0 * (rng.random(count) < 0.3),
    "no click": lambda rng, count: np.zeros(count),
    "constant": lambda rng, count: np.full(count, 0.4),
    "narrow": lambda rng, count: rng.uniform(0.6, 0.62, count),
    "orders": lambda rng, count: (rng.random(count) < 0.2) * rng.beta(1, 6, count),
}


@pytest.mark.parametrize("centre", [(0.05, 0.8), (0.2, 1.5)])
def test_the_priors_are_the_documented_ones_and_their_weights_sum_to_one(centre):
    priors = GammaPriors(*centre)
    found = np.array([priors.shapes, priors.means, np.exp(priors.log_weights)])
    assert pytest.approx(tilt_priors(*centre)) == found.T
    assert found[2].sum() == pytest.approx(1)


@pytest.mark.parametrize("kind", SAMPLES)
@pytest.mark.parametrize("count", [1, 12, 200])
@pytest.mark.parametrize(("sign", "shrink"), [(1.0, 1.0), (-1.0, 1.0), (1.0, 0.05)])
def test_the_dual_is_below_the_wealth_at_every_mean_and_multiplier(kind, count, sign, shrink):
    scaled = SAMPLES[kind](np.random.default_rng(count), count)
    rewards, priors = LOW + (HIGH - LOW) * scaled, GammaPriors(0.2, 1.5)
    figures = np.array([[count], [rewards.mean()], [rewards.var()], [sign]])
    etas = count * np.geomspace(1e-5, 1e3, 33)
    every = np.arange(len(priors.means))[:, None]
    duals = RangeBets(*figures, LOW, HIGH, priors, shrink).duals(every, etas + 0.0 * every)[..., 0]
    truths = np.linspace(0, 1, 41)
    signed, signed_truths = (each if sign > 0 else 1 - each for each in (scaled, truths))
    for dual, shape, mean in zip(duals, priors.shapes, shrink * priors.means, strict=True):
        wealth = log_wealth(*np.unique(signed, return_counts=True), signed_truths, shape, mean)
        primal = wealth + sign * etas[:, None] * (LOW + (HIGH - LOW) * truths)
        assert (dual <= primal.min(axis=1) + 1e-6).all()


def exact_evidence(counts, clicks):
    """ln E for two arms, with every prior integrated numerically."""

    def least(shape, mean):
        def total(rate):
            first = log_wealth([0, 1], [counts[0] - clicks[0], clicks[0]], rate, shape, mean)
            second = log_wealth([1, 0], [counts[1] - clicks[1], clicks[1]], 1 - rate, shape, mean)
            return float(first + second)

        return minimize_scalar(total, bounds=(0, 1), options={"xatol": 1e-7}).fun

    return logsumexp([np.log(weight) + least(*prior) for *prior, weight in tilt_priors(0.05, 0.8)])


@pytest.mark.parametrize(
    ("counts", "clicks"),
    [
        ([50_000, 50_000], [2200, 2000]),
        ([10_000, 20_000], [260, 380]),
        ([1000, 1000], [550, 450]),
        ([3000, 300], [2940, 280]),
    ],
)
def test_the_evidence_for_clicks_is_just_below_the_exact_mixture(counts, clicks):
    problem = cases.top(1, 2).pooled(reward=REWARDS["bernoulli"])
    state = state_with(problem, np.array(counts), np.divide(clicks, counts))
    assert 0 <= exact_evidence(counts, clicks) - assess(problem, state).statistic <= 0.5


@pytest.mark.parametrize(
    ("model", "values", "chance"),
    [("bernoulli", (0, 1), 0.1), ("bernoulli", (0, 1), 0.5), ("bounded", (-0.25, 0.9), 0.9)],
)
def test_no_sampler_and_no_stop_can_expect_more_evidence_than_one(model, values, chance):
    model = cases.top(1, 2).pooled(reward=REWARDS[model]).model
    assert 0.1 < best_expected_evidence(model, values, chance, block=8, blocks=6) <= 1


def guessing(rates):
    return cases.top(1, 2).pooled(reward={"model": "bernoulli", "expected_rates": rates})


@pytest.mark.parametrize("rates", [[0.3, 0.7], [0.5, 0.5001], [1e-300, 1 - 1e-16]])
def test_no_guess_of_the_rates_lets_a_tie_expect_more_evidence_than_one(rates):
    assert best_expected_evidence(guessing(rates).model, (0, 1), 0.5, block=8, blocks=6) <= 1


def test_a_good_guess_of_the_rates_adds_evidence_in_either_order():
    def evidence(rates):
        problem = guessing(rates)
        return assess(problem, state_with(problem, 3000, np.array([0.06, 0.04]))).statistic

    assert evidence([0.04, 0.06]) == evidence([0.06, 0.04]) > evidence(None) + 1
    assert evidence([0.04, 0.0401]) < evidence(None)


def test_rewards_near_one_end_are_not_charged_the_whole_range_toward_it():
    """Constant rewards y have the wealth (y/μ)ᴺ at best, and ((1 - y)/(1 - μ))ᴺ the other way."""
    problem = cases.top(1, 2).pooled(reward={"model": "bounded", "low": 0, "high": 1})
    arm = estimates(problem, state_with(problem, 1000, 0.02, 0))[0]
    least = 1 - (problem.question.delta / 4) ** (1 / 1000)
    assert 0.02 * least < arm.mean - arm.lower < 3 * 0.02 * least
    assert 0.98 * least < arm.upper - arm.mean < 3 * 0.98 * least


@pytest.mark.parametrize("width", [1e-12, 1, 2e15])
def test_extreme_figures_give_finite_evidence_and_none_for_a_tie(width):
    rng, size = np.random.default_rng(0), 4000
    pairs, signs = Challengers.pairs(np.arange(size)), np.tile([1.0, -1.0], size // 2)
    share = rng.choice([0, 1e-13, 1e-6, 0.5, 1 - 1e-9, 1], size // 2).repeat(2)
    variance = share * (1 - share) * rng.choice([0, 1e-20, 1e-6, 1], size) * width**2
    figures = 10 ** rng.uniform(0, 13, size), width * (share - 0.5), variance, signs
    mixture = Mixture(RangeBets(*figures, -width / 2, width / 2, GammaPriors(0.2, 1.5)))
    assert (mixture.evaluate(pairs, 0.0).log_evidence < 0).all()
    for slack in (-1e15, 5e-324, width / 3, 1e15):
        at = mixture.evaluate(pairs.take(np.arange(200)), slack)
        assert np.isfinite(at.log_evidence).all()
        some = mixture.evaluate(pairs.take(np.arange(10)), slack)
        assert np.isfinite(mixture.linear_bounds(some, slack)[1]).all()
