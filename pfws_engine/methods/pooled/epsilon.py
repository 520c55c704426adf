"""How the swaps of a matroid share ε. See "Epsilon" in docs/internals/stopping.md.

Giving every swap all of ε is invalid, since small gains add up: ten slots could each lose 0.9ε.
The best action is reached by swaps that drop distinct arms and add distinct arms. So it is enough
to bound the gain of each dropped arm's swaps, or of each added arm's, and to add those up.

The joint test of many close swaps has δ/10, with three groups or more. Each action other than the
best gets a share by distance of that, with G(q) = Π(1 + q²·max(d, n - d))^min(d, n - d) - 1 over
the groups. Unless one of those tests errs, the best action's true gain Γ over the leader has ln E
below its threshold. The search's linear bound on ln E then gives, for constants c and η̄ and a term
for each arm,

    η̄·Γ < threshold - c - Σ_S term

The engine picks the close swaps, and requires all the others to be beaten with no slack. The worst
sum over close swaps is at most the sum of each dropped arm's worst, or each added arm's. It stops
if that puts Γ below ε, with no search.
"""

import math
from dataclasses import dataclass

import numpy as np

from pfws_engine.core.arrays import Floats, lowest
from pfws_engine.core.challengers import Challengers
from pfws_engine.error_budget.union import UnionBound
from pfws_engine.methods.pooled.hypotheses import PooledHypotheses

REFINED = 128  # swaps whose needs are worked out exactly, and not by a normal approximation
NEWTON_STEPS = 2
# The joint test allows far swaps no slack, so the sampler aims for it only if it saves this much.
JOINT_RATIO = 0.85
FAR_OFF = 1.5  # times ε, past which the joint test is not worked out exactly
ARM_OVERHEAD = 0.5  # roughly what each further arm adds to a mixture's overhead


@dataclass(frozen=True, slots=True, eq=False)
class Allowances:
    """The terms on which C swaps are tested.

    Attributes:
        slack: Shape (C,). The gain that each is allowed.
        suffice: Whether beating them all on these terms is enough to stop.
    """

    slack: Floats
    suffice: bool = True


def share_epsilon(hypotheses: PooledHypotheses, swaps: Challengers) -> Allowances:
    """The terms that bring the stop nearest.

    ε is split in proportion to the slack that each arm's hardest swap still needs. Where many swaps
    are close, the joint test allows them more between them, and the other swaps nothing.
    """
    mixture, threshold, epsilon = hypotheses.mixture, hypotheses.threshold, hypotheses.epsilon
    gaps = hypotheses.gaps(swaps)
    radii = np.sqrt(2 * max(threshold.base + mixture.overhead, 0) * hypotheses.variances(swaps))
    needed = radii - gaps
    hardest = lowest(-needed, REFINED)
    exact = mixture.slack_to_reach(
        swaps.take(hardest), threshold.base, needed[hardest], NEWTON_STEPS
    )
    needed[hardest] = np.where(np.isfinite(exact), exact, needed[hardest])

    slack, total = split_epsilon(hypotheses, swaps, needed)
    split = Allowances(slack)
    if total <= epsilon or threshold.second is None:
        return split
    # A swap is close if its gap is within the radius of the best-measured swap that drops its arm.
    finest = swaps.least(radii, len(hypotheses.leader))[swaps.arms[::2]]
    is_close = (needed > 0) & (gaps < finest)
    worthwhile = max(JOINT_RATIO * total, epsilon)
    gain = _joint_gain(hypotheses, swaps.take(is_close.nonzero()[0]), threshold.second, worthwhile)
    if gain > worthwhile:
        return split
    return Allowances(is_close * slack * (total / max(gain, epsilon / 2)), suffice=gain <= epsilon)


def split_epsilon(
    hypotheses: PooledHypotheses, swaps: Challengers, needs: Floats
) -> tuple[Floats, float]:
    """Each swap's part of ε, and the ε that would meet all the `needs`. Both arrays are (C,)."""
    # Where nothing is needed, the tiny equal floor splits ε evenly.
    needs = np.maximum(needs, 1e-9 * hypotheses.epsilon + 1e-100)
    total, terms = _add_up(swaps, needs, len(hypotheses.leader))
    return hypotheses.epsilon * (terms / total), total


def _add_up(swaps: Challengers, values: Floats, size: int) -> tuple[float, Floats]:
    """An upper bound on the sum of `values`, shape (C,), over any swaps that share no arm.

    It adds up each dropped arm's largest value, or each added arm's, whichever gives less.

    Returns:
        The bound, and for each swap its arm's term.
    """
    sides = []
    for arms in (swaps.arms[::2], swaps.arms[1::2]):
        largest = np.zeros(size)
        np.maximum.at(largest, arms, values)
        sides.append((float(largest.sum()), largest[arms]))
    return min(sides, key=lambda side: side[0])


def _joint_gain(
    hypotheses: PooledHypotheses, swaps: Challengers, threshold: UnionBound, worthwhile: float
) -> float:
    """The most that any of these swaps could gain together, by the test of the whole challenger.

    Every set S of them has ln E ≥ c + slope·gain + Σ_S g, which must stay below base + n·per_arm.
    A result above ε only steers the sampler, and may be a normal approximation.
    """
    mixture, size = hypotheses.mixture, len(hypotheses.leader)
    # Any c, slope and g will do. These are exact for each dropped arm's closest swap at once.
    order = hypotheses.gaps(swaps).argsort()
    for side in (0, 1):
        order = order[np.sort(np.unique(swaps.arms[side::2][order], return_index=True)[1])]
    if len(order) < 2:
        return math.inf
    arms = swaps.take(order).arms
    together = Challengers.of(arms, np.array([len(arms)]))
    needed = threshold.base + mixture.overhead + len(arms) * (threshold.per_arm + ARM_OVERHEAD)
    guess = np.sqrt(2 * needed * hypotheses.variances(together)) - hypotheses.gaps(together)
    if guess[0] > min(worthwhile, FAR_OFF * hypotheses.epsilon):
        return float(guess[0])
    at = mixture.evaluate(together, hypotheses.epsilon)
    constants, duals = mixture.linear_bounds(at, 0.0)
    worst, _ = _add_up(swaps, swaps.total(threshold.per_arm - duals[0]), size)
    return float((threshold.base - constants[0] + worst) / max(at.slope[0], 1e-100))
