"""The test of several slots' swaps at once. See "Many close swaps" in docs/stopping.md.

Splitting ε adds up each slot's worst case, while a page's errors partly cancel.
"""

import math

import numpy as np

from pfws_engine.core.arrays import Floats, Ints
from pfws_engine.core.challengers import Challengers
from pfws_engine.methods.randomised.challenge import Challenge
from pfws_engine.methods.randomised.evidence import largest_correlation

MOST_SWAPS = 400


def joint_gain(challenge: Challenge, swaps: Challengers, slots: Ints, signs: Floats) -> float:
    """The most that these swaps could gain together, with at most one from each of their `slots`.

    Every such set has ln E ≥ a + b·(total + rounds·gain) - q·V. With V bounded by a sum over its
    swaps that is linear, so the worst set takes each slot's worst swap. Infinite if there is no
    such bound.
    """
    evidence, threshold = challenge.evidence, challenge.threshold.second
    totals, open_slots = evidence.totals, len(np.unique(slots))
    can_combine = evidence.design.are_exclusive and evidence.is_throughout[swaps.arms].all()
    is_small = open_slots >= 2 and len(swaps) <= MOST_SWAPS
    if threshold is None or totals.products is None or not (can_combine and is_small):
        return math.inf

    def over_slots(per_swap: Floats) -> Floats:
        """Each slot's greatest, or 0 if that is more."""
        greatest = np.zeros(slots.max() + 1)
        np.maximum.at(greatest, slots, per_swap)
        return greatest

    alone, rows = evidence.of_sets(swaps, signs), swaps.as_rows(signs)
    products = rows @ totals.products @ rows.T
    own = products.diagonal().copy()
    products[slots[:, None] == slots] = 0  # two swaps of one slot are never made together
    squares = largest_correlation(products + np.diag(own)) * own + open_slots * swaps.total(
        totals.loose
    )
    widest = over_slots(swaps.total(totals.heaviest * evidence.reach.widest)).sum()
    squares += 2 * widest * swaps.total(evidence.charges(signs))

    # Any a, b and q will do. These are tight for the page with each slot's noisiest swap.
    drops = over_slots(alone.spread.drop)
    spread = evidence.spread_of_sets(
        over_slots(squares).sum(keepdims=True), drops.sum(keepdims=True), drops.max(keepdims=True)
    )
    wanted = np.array([threshold.base + 2 * threshold.per_arm * open_slots])
    excess = challenge.test.deviation(spread, wanted)
    constant, slope, curvature = (float(one[0]) for one in challenge.test.tangent(spread, excess))
    constant -= curvature * float(spread.squares[0] - over_slots(squares).sum())
    harms = 2 * threshold.per_arm + curvature * squares - slope * alone.totals
    return float((threshold.base - constant + over_slots(harms).sum()) / (slope * alone.weights[0]))
