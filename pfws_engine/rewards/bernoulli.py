"""Rewards that are 0 or 1, such as clicks."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.special import logit

from pfws_engine.arrays import Floats
from pfws_engine.definition.fields import Arm
from pfws_engine.errors import InvalidInput
from pfws_engine.estimation.moments import Moments, ratio
from pfws_engine.evidence.priors import GammaPriors
from pfws_engine.evidence.ranged import RangeBets
from pfws_engine.rewards.base import BaseRewardSpec, Fit, RewardModel, counts_or_one, refuse_sigmas

PRIOR_HITS = 2  # and as many misses, so that an arm with no click yet still looks noisy
# Two rates meet halfway, so the best tilt is half their log odds ratio. This is for a lift of 10%.
PRIORS = GammaPriors(usual=0.05, spread=0.8)
GUESSED_SPREAD = 0.5  # a guess that is off by a factor of two then costs next to nothing


class Bernoulli(RewardModel):
    """The bets are likelihood ratios, and so are tight at every rate."""

    low, high = 0.0, 1.0

    def __init__(self, spec: BaseRewardSpec, priors: GammaPriors) -> None:
        super().__init__(spec)
        self._priors = priors

    def admit(self, reward: float) -> float:
        reward = super().admit(reward)
        if reward not in (0, 1):
            raise InvalidInput(
                f"{reward:g} is neither 0 nor 1; for fractions use the bounded model"
            )
        return reward

    def fit(self, moments: Moments) -> Fit:
        count, unseen = counts_or_one(moments)
        mean = moments.mean
        rate = (count * mean + PRIOR_HITS) / (count + 2 * PRIOR_HITS)

        def bets(signs: Floats, shrink: Floats | float) -> RangeBets:
            variance = self.assumed_variance(mean)
            return RangeBets(count, mean, variance, signs, 0, 1, self._priors, shrink)

        return Fit(self, count, mean, rate * (1 - rate), unseen, bets)

    def assumed_variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean)

    def simulated_variance(self, mean: Floats, sigma: Floats) -> Floats:
        return self.assumed_variance(mean)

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

    def build(self, arms: Sequence[Arm], delta: float) -> RewardModel:
        refuse_sigmas(arms, self.model)
        return Bernoulli(self, self._priors())

    def _priors(self) -> GammaPriors:
        if self.expected_rates is None:
            return PRIORS
        tilt = float(np.ptp(logit(self.expected_rates))) / 2
        if tilt == 0:
            raise InvalidInput(
                "expected_rates are equal; give two that are worth telling apart, as [0.04, 0.05]"
            )
        return GammaPriors(usual=tilt, spread=GUESSED_SPREAD)
