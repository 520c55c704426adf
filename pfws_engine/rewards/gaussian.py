"""Gaussian rewards, with each arm's sigma declared or estimated.

With σ declared, the bet is the likelihood ratio of a mean that is shifted by some multiple of σ.
That multiple has a normal prior with mean κ/√ρ and variance 1/ρ, where κ = 1.5. The ten scales
ρ = 4, 16, ..., 4¹⁰ have equal weights. For an arm with the count N, the mean u and the sign s, the
dual function is

    g = sηu + κ√ρ·ση/N - σ²η²(N + ρ)/(2N²) - κ²/2 - ½ln(1 + N/ρ)
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from pfws_engine.bets.base import NormalBets
from pfws_engine.bets.self_normalised import Region, SelfNormalisedBets
from pfws_engine.core.arrays import Floats
from pfws_engine.core.errors import InvalidInput, quoted
from pfws_engine.core.fields import Arm, Scale
from pfws_engine.core.moments import Moments
from pfws_engine.rewards.base import BaseRewardSpec, Fit, RewardModel, counts_or_one

# The mean of 355·skewness² rewards is about normal (Kohavi, Deng, Longbotham and Xu, 2014). The
# fewest are there to meet a rare extreme, without which the skewness looks like nothing.
REWARDS_PER_SKEWNESS = 355
FEWEST_REWARDS, MOST_REWARDS = 500, 20_000
LEAST_VARIANCE = 1e-60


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

    usual_bet = (0.05, 1.0)  # a gap of a tenth of σ

    def __init__(self, spec: BaseRewardSpec, sigma: Floats) -> None:
        super().__init__(spec)
        self.sigma, self.declared_variance = sigma, sigma**2

    def variances(self, moments: Moments) -> Floats:
        return self.sigma**2

    def rewards_needed(self, moments: Moments) -> Floats:
        """One reward could be made up. A second shows whether the spread is as declared."""
        return np.full(len(moments.count), 2.0)

    def fit(self, moments: Moments, sigma_threshold: float) -> Fit:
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

    def simulated_variance(self, mean: Floats, sigma: Floats) -> Floats:
        return np.where(np.isnan(sigma), self.sigma, sigma) ** 2


class UnknownSigma(_Gaussian):
    """Bets against the rewards' own squared errors, so that σ only sets the prior's scale.

    A share of δ goes to a region for each arm's mean and σ, which bounds those errors. An arm is
    untestable while its region leaves σ unbounded, or while its rewards are all equal.
    """

    # A gap of 0.03σ. One of a quarter of σ is settled by the fewest rewards, whatever the bet.
    usual_bet = (0.015, 0.7)
    estimates_sigma = True

    def __init__(self, spec: "GaussianSpec") -> None:
        super().__init__(spec)
        self._min_rewards = spec.min_rewards

    def variances(self, moments: Moments) -> Floats:
        """Each arm has one more reward of the common spread, so that equal ones look noisy."""
        shared = float(moments.squares.sum() / max(moments.count.sum(), 1))
        return np.maximum((moments.squares + shared) / np.maximum(moments.count, 1), LEAST_VARIANCE)

    def rewards_needed(self, moments: Moments) -> Floats:
        if self._min_rewards is not None:
            return np.full(len(moments.count), float(self._min_rewards))
        needed = (REWARDS_PER_SKEWNESS * moments.skewness**2).clip(FEWEST_REWARDS, MOST_REWARDS)
        # Rewards that have never varied may be the zeros of the most skewed kind.
        return np.where(moments.squares > 0, needed, MOST_REWARDS)

    def fit(self, moments: Moments, sigma_threshold: float) -> Fit:
        count, _ = counts_or_one(moments)
        region, mean = Region.of(count, moments.squares, sigma_threshold), moments.mean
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
    min_rewards: int | None = Field(
        default=None,
        ge=0,
        le=10**12,
        description="With no `sigma`: the rewards that each arm needs before a stop. By default,"
        " 500 to 20,000, as their skewness calls for.",
    )

    def build(self, arms: Sequence[Arm]) -> RewardModel:
        if self.clip:
            raise InvalidInput("gaussian rewards have no range to clip to; use bounded")
        sigmas = [arm.sigma or self.sigma for arm in arms]
        missing = [arm.name for arm, sigma in zip(arms, sigmas, strict=True) if sigma is None]
        if not missing:
            if self.min_rewards is not None:
                raise InvalidInput("min_rewards is for rewards with no sigma; remove one of them")
            return KnownSigma(self, np.array(sigmas, dtype=float))
        if len(missing) < len(arms):
            raise InvalidInput(
                f"some arms have a sigma, but not {quoted(missing)}; give one to all, or to none"
            )
        return UnknownSigma(self)
