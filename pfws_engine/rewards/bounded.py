"""Rewards of any distribution within a known range, such as ratings or capped latencies."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from pfws_engine.bets.priors import GammaPriors
from pfws_engine.bets.ranged import RangeBets
from pfws_engine.core import limits
from pfws_engine.core.arrays import Floats, ratio
from pfws_engine.core.errors import InvalidInput
from pfws_engine.core.fields import Arm, Number
from pfws_engine.core.moments import Moments
from pfws_engine.rewards.base import BaseRewardSpec, Fit, RewardModel, counts_or_one, refuse_sigmas

PRIOR_REWARDS = 16  # imagined at the range's ends, so that a few equal ones still look noisy
# The best tilt is gap·range/(2·variance), which is larger than for clicks, and harder to guess.
USUAL_BET = (0.2, 1.5)
PRIORS = GammaPriors(*USUAL_BET)


class Bounded(RewardModel):
    """Assumes only the range, and measures each arm's variance."""

    usual_bet = USUAL_BET

    def __init__(self, spec: "BoundedSpec") -> None:
        super().__init__(spec)
        self.low, self.high = spec.low, spec.high

    def variances(self, moments: Moments) -> Floats:
        widest = (self.high - self.low) ** 2 / 4
        return (moments.squares + PRIOR_REWARDS * widest) / (moments.count + PRIOR_REWARDS)

    def fit(self, moments: Moments, sigma_threshold: float) -> Fit:
        count, unseen = counts_or_one(moments)
        mean, squares = moments.mean, moments.squares
        return Fit(
            self,
            count,
            mean,
            self.variances(moments),
            unseen,
            lambda signs, shrink: RangeBets(
                count, mean, squares / count, signs, self.low, self.high, PRIORS, shrink
            ),
        )

    def simulated_variance(self, mean: Floats, sigma: Floats) -> Floats:
        """σ², but at most (mean - low)(high - mean), the largest that the range allows."""
        return np.asarray(np.fmin(sigma**2, (mean - self.low) * (self.high - mean)))

    def simulate(
        self, count: Floats, mean: Floats, variance: Floats, rng: np.random.Generator
    ) -> Moments:
        """Each reward is the mean or a bound: the heaviest tails that the variance allows."""
        below, above = mean - self.low, self.high - mean
        extreme = rng.binomial(count.astype(int), np.minimum(ratio(variance, below * above), 1))
        highs = rng.binomial(extreme, below / (self.high - self.low))
        lows = extreme - highs
        shift = ratio(highs * above - lows * below, count)
        squares = highs * above**2 + lows * below**2 - count * shift**2
        return Moments(count, mean + shift, np.maximum(squares, 0))


class BoundedSpec(BaseRewardSpec):
    """Rewards between `low` and `high`."""

    model: Literal["bounded"]
    low: Number
    high: Number

    def build(self, arms: Sequence[Arm]) -> RewardModel:
        refuse_sigmas(arms, self.model)
        if self.high - self.low < limits.MIN_SCALE:
            raise InvalidInput(f"high ({self.high:g}) must be above low ({self.low:g})")
        return Bounded(self)
