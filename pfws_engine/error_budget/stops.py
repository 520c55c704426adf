"""How a stop's part of δ is shared among the comparisons that could make it wrong.

The data choose the leader. So each function names a list of tests, fixed by the true means, such
that any wrong stop needs one of them to err.
"""

import math

import numpy as np

from pfws_engine.core.arrays import Floats, Ints
from pfws_engine.error_budget.pairs import log_counts
from pfws_engine.error_budget.shares import ChangedShares, Shares
from pfws_engine.error_budget.union import UnionBound, log_mass_of_listed, weighted_union
from pfws_engine.structures.base import Matroid, Structure
from pfws_engine.structures.groups import Groups

SUM_ROUNDING = 1e-9  # relative, of a running sum over millions of swaps
CLOSEST_SHARE = 0.25  # for the closest swaps of each group
LEAST_RELIEF = 1.0  # a smaller gain is not worth the rise in the other swaps' threshold
PAGES_SHARE = 1 / 3  # for the randomised rule's test of several slots' swaps at once
JOINT_SHARE = 0.1  # for the pooled rule's
FEWEST_JOINT_GROUPS = 3  # with fewer, splitting ε loses next to nothing
PAIRED_SHARE = 0.25  # where arms do come in pairs, their test is the quicker even with less


def among_challengers(structure: Structure, shares: Shares, with_epsilon: bool) -> UnionBound:
    """For a rule that tests a matroid's swaps, or else every action."""
    if isinstance(shares, ChangedShares):
        return shares.of_challengers()
    if isinstance(structure, Matroid):
        union = UnionBound(
            math.log(structure.swap_count if with_epsilon else structure.witness_count)
        )
    else:
        union = _among_actions(structure)
    if not with_epsilon and union == UnionBound(0.0):
        # Of two actions that tie, either could be named by chance, so each gets half.
        return UnionBound(math.log(2))
    return union


def for_products(structure: Structure, shares: Shares, with_epsilon: bool) -> UnionBound:
    """`among_challengers`, for the pooled rule. Groups get one more device, where it gains enough.

    At ε > 0 that is a `second` test, of many swaps at once. Else it is relief for the closest swap.

    In a large group, one swap is usually far harder than the rest. The relief lowers the threshold
    for one swap, and raises it a little for the others. For the top 5 of 50 with 0.05 to share, one
    swap needs 4.38 and the others 7.85, where an even split would ask 6.89 of all.

    Let j be the best arm outside the best action. A quarter of δ goes to the G pairs (i, j), one
    for each group. The rest goes to the 2n - 4 other pairs of each group that contain i or j. Any
    one swap may pass at the lower threshold, ln(4G/δ); all others need ln(Σ(2n - 4)/(¾δ)).

    If a wrong leader holds j and lacks i, it must beat that very pair, at the lower threshold or
    more. Otherwise it has two different swaps that do not make it worse, one with i and one with j,
    and at most one of them gets the relief. The relief is used where it lowers the threshold by at
    least 1.
    """
    even = among_challengers(structure, shares, with_epsilon)
    if isinstance(shares, ChangedShares) or not isinstance(structure, Groups):
        return even
    sizes = np.array([chosen + unchosen for chosen, unchosen in structure.blocks if unchosen])
    if with_epsilon:
        joint = weighted_union(structure.log_count(), structure.log_mass)
        return even.sharing(JOINT_SHARE, joint) if len(sizes) >= FEWEST_JOINT_GROUPS else even
    lower = math.log(len(sizes) / CLOSEST_SHARE)
    if even.base - lower < LEAST_RELIEF:
        return even
    higher = math.log(2 * (sizes - 2).sum() / (1 - CLOSEST_SHARE))
    return UnionBound(higher, relief=higher - lower)


def among_pages(slots: Groups) -> tuple[UnionBound, Floats]:
    """At ε > 0, for two or more slots with one pick each, whose arms have not changed.

    Returns:
        The bound for the swaps, and ln(1/share) for a page that is j = 2, 3, ... swaps from the
        best. Those of one size share a part in proportion to 1/(j(j - 1)).
    """
    most = sum(unchosen > 0 for _, unchosen in slots.blocks)
    sizes = np.arange(2, most + 1)
    parts = PAGES_SHARE / (sizes * (sizes - 1)) * most / (most - 1)
    swaps = UnionBound(math.log(slots.swap_count / (1 - PAGES_SHARE)))
    return swaps, log_counts(slots, most, both_free=False)[2:] - np.log(parts)


