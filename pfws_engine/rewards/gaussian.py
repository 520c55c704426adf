"""Gaussian rewards, with each arm's sigma declared or estimated."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from pfws_engine.arrays import Floats
from pfws_engine.definition.fields import Arm, Scale
from pfws_engine.errors import InvalidInput, quoted
from pfws_engine.estimation.moments import Moments
from pfws_engine.evidence.bets import NormalBets
from pfws_engine.rewards.base import BaseRewardSpec, Fit, RewardModel, counts_or_one

VARIANCE_DELTA_SHARE = 0.1
LEAST_SQUARES = 1e-60  # below this, rewards count as constant


class _Gaussian(RewardModel):
    def simulate(
        self, count: Floats, mean: Floats, variance: Floats, rng: np.random.Generator
    ) -> Moments:
        """The sample mean is normal, and the squares are σ² times χ²(N - 1)."""
        error = np.sqrt(variance / np.maximum(count, 1)) * rng.standard_normal(len(count))
        squares = 2 * variance * rng.standard_gamma(np.maximum(count - 1, 0) / 2)
        return Moments(count, mean + error, squares)


class KnownSigma(_Gaussian):
    """Each arm's standard deviation is declared. `sigma` has shape (K,)."""

    def __init__(self, spec: BaseRewardSpec, sigma: Floats) -> None:
        super().__init__(spec)
        self.sigma = sigma

    def fit(self, moments: Moments) -> Fit:
        count, unseen = counts_or_one(moments)
        mean, sigma = moments.mean, self.sigma
        return Fit(
            self,
            count,
            mean,
            sigma**2,
            unseen,
            lambda signs: [NormalBets.mixed(count, mean, signs, sigma, sigma)],
        )

    def assumed_variance(self, mean: Floats) -> Floats:
        return self.sigma**2

    def simulated_variance(self, mean: Floats, sigma: Floats) -> Floats:
        return np.where(np.isnan(sigma), self.sigma, sigma) ** 2


class UnknownSigma(_Gaussian):
    """Spends a share δ' of δ on an interval for each σ, and tests with its less helpful end.

    An arm's centred squares V are σ² times a sum of chi-square steps. So with probability 1 - δ',
    for all K arms and at every count N, t = (V/σ² + 2)/(N + 1) satisfies

        t - 1 - ln t ≤ 2·(ln(K/δ') + ln((N + 1)/2)/2 + 1/12)/(N + 1)

    An arm is untestable while that leaves σ unbounded, or while its rewards are all equal.
    """

    delta_share = 1 - VARIANCE_DELTA_SHARE

    def __init__(self, spec: BaseRewardSpec, size: int, delta: float) -> None:
        super().__init__(spec)
        self._log_odds = math.log(size / (VARIANCE_DELTA_SHARE * delta))

    def fit(self, moments: Moments) -> Fit:
        count, _ = counts_or_one(moments)
        excess = 2 * (self._log_odds + np.log((count + 1) / 2) / 2 + 1 / 12) / (count + 1)
        # The least and the greatest that V/σ² can be.
        fewest, most = (count + 1) * _ratio_bounds(excess) - 2
        untestable = (fewest <= 0) | (moments.squares < LEAST_SQUARES)
        squares = np.where(untestable, 1.0, moments.squares)
        low, high = np.sqrt(squares / most), np.sqrt(squares / np.where(untestable, 1.0, fewest))
        mean = moments.mean
        return Fit(
            self,
            count,
            mean,
            high**2,
            untestable,
            lambda signs: [NormalBets.mixed(count, mean, signs, low, high)],
        )

    def simulated_variance(self, mean: Floats, sigma: Floats) -> Floats:
        if np.isnan(sigma).any():
            raise InvalidInput("this reward's sigma is estimated, so give a guess of it in sigmas")
        return sigma**2


def _ratio_bounds(excess: Floats) -> Floats:
    """Shape (2, K). The roots of t - 1 - ln t = excess, approached safely from outside."""
    spread = np.sqrt(2 * excess)
    log_t = np.array([-spread - excess, np.log1p(spread + excess)])
    for _ in range(4):
        growth = np.expm1(log_t)
        log_t -= (growth - log_t - excess) / growth
    return np.asarray(np.exp(log_t))


class GaussianSpec(BaseRewardSpec):
    """Normally distributed rewards."""

    model: Literal["gaussian"]
    sigma: Scale | None = Field(
        default=None, description="Standard deviation of one reward. Estimated if absent."
    )

    def build(self, arms: Sequence[Arm], delta: float) -> RewardModel:
        if self.clip:
            raise InvalidInput("gaussian rewards have no range to clip to; use bounded")
        sigmas = [arm.sigma or self.sigma for arm in arms]
        missing = [arm.name for arm, sigma in zip(arms, sigmas, strict=True) if sigma is None]
        if not missing:
            return KnownSigma(self, np.array(sigmas, dtype=float))
        if len(missing) < len(arms):
            raise InvalidInput(
                f"some arms have a sigma, but not {quoted(missing)}; give one to all, or to none"
            )
        return UnknownSigma(self, len(arms), delta)
