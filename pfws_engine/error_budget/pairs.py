"""How δ is shared among comparisons of two actions, when the data choose which to compare.

Each function gives ln(1/share) for one comparison, and the shares of all of them sum to at most 1.
A comparison is a signed set: the arms that one action has and the other lacks, and the reverse.
See "Lift and margin" in docs/internals/stopping.md.
"""

import math

import numpy as np
from scipy.special import gammaln

from pfws_engine.core.arrays import Floats, Ints
from pfws_engine.error_budget.union import UnionBound, weighted_union
from pfws_engine.structures.base import Matroid, Structure


def among_pairs(structure: Structure, size: int) -> float:
    """For an ordered pair of actions that differ in `size` arms.

    In a matroid, those that are j swaps apart get a part in proportion to 1/(j(j + 1)).
    """
    if isinstance(structure, Matroid):
        swaps, most = size // 2, _most_swaps(structure)
        counts = log_counts(structure, swaps, both_free=True)
        return float(counts[-1]) + math.log(swaps * (swaps + 1) * most / (most + 1))
    union = union_of_pairs(structure)
    return union.base + union.per_arm * size


def union_of_pairs(structure: Structure) -> UnionBound:
    """The same, for a structure that is no matroid, as a threshold."""
    if structure.listed is not None:
        count = len(structure.listed)
        return UnionBound(math.log(count * (count - 1)))

    def log_mass(discounts: Floats) -> Floats:
        """Each contested arm is in the first action only, the second only, or neither."""
        return np.asarray(structure.contested.sum() * np.log1p(2 * discounts))

    return weighted_union(2 * structure.log_count(), log_mass)


def among_swaps(structure: Matroid) -> float:
    """For a single swap, if no other comparison is made."""
    return float(log_counts(structure, 1, both_free=True)[1])


def among_rivals(structure: Structure, size: int) -> float:
    """For an action that differs in `size` arms from one that was fixed beforehand.

    A winner is as likely far from the baseline as near it, so each distance gets an equal part.
    """
    if isinstance(structure, Matroid):
        counts = log_counts(structure, size // 2, both_free=False)
        return float(counts[-1]) + math.log(_most_swaps(structure))
    if structure.listed is not None:
        return math.log(len(structure.listed) - 1)
    union = weighted_union(structure.log_count(), structure.log_mass)
    return union.base + union.per_arm * size


def among_actions(structure: Structure) -> float:
    """For one action's own value."""
    if isinstance(structure, Matroid):
        return float(sum(log_choose(d + r, np.array(d)) for d, r in structure.blocks))
    return structure.log_count() if structure.listed is None else math.log(len(structure.listed))


def _most_swaps(structure: Matroid) -> int:
    return sum(map(min, structure.blocks))


def log_counts(structure: Matroid, most: int, both_free: bool) -> Floats:
    """Shape (most + 1,). ln of how many signed sets have 0, 1, ... swaps, at most.

    A block with d chosen and r unchosen arms has C(d, j)·C(r, j) of j swaps from a fixed action,
    and C(d + r, j)·C(d + r - j, j) between any two. The blocks' counts convolve.
    """
    counts = np.append(0.0, np.full(most, -np.inf))
    for chosen, unchosen in structure.blocks:
        swaps, size = np.arange(1, min(chosen, unchosen, most) + 1), chosen + unchosen
        dropped, added = (size, size - swaps) if both_free else (chosen, unchosen)
        ways, before = log_choose(dropped, swaps) + log_choose(added, swaps), counts.copy()
        for j, way in enumerate(ways.tolist(), start=1):
            counts[j:] = np.logaddexp(counts[j:], before[:-j] + way)
    return counts


def log_choose(size: int | Ints, count: Ints) -> Floats:
    """ln of the binomial coefficient."""
    return np.asarray(gammaln(size + 1) - gammaln(count + 1) - gammaln(size - count + 1))
