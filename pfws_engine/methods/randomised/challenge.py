"""What the rule's tests share: how a leader is tested against contrasts, however those are made."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from pfws_engine.bets.bernstein import SumTest
from pfws_engine.core.arrays import Action, Floats, Mask, lowest
from pfws_engine.core.challengers import Challengers
from pfws_engine.error_budget.union import UnionBound
from pfws_engine.methods.base import Comparisons, Verdict
from pfws_engine.methods.randomised.evidence import Contrasts, Evidence

SHORTLIST = 48  # the closest challengers get the full bound, and the others a quick one
QUICK_LOSS = 2.0  # in ln E, more than the quick bound is likely to fall short by


@dataclass(frozen=True, eq=False, kw_only=True)
class Challenge(ABC):
    """The tests of one structure, on some evidence.

    Attributes:
        evidence: The sums.
        test: Turns a contrast into evidence.
        threshold: What that must reach.
        direction: +1 to maximise, or -1 to minimise.
        epsilon: How far from the best the answer may be.
        scores: Shape (K,). Rough means to start from, signed so that more is better.
    """

    evidence: Evidence
    test: SumTest
    threshold: UnionBound
    direction: float
    epsilon: float
    scores: Floats

    @property
    @abstractmethod
    def leader(self) -> Mask:
        """The action to test. Any would be valid."""

    @abstractmethod
    def verdict(
        self, leader: Mask, candidates: tuple[Action, ...], budget: int, seed: int
    ) -> Verdict:
        """Test `leader`. The other arguments matter only where challengers must be searched for."""

    def signs(self, leader: Mask) -> Floats:
        """Shape (K,). +1 where a higher mean helps the leader, and otherwise -1."""
        return self.direction * np.where(leader, 1.0, -1.0)

    def log_evidence(self, contrasts: Contrasts, slack: Floats | float, wanted: Floats) -> Floats:
        """Shape (C,). ln E against each gain of `slack`. It is least exact far from `wanted`."""
        spread, excess = contrasts.spread, contrasts.excess(slack)
        if len(excess) <= SHORTLIST:
            return self.test.log_evidence(spread, excess)
        found = self.test.quick_log_evidence(spread, excess)
        margins = found - wanted
        closest = lowest(margins, SHORTLIST)
        if margins.min() > -QUICK_LOSS:  # only the quick bound may stand in the way of a stop
            closest = np.union1d(closest, (margins < 0).nonzero()[0])
        found[closest] = self.test.log_evidence(spread.take(closest), excess[closest])
        return found

    def radii(self, contrasts: Contrasts, threshold: float) -> Floats:
        """Shape (C,). How far each true gap can be below its estimate, at this threshold."""
        spread, thresholds = contrasts.spread, np.full(len(contrasts.weights), threshold)
        if len(thresholds) <= SHORTLIST:
            return contrasts.radii(self.test.deviation(spread, thresholds))
        deviations = self.test.quick_deviation(spread, thresholds)
        closest = lowest(contrasts.gaps - contrasts.radii(deviations), SHORTLIST)
        deviations[closest] = self.test.deviation(spread.take(closest), thresholds[closest])
        return contrasts.radii(deviations)

    def comparisons(
        self,
        sets: Challengers,
        contrasts: Contrasts,
        slack: Floats | float,
        log_evidence: Floats,
        thresholds: Floats,
    ) -> Comparisons:
        variances, overhead = contrasts.variances, self.test.overhead
        plain = np.maximum(contrasts.gaps + slack, 0) ** 2 / (2 * variances)
        z_statistics = np.minimum(plain, log_evidence + overhead).clip(0)
        margins = log_evidence - thresholds
        # Far below the threshold, ln E says more of the bets than of which gap is closest.
        closest = int(np.where(margins < 0, z_statistics - thresholds - 1e9, margins).argmin())
        statistic, z_statistic = float(log_evidence[closest]), float(z_statistics[closest])
        # Bets that are well aimed fall short by less, and the fraction must reach 1 at the stop.
        shortfall = min(max(z_statistic - statistic, 0), overhead)
        fraction = z_statistic / float(thresholds[closest] + shortfall)
        return Comparisons(sets, z_statistics, variances, thresholds, closest, statistic, fraction)
