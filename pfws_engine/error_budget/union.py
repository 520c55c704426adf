"""How δ is shared among the challengers.

A challenger that differs in n arms gets the share qⁿ/G(q) of δ, where G(q) ≥ Σ q^|x xor y| over all
x ≠ y, whichever action y is the best. Close challengers are the hard ones, and so get more. The
engine picks q, or an even split, to suit a challenger at distance 6. Each structure's `log_mass`
bounds G.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pfws_engine.core.arrays import Floats, Mask

# Close challengers differ from the leader in a few arms, so q is chosen to suit those.
TYPICAL_DIFFERENCE = 6
DISCOUNTS = np.array([0.7, 0.6, 0.5, 0.42, 0.35, 0.28, 0.2, 0.14, 0.1, 0.05, 0.02, 0.01])
PAIRWISE_ACTIONS = 2_000  # past this, comparing all pairs of actions is too slow


@dataclass(frozen=True, slots=True)
class UnionBound:
    """A challenger that differs in n arms must reach ln E ≥ base + n·per_arm + ln(1/δ).

    Any one challenger may fall short of that by `relief`. If the rule has a second test, with its
    own share of δ, `second` is the bound for that.
    """

    base: float
    per_arm: float = 0.0
    relief: float = 0.0
    second: "UnionBound | None" = None

    def at(self, delta: float) -> "UnionBound":
        """The same with ln(1/δ) taken into `base`, which is then a threshold."""
        second = self.second and self.second.at(delta)
        return replace(self, base=self.base - math.log(delta), second=second)

    def sharing(self, share: float, second: "UnionBound") -> "UnionBound":
        """This bound, after `share` of δ has gone to a second test."""
        return replace(
            self,
            base=self.base - math.log1p(-share),
            second=replace(second, base=second.base - math.log(share)),
        )


def weighted_union(log_challengers: float, log_mass: Callable[[Floats], Floats]) -> UnionBound:
    """Share δ evenly, or give a challenger that differs in n arms the share qⁿ/G(q).

    It takes whichever gives the lowest threshold at n = TYPICAL_DIFFERENCE.

    Args:
        log_challengers: An upper bound on ln(number of challengers).
        log_mass: Gives ln G(q) for an array of q, as `Structure.log_mass` does.
    """
    masses, costs = log_mass(DISCOUNTS), -np.log(DISCOUNTS)
    thresholds = masses + TYPICAL_DIFFERENCE * costs
    # A negative threshold means that all actions are far apart, and that q has nothing to favour.
    best = int(thresholds.argmin())
    if not 0 < thresholds[best] < log_challengers:
        return UnionBound(log_challengers)
    return UnionBound(float(masses[best]), float(costs[best]))


def log_mass_of_listed(actions: Mask, discounts: Floats) -> Floats:
    """`Structure.log_mass`, worked out exactly from all the `actions`, which have shape (A, K)."""
    if len(actions) > PAIRWISE_ACTIONS:
        return np.full(len(discounts), np.inf)
    rows = actions.astype(np.float32)
    sizes = rows.sum(axis=1)
    distances = (sizes[:, None] + sizes - 2 * rows @ rows.T).astype(np.intp)
    width = int(distances.max()) + 1
    histograms = np.array([np.bincount(row, minlength=width) for row in distances])
    masses = histograms[:, 1:] @ discounts ** np.arange(1, width)[:, None]
    # A mass that underflows would make the threshold minus infinity.
    return np.asarray(np.log(np.maximum(masses.max(axis=0), 1e-300)))
