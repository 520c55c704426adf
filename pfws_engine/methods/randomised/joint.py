"""The test of several slots' swaps at once.

Splitting ε adds up each slot's worst case, while a page's errors partly cancel.

It has δ/3, with two slots or more, one pick in each and at most 200 arms. The pages that are j
swaps from the best share a part of that in proportion to 1/(j(j - 1)). For any shares of the bets,
Jensen's inequality bounds ln E below by a linear function of a page's total and its V. V is at most
λ times the sum of its swaps' own, where λ is the greatest eigenvalue of the correlations between
swaps of different slots. So for each j, the worst page takes the j worst slots' worst swaps. It
stops if no such page, and no single swap, can gain more than ε.
"""

import math
from dataclasses import replace

import numpy as np

from pfws_engine.core.arrays import Floats, Ints
from pfws_engine.core.challengers import Challengers
from pfws_engine.methods.randomised.challenge import Challenge
from pfws_engine.methods.randomised.evidence import Contrasts, largest_correlation


def joint_gain(
    challenge: Challenge, swaps: Challengers, slots: Ints, signs: Floats, thresholds: Floats
) -> float:
    """The most that two or more of these swaps could gain together, or infinity if it is unknown.

    Every page that is j swaps away has ln E ≥ a + b·(total + rounds·gain) - q·V. A sum over its
    swaps bounds V, so that is linear, and the worst such page has the j worst slots' worst swaps.

    Args:
        challenge: Has the evidence.
        swaps: C swaps, of which a page makes at most one in each slot.
        slots: Shape (C,). Each swap's slot, numbered from 0 with none left out.
        signs: Shape (K,). +1 where a higher mean helps the leader, and otherwise -1.
        thresholds: What ln E must reach for j = 2, 3, ...
    """
    evidence, sizes = challenge.evidence, np.arange(2, slots.max() + 2)
    if evidence.totals.products is None or not evidence.is_throughout[swaps.arms].all():
        return math.inf
    totals, thresholds = evidence.totals, thresholds[: len(sizes)]

    def of_worst_pages(per_swap: Floats) -> Floats:
        """Shape (J, C) to (J,). For each size, the greatest sum over a page's swaps."""
        greatest = np.full((slots.max() + 1, len(sizes)), -np.inf)
        np.maximum.at(greatest, slots, np.broadcast_to(per_swap, (len(sizes), len(slots))).T)
        return np.asarray(np.sort(greatest, axis=0)[::-1].cumsum(axis=0).diagonal(-1))

    alone, rows = evidence.of_sets(swaps, signs), swaps.as_rows(signs)
    products = rows @ evidence.totals.products @ rows.T
    own = products.diagonal().copy()
    products[slots[:, None] == slots] = 0  # two swaps of one slot are never made together
    widest = of_worst_pages(swaps.total(totals.heaviest * evidence.reach.widest))
    squares = (
        largest_correlation(products + np.diag(own)) * own
        + np.outer(sizes, swaps.total(totals.loose))
        + np.outer(2 * widest, swaps.total(evidence.charges(signs)))
    )

    # Any a, b and q will do. These are tight for swaps as noisy as the one that is least beaten.
    typical = sizes * squares[:, (alone.gaps / np.sqrt(alone.variances)).argmin()]
    drops = alone.spread.drop
    spread = evidence.spread_of_sets(
        typical, of_worst_pages(drops), np.full(len(sizes), drops.max())
    )
    spread = replace(spread, scale=spread.scale * sizes)  # the bet on a gain falls with the noise
    excess = challenge.test.deviation(spread, thresholds)
    constants, slopes, curvatures = challenge.test.tangent(spread, excess)
    constants -= curvatures * (spread.squares - typical)
    harms = of_worst_pages(curvatures[:, None] * squares - np.outer(slopes, alone.totals))
    return float(((thresholds - constants + harms) / (slopes * alone.weights[0])).max())


def joint_fraction(swaps: Contrasts, slots: Ints, epsilon: float, needed: Floats) -> float:
    """Roughly, the rounds so far over those that this test needs. No stop rests on it.

    It takes the pages that make the closest swaps of the j closest slots, for j = 1, 2, ...
    `needed` is what gap²/(2·variance) must reach for each.
    """
    order = ((swaps.gaps + epsilon) / np.sqrt(swaps.variances)).argsort()
    closest = order[np.sort(np.unique(slots[order], return_index=True)[1])]
    gaps = np.maximum(swaps.gaps[closest].cumsum() + epsilon, 0)
    return float((gaps**2 / (2 * swaps.variances[closest].cumsum()) / needed).min())
