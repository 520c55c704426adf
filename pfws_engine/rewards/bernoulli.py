"""Rewards that are 0 or 1, such as clicks."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.special import logit

from pfws_engine.bets.priors import GammaPriors
from pfws_engine.bets.ranged import RangeBets
from pfws_engine.core.arrays import Floats, ratio
from pfws_engine.core.errors import InvalidInput
from pfws_engine.core.fields import Arm
from pfws_engine.core.moments import Moments
from pfws_engine.rewards.base import BaseRewardSpec, Fit, RewardModel, counts_or_one, refuse_sigmas

PRIOR_HITS = 2  # and as many misses, so that an arm with no click yet still looks noisy
# Two rates meet halfway, so the best tilt is half their log odds ratio. This is for a lift of 10%.
PRIORS = GammaPriors(usual=0.05, spread=0.8)
USUAL_BET = (0.055, 0.6)  # single bets, where each of those priors spreads its own
GUESSED_SPREAD = 0.5  # a guess that is off by a factor of two then costs next to nothing


class Bernoulli(RewardModel):
    """The bets are likelihood ratios, and so are tight at every rate."""

    low, high = 0.0, 1.0

    def __init__(self, spec: BaseRewardSpec, tilt: float | None) -> None:
        """`tilt` is the best bet on the gap that the user expects, if they have said."""
        super().__init__(spec)
        self.usual_bet = USUAL_BET if tilt is None else (tilt, GUESSED_SPREAD)
        self._priors = PRIORS if tilt is None else GammaPriors(tilt, GUESSED_SPREAD)

    def admit(self, reward: float) -> float:
        reward = super().admit(reward)
        if reward not in (0, 1):
            raise InvalidInput(
                f"{reward:g} is neither 0 nor 1; for fractions use the bounded model"
            )
        return reward

    def variances(self, moments: Moments) -> Floats:
        hits: Floats = moments.count * moments.mean.clip(0, 1)  # a saved state could hold any mean
        rate = (hits + PRIOR_HITS) / (moments.count + 2 * PRIOR_HITS)
        return rate * (1 - rate)

    def fit(self, moments: Moments, sigma_threshold: float) -> Fit:
        (count, unseen), mean = counts_or_one(moments), moments.mean

        def bets(signs: Floats, shrink: Floats | float) -> RangeBets:
            return RangeBets(count, mean, mean * (1 - mean), signs, 0, 1, self._priors, shrink)

        return Fit(self, count, mean, self.variances(moments), unseen, bets)

    def simulated_variance(self, mean: Floats, sigma: Floats) -> Floats:
        return mean * (1 - mean)

    def simulate(
        self, count: Floats, mean: Floats, variance: Floats, rng: np.random.Generator
    ) -> Moments:
        rate = ratio(rng.binomial(count.astype(int), mean).astype(float), count)
        return Moments(count, rate, count * rate * (1 - rate))


class BernoulliSpec(BaseRewardSpec):
    """Rewards of 0 or 1."""

    model: Literal["bernoulli"]
    expected_rates: list[Annotated[float, Field(gt=0, lt=1)]] | None = Field(
        default=None,
        min_length=2,
        max_length=2,
        fail_fast=True,
        description="A guess of the two closest rates to tell apart. A good one saves rounds, and a"
        " bad one cannot raise the error rate.",
    )

    def build(self, arms: Sequence[Arm]) -> RewardModel:
        refuse_sigmas(arms, self.model)
        return Bernoulli(self, self._expected_tilt())

    def _expected_tilt(self) -> float | None:
        if self.expected_rates is None:
            return None
        tilt = float(np.ptp(logit(self.expected_rates))) / 2
        if tilt == 0:
            raise InvalidInput(
                "expected_rates are equal; give two that are worth telling apart, as [0.04, 0.05]"
            )
        return tilt
