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
from pfws_engine.evidence.self_normalised import Region, SelfNormalisedBets
from pfws_engine.rewards.base import BaseRewardSpec, Fit, RewardModel, counts_or_one

VARIANCE_DELTA_SHARE = 0.1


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
            lambda signs, shrink: NormalBets.mixed(count, mean, signs, sigma, shrink),
        )

    def assumed_variance(self, mean: Floats) -> Floats:
        return self.sigma**2

    def simulated_variance(self, mean: Floats, sigma: Floats) -> Floats:
        return np.where(np.isnan(sigma), self.sigma, sigma) ** 2


class UnknownSigma(_Gaussian):
    """Bets against the rewards' own squared errors, so that σ only sets the prior's scale.

    A share of δ goes to a region for each arm's mean and σ, which bounds those errors. An arm is
    untestable while its region leaves σ unbounded, or while its rewards are all equal.
    """

    delta_share = 1 - VARIANCE_DELTA_SHARE

    def __init__(self, spec: BaseRewardSpec, size: int, delta: float) -> None:
        super().__init__(spec)
        self._log_odds = math.log(size / (VARIANCE_DELTA_SHARE * delta))

    def fit(self, moments: Moments) -> Fit:
        count, _ = counts_or_one(moments)
        region, mean = Region.of(count, moments.squares, self._log_odds), moments.mean
        return Fit(
            self,
            count,
            mean,
            region.errors.max(axis=0) / count,
            region.unbounded,
            lambda signs, shrink: SelfNormalisedBets(count, mean, signs, region, shrink),
        )

    def simulated_variance(self, mean: Floats, sigma: Floats) -> Floats:
        if np.isnan(sigma).any():
            raise InvalidInput("this reward's sigma is estimated, so give a guess of it in sigmas")
        return sigma**2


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
