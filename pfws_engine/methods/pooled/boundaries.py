"""Stopping boundaries: a statistic, and the threshold that it must reach."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from pfws_engine.bets.base import NormalBets
from pfws_engine.bets.blend import Blend
from pfws_engine.bets.mixture import Mixture
from pfws_engine.core.arrays import Floats
from pfws_engine.error_budget.parts import heuristic_threshold
from pfws_engine.error_budget.union import UnionBound
from pfws_engine.rewards.base import Fit


class Boundary(ABC):
    """What a definition's `threshold` field selects."""

    @abstractmethod
    def mixture(self, fit: Fit, signs: Floats) -> Mixture:
        """The statistic. `signs` has shape (K,), and is +1 where a high mean helps the leader."""

    @abstractmethod
    def threshold(self, rounds: int) -> UnionBound:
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

    def threshold(self, rounds: int) -> UnionBound:
        return self.union.at(self.delta)


@dataclass(frozen=True, slots=True)
class HeuristicBoundary(Boundary):
    """gap²/(2·variance) must reach ln((1 + ln t)/δ) after t rounds. Nothing bounds its errors."""

    delta: float

    def mixture(self, fit: Fit, signs: Floats) -> Mixture:
        return likelihood_ratio(fit, signs)

    def threshold(self, rounds: int) -> UnionBound:
        return UnionBound(heuristic_threshold(self.delta, rounds))


def likelihood_ratio(fit: Fit, signs: Floats) -> Mixture:
    """The Gaussian log-likelihood ratio gap²/(2·variance): t·fₓ in the paper's equation 2.

    It has the form of a mixture so that the same code can test and search with it.
    """
    return Mixture(NormalBets.plain(signs * fit.mean, fit.variance_of_mean))