class RankTest:
    """Shares δ by rank, for groups whose arms have not changed, at ε = 0.

    In a wrong leader, the worst arm of a group that chooses d has some true rank d + t, and has
    beaten t better arms. The mean of its E against all d + t - 1 better arms is one test, with a
    share in proportion to 1/t². So for every t, each chosen arm's t least E must add up to
    (d + t - 1)/(share·δ). The closest rival then has a low threshold, and the far ones, which are
    easily beaten, high ones. Groups of n arms share δ in proportion to n - 1.
    """

    def __init__(self, groups: Groups) -> None:
        sums = [_sums_by_rank(groups, chosen, unchosen) for chosen, unchosen in groups.blocks]
        sizes = np.array([len(one) for one in sums])
        self._first_place = (sizes.cumsum() - sizes)[groups.group_of]
        self._needed = np.concatenate(sums)
        self._needed_before = np.concatenate([np.append(0.0, one)[:-1] for one in sums])

    def thresholds(self, chosen: Ints, log_evidence: Floats, delta: float) -> Floats:
        """Shape (C,). What each swap's ln E must reach, given the lesser ones of its `chosen` arm.

        The test passes if they all do. With only some of an arm's swaps, that is merely necessary.
        """
        order = np.lexsort((log_evidence, chosen))
        arms = chosen[order]
        starts, first_places = arms.searchsorted(arms), self._first_place[arms]
        places = first_places + np.arange(len(arms)) - starts
        evidence = delta * np.exp(
            np.minimum(log_evidence[order], math.log(self._needed.max() / delta))
        )
        running = evidence.cumsum()
        lesser = (1 - SUM_ROUNDING) * running - evidence - (running - evidence)[starts]
        # Until the lesser swaps pass, they are taken at what they will then have.
        rest = self._needed[places] - np.maximum(lesser, self._needed_before[places])
        thresholds = np.empty(len(arms))
        thresholds[order] = np.log(np.maximum(rest, self._needed[first_places]) / delta)
        return thresholds


def _sums_by_rank(groups: Groups, chosen: int, unchosen: int) -> Floats:
    """Shape (unchosen,). (d + t - 1)/share, for t = 1, 2, ..."""
    ranks = np.arange(1, unchosen + 1)
    shares = ranks**-2.0
    if chosen == 1 and unchosen == groups.witness_count:  # one pick, and no other choice
        # As with two actions: if the best two tie, either is named with at most half of δ.
        shares[1:] *= 0.5 / (shares[1:].sum() or 1)
        shares[0] = 0.5
    elif unchosen:
        shares *= (chosen + unchosen - 1) / groups.witness_count / shares.sum()
    return np.asarray((chosen + ranks - 1) / shares)


def covers_gains(structure: Structure) -> bool:
    """Whether a test against the baseline needs no δ of its own, as with one pick.

    Each arm can then be wrongly chosen through just one pair: with the baseline if it is no better
    than that, and otherwise with the best arm. So there are as many tests as without a baseline.
    """
    return isinstance(structure, Groups) and structure.largest_action == 1


def among_arms(structure: Structure, shares: Shares) -> UnionBound:
    """For the box, which bounds each arm. The best action fixes which side could mislead."""
    count = int(structure.contested.sum())
    return UnionBound(
        shares.of_arm(count) if isinstance(shares, ChangedShares) else math.log(count)
    )


def among_arms_and_pairs(structure: Structure, shares: Shares) -> UnionBound:
    """The box's, and as `second` one test for each swap of an arm into the best action."""
    swaps = int(structure.contested.sum()) ** 2 // 4
    if isinstance(structure, Matroid):
        swaps = structure.swap_count
    paired = shares.of_swap() if isinstance(shares, ChangedShares) else math.log(max(swaps, 1))
    return among_arms(structure, shares).sharing(PAIRED_SHARE, UnionBound(paired))


def _among_actions(structure: Structure) -> UnionBound:
    listed = structure.listed
    if listed is None:
        return weighted_union(structure.log_count(), structure.log_mass)
    return weighted_union(math.log(len(listed) - 1), lambda q: log_mass_of_listed(listed, q))
