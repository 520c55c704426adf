"""The test for correlated arms. See "Correlated arms" in docs/internals/stopping.md."""

from dataclasses import dataclass

import numpy as np

from pfws_engine.core.arrays import Action, Floats
from pfws_engine.core.challengers import Challengers
from pfws_engine.methods.base import LARGEST_RATIO, Verdict
from pfws_engine.methods.pooled.hypotheses import PooledHypotheses
from pfws_engine.methods.pooled.intervals import confidence_bounds


@dataclass(frozen=True, slots=True, eq=False)
class Margins:
    """Each of the C `sets` is beaten once gap + slack ≥ radius. The arrays have shape (C,)."""

    sets: Challengers
    gaps: Floats
    radii: Floats
    slack: Floats | float


def box_test(hypotheses: PooledHypotheses, candidates: tuple[Action, ...], budget: int) -> Verdict:
    """Stop if the leader is within ε of the best with every arm at its least helpful bound.

    Each arm's bound rests on its own rewards alone, so any dependence between arms is allowed.
    """
    margins = box_margins(hypotheses, known_challengers(hypotheses, candidates))
    return verdict_on(margins, hypotheses, candidates)


def known_challengers(hypotheses: PooledHypotheses, candidates: tuple[Action, ...]) -> Challengers:
    listed = hypotheses.structure.challengers(hypotheses.leader)
    return Challengers.of_actions(hypotheses.leader, candidates) if listed is None else listed


def box_margins(hypotheses: PooledHypotheses, sets: Challengers) -> Margins:
    """`sets`, and then the worst case among all actions, unless that is the leader.

    A challenger's radius is the sum of its arms' radii.
    """
    fit, signs, contested = hypotheses.fit, hypotheses.signs, hypotheses.structure.contested
    bounds = confidence_bounds(fit, hypotheses.mixture, signs, hypotheses.threshold.base)
    radii = np.clip(np.where(contested, signs * (fit.mean - bounds), 0), 1e-100, 1e100)
    # One oracle call finds the worst case, so no search is needed.
    at_bounds = hypotheses.scores * contested - np.where(hypotheses.leader, radii, -radii)
    sets += Challengers.against(hypotheses.leader, hypotheses.structure.best(at_bounds)[None])
    return Margins(sets, hypotheses.gaps(sets), sets.total(radii), hypotheses.epsilon)


def verdict_on(
    margins: Margins, hypotheses: PooledHypotheses, candidates: tuple[Action, ...]
) -> Verdict:
    threshold = hypotheses.threshold.base
    # The square of this ratio grows like the number of rounds, and reaches 1 at the stop.
    ratios = np.maximum(margins.gaps + margins.slack, 0) / margins.radii
    closest, fractions = int(ratios.argmin()), np.minimum(ratios, LARGEST_RATIO) ** 2
    comparisons = hypotheses.comparisons(
        margins.sets,
        z_statistics=fractions * (threshold + hypotheses.mixture.overhead),
        thresholds=np.full(len(margins.sets), threshold),
        closest=closest,
        statistic=threshold * float(fractions[closest]),
    )
    return Verdict(comparisons, comparisons.all_beaten, candidates)
