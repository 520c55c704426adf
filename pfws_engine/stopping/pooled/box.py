"""The rule for correlated arms. See "Correlated arms" in docs/stopping.md."""

import math
from dataclasses import dataclass

import numpy as np

from pfws_engine.arrays import Action, Floats
from pfws_engine.estimation.intervals import confidence_bounds
from pfws_engine.stopping.base import Look
from pfws_engine.stopping.pooled.hypotheses import Hypotheses
from pfws_engine.stopping.pooled.rule import PooledRule, look_at
from pfws_engine.structures.base import Structure
from pfws_engine.structures.challengers import Challengers
from pfws_engine.structures.shares import PooledShares
from pfws_engine.structures.union import UnionBound

LARGEST_RATIO = 1e6  # keeps the statistic finite when the radii are next to nothing


@dataclass(frozen=True, slots=True, eq=False)
class Margins:
    """Each of the C `sets` is beaten once gap + slack ≥ radius. The arrays have shape (C,)."""

    sets: Challengers
    gaps: Floats
    radii: Floats
    slack: Floats | float


class BoxRule(PooledRule):
    """Stops if the leader is within ε of the best with every arm at its least helpful bound.

    Each arm's bound rests on its own rewards alone, so any dependence between arms is allowed.
    A challenger is beaten once gap + ε ≥ Σ radius, over the arms on which it differs.
    """

    allows_correlation = True

    @staticmethod
    def union_bound(structure: Structure, epsilon: float) -> UnionBound:
        """One bound for each contested arm: the best action fixes which side could mislead."""
        return UnionBound(math.log(structure.contested.sum()))

    @staticmethod
    def union_after_changes(shares: PooledShares) -> UnionBound:
        return UnionBound(shares.of_arm())

    def _test(
        self, hypotheses: Hypotheses, sets: Challengers, candidates: tuple[Action, ...], budget: int
    ) -> Look:
        margins, threshold = self._margins(hypotheses, sets), hypotheses.threshold.base
        sets, overhead = margins.sets, hypotheses.mixture.overhead
        # The square of this ratio grows like the number of rounds, and reaches 1 at the stop.
        ratios = np.maximum(margins.gaps + margins.slack, 0) / margins.radii
        closest, ratios = int(ratios.argmin()), np.minimum(ratios, LARGEST_RATIO)
        gaps_needed = np.sqrt(2 * (threshold + overhead) * hypotheses.variances(sets))
        comparisons = hypotheses.comparisons(
            sets,
            effective_gaps=ratios * gaps_needed,
            thresholds=np.full(len(sets), threshold),
            closest=closest,
            statistic=threshold * float(ratios[closest]) ** 2,
        )
        return look_at(hypotheses, comparisons, candidates, stop=comparisons.all_beaten)

    def _margins(self, hypotheses: Hypotheses, sets: Challengers) -> Margins:
        """`sets`, and then the worst case among all actions, unless that is the leader."""
        fit, signs, contested = hypotheses.fit, hypotheses.signs, self.structure.contested
        bounds = confidence_bounds(fit, hypotheses.mixture, signs, hypotheses.threshold.base)
        radii = np.clip(np.where(contested, signs * (fit.mean - bounds), 0), 1e-100, 1e100)
        # One oracle call finds the worst case, so no search is needed.
        worst = self.structure.best(hypotheses.scores * contested - self.direction * signs * radii)
        sets += Challengers.against(hypotheses.leader, worst[None])
        return Margins(sets, hypotheses.gaps(sets), sets.total(radii), self.epsilon)
