"""The counted rewards: plain, and for seasonal experiments also weighted."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pfws_engine.arrays import Floats, Ints
from pfws_engine.estimation.moments import Moments, ratio
from pfws_engine.rewards.base import RewardModel


@dataclass(frozen=True, slots=True, eq=False)
class Tally:
    """A seasonal reward's weight is 1 over the share of assignments that held its arm then.

    So every arm's mean gives the same weight to each period, however the traffic moved.
    `weighted` holds the moments under those weights, and under their squares.
    """

    plain: Moments
    weighted: tuple[Moments, Moments] | None = None

    @classmethod
    def empty(cls, size: int, seasonal: bool) -> Self:
        nothing = Moments.empty(size)
        return cls(nothing, (nothing, nothing) if seasonal else None)

    @classmethod
    def of(cls, size: int, arms: Ints, rewards: Floats, weights: Floats | None) -> Self:
        plain = Moments.of(size, arms, rewards, np.ones(len(arms)))
        if weights is None:
            return cls(plain)
        once, twice = (Moments.of(size, arms, rewards, w) for w in (weights, weights**2))
        return cls(plain, (once, twice))

    def __add__(self, other: "Tally") -> "Tally":
        if self.weighted is None or other.weighted is None:
            return Tally(self.plain + other.plain)
        once, twice = (a + b for a, b in zip(self.weighted, other.weighted, strict=True))
        return Tally(self.plain + other.plain, (once, twice))

    def estimate(self, model: RewardModel) -> Moments:
        """What the test sees. Weighted rewards become plain ones of the same precision."""
        if self.weighted is None:
            return self.plain
        once, twice = self.weighted
        count = ratio(once.count**2, twice.count)
        errors = twice.squares + twice.count * (twice.mean - once.mean) ** 2
        variance = ratio(errors, twice.count)
        assumed = model.assumed_variance(once.mean)
        if assumed is not None:
            # The cycle adds spread that the model does not know of.
            count = count / np.maximum(ratio(variance, assumed), 1)
        return Moments(count, once.mean, count * variance)
