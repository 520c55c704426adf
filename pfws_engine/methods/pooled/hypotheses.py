"""The challengers of one leader, with the arms' own bets to test any of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pfws_engine.bets.mixture import Mixture
from pfws_engine.core.arrays import Floats, Mask
from pfws_engine.core.challengers import Challengers
from pfws_engine.core.moments import Moments
from pfws_engine.error_budget.union import UnionBound
from pfws_engine.methods.base import Comparisons
from pfws_engine.methods.hypotheses import Hypotheses, LinearBounds
from pfws_engine.methods.pooled.boundaries import Boundary
from pfws_engine.rewards.base import Fit
from pfws_engine.structures.base import Structure


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class PooledHypotheses(Hypotheses):
    """The evidence against a challenger is a product over the arms on which it differs.

    Attributes:
        fit: The reward model's estimates.
        mixture: Gives ln E.
        pairs: The differences of rewards that came together, if the rule keeps them.
    """

    fit: Fit
    mixture: Mixture
    pairs: Moments | None = None

    @classmethod
    def of(
        cls,
        structure: Structure,
        fit: Fit,
        leader: Mask,
        *,
        direction: float,
        epsilon: float,
        boundary: Boundary,
        threshold: UnionBound,
    ) -> Self:
        """What the `leader` must disprove."""
        scores = direction * fit.mean
        signs = direction * np.where(leader, 1.0, -1.0)
        return cls(
            structure=structure,
            scores=scores,
            variance_of_means=fit.variance_of_mean,
            leader=leader,
            signs=signs,
            epsilon=epsilon,
            threshold=threshold,
            fit=fit,
            mixture=boundary.mixture(fit, signs),
        )

    def log_evidence(self, sets: Challengers) -> Floats:
        return self.mixture.evaluate(sets, self.epsilon).log_evidence

    def linear_bounds(self, sets: Challengers, wanted: Floats, eased: Mask) -> LinearBounds:
        """Easing takes the bound at a slack below ε."""
        mixture = self.mixture
        exact = mixture.evaluate(sets, self.epsilon)
        reached, slope = exact.log_evidence + mixture.overhead, exact.slope
        wanted = np.maximum(wanted + mixture.overhead, 1e-9)
        eased = eased & (reached > wanted) & (slope > 0)
        easing = np.zeros(len(sets))
        easing[eased] = 2 * (reached[eased] - np.sqrt(wanted * abs(reached))[eased]) / slope[eased]
        at = mixture.evaluate(sets, self.epsilon - easing)
        return LinearBounds(*mixture.linear_bounds(at, self.epsilon), eased)

    def comparisons(
        self,
        sets: Challengers,
        z_statistics: Floats,
        thresholds: Floats,
        closest: int,
        statistic: float,
    ) -> Comparisons:
        """A test's results, with the information fraction that they imply.

        ln E is about gap²/(2·variance) - overhead, and the variance falls as 1/rounds.
        """
        fraction = float(z_statistics[closest] / (thresholds[closest] + self.mixture.overhead))
        variances = self.variances(sets)
        return Comparisons(sets, z_statistics, variances, thresholds, closest, statistic, fraction)
