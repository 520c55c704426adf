"""Stopping boundaries: a statistic, and the threshold that it must reach."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

from pfws_engine.arrays import Floats
from pfws_engine.evidence.bets import NormalBets
from pfws_engine.evidence.blend import Blend
from pfws_engine.evidence.mixture import Mixture
from pfws_engine.rewards.base import Fit
from pfws_engine.structures.union import UnionBound


@dataclass(frozen=True, slots=True)
class Threshold:
    """A challenger that differs from the leader in n arms must reach base + n·per_arm.

    The closest may fall short of that by `relief`, as `UnionBound` says. `second` is the threshold
    of the rule's second test, if it has one.
    """

    base: float
    per_arm: float = 0.0
    relief: float = 0.0
    second: "Threshold | None" = None

    @classmethod
    def of(cls, union: UnionBound, delta: float) -> "Threshold":
        second = None if union.second is None else cls.of(union.second, delta)
        return cls(union.base - math.log(delta), union.per_arm, union.relief, second)


class Boundary(ABC):
    """What a definition's `threshold` field selects."""

    @abstractmethod
    def mixture(self, fit: Fit, signs: Floats) -> Mixture:
        """The statistic. `signs` has shape (K,), and is +1 where a high mean helps the leader."""

    @abstractmethod
    def threshold(self, rounds: int) -> Threshold:
        """What the statistic must reach after so many rounds."""


@dataclass(frozen=True, slots=True, eq=False)
class ProvenBoundary(Boundary):
    """The reward model's e-value E must reach m/δ, where the union bound gives m.

    By Ville's inequality, a true null hypothesis ever gets there with probability at most δ/m.
    With `shrink`, of shape (K,), half of the weight goes to bets that are shrunk by it.
    """

    union: UnionBound
    delta: float
    shrink: Floats | None = None

    def mixture(self, fit: Fit, signs: Floats) -> Mixture:
        if self.shrink is None:
            return fit.mixture(signs)
        return Mixture(Blend(fit.bets(signs, 1.0), fit.bets(signs, self.shrink)))

    def threshold(self, rounds: int) -> Threshold:
        return Threshold.of(self.union, self.delta)


@dataclass(frozen=True, slots=True)
class HeuristicBoundary(Boundary):
    """gap²/(2·variance) must reach ln((1 + ln t)/δ) after t rounds. Nothing bounds its errors."""

    delta: float

    def mixture(self, fit: Fit, signs: Floats) -> Mixture:
        return likelihood_ratio(fit, signs)

    def threshold(self, rounds: int) -> Threshold:
        return Threshold(math.log(1 + math.log(max(rounds, 1))) - math.log(self.delta))


def likelihood_ratio(fit: Fit, signs: Floats) -> Mixture:
    """The Gaussian log-likelihood ratio gap²/(2·variance): t·fₓ in the paper's equation 2.

    It has the form of a mixture so that the same code can test and search with it.
    """
    return Mixture(NormalBets.plain(signs * fit.mean, fit.variance_of_mean))
