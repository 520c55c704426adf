"""Which challengers a stop must beat, for each kind of structure, and how ε is shared among them.

Each challenger has a gap, a radius within which its true gap lies, and a slack: the part of ε that
it is allowed to gain. The leader is within ε of the best if gap + slack ≥ radius for all of them.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pfws_engine.arrays import Floats, Ints, Mask
from pfws_engine.structures import pairs
from pfws_engine.structures.base import Matroid, Structure
from pfws_engine.structures.challengers import Challengers
from pfws_engine.structures.groups import Groups

MOST_COMBINED = 8  # slots that are tested together
MOST_COMBINATIONS = 256  # of their swaps
NEWTON_STEPS = 8

# Given sets of arms and ln(1/share of δ) for each, the radius of each.
Radii = Callable[[Challengers, Floats], Floats]


@dataclass(frozen=True, slots=True, eq=False)
class Tested:
    """C challengers. Every array has shape (C,). `log_shares` is ln(1/share of δ)."""

    sets: Challengers
    gaps: Floats
    radii: Floats
    slack: Floats
    log_shares: Floats


class Challenge(ABC):
    """The tests of one structure.

    Attributes:
        log_share: ln(1/share of δ) for a closest challenger.
    """

    log_share: float

    def __init__(self, structure: Structure, epsilon: float) -> None:
        self.structure, self.epsilon = structure, epsilon

    @abstractmethod
    def test(self, leader: Mask, edges: Floats, radii_of: Radii) -> Tested:
        """`edges` has shape (K,), and sums over a challenger's arms to its gap."""


class EveryAction(Challenge):
    """Tests each action of a short list. δ is shared among all ordered pairs."""

    def __init__(self, structure: Structure, epsilon: float) -> None:
        super().__init__(structure, epsilon)
        self.log_share = float(pairs.among_pairs(structure, np.ones(1, dtype=np.intp))[0])

    def test(self, leader: Mask, edges: Floats, radii_of: Radii) -> Tested:
        sets = self.structure.challengers(leader)
        assert sets is not None
        shares, slack = np.full(len(sets), self.log_share), np.full(len(sets), self.epsilon)
        return Tested(sets, sets.total(edges), radii_of(sets, shares), slack, shares)


class EveryArm(Challenge):
    """For actions too many to list: each arm has an interval, and a challenger's radii add up.

    The oracle then finds the worst case exactly, as it does for correlated arms.
    """

    def __init__(self, structure: Structure, epsilon: float) -> None:
        super().__init__(structure, epsilon)
        self.log_share = math.log(2 * structure.contested.sum())

    def test(self, leader: Mask, edges: Floats, radii_of: Radii) -> Tested:
        arms, radii = self.structure.contested.nonzero()[0], np.zeros(len(leader))
        radii[arms] = radii_of(Challengers.singles(arms), np.full(len(arms), self.log_share))
        worst_case = np.where(leader, edges - radii, radii - edges) * self.structure.contested
        # The first is the worst of all. The others show the sampler where else to look.
        actions = [self.structure.best(worst_case)]
        actions += [action for _, action in self.structure.alternatives(leader, worst_case)]
        sets = Challengers.against(leader, np.array(actions))
        shares, slack = np.full(len(sets), self.log_share), np.full(len(sets), self.epsilon)
        return Tested(sets, sets.total(edges), sets.total(radii), slack, shares)


class EverySwap(Challenge):
    """Tests a matroid's swaps. δ is shared among all ordered pairs of arms that can swap.

    The best action is reached by swaps that drop distinct arms and add distinct arms, so ε may be
    split among either.
    """

    def __init__(self, structure: Matroid, epsilon: float) -> None:
        super().__init__(structure, epsilon)
        self._swaps_of, self.log_share = structure.challengers, pairs.among_swaps(structure)

    def test(self, leader: Mask, edges: Floats, radii_of: Radii) -> Tested:
        swaps = self._swaps_of(leader)
        gaps, shares = swaps.total(edges), np.full(len(swaps), self.log_share)
        radii = radii_of(swaps, shares)
        splits = [_split(self.epsilon, swaps.arms[side::2], gaps, radii) for side in (0, 1)]
        slack = max(splits, key=lambda split: float(((gaps + split) / radii).min()))
        return Tested(swaps, gaps, radii, slack, shares)


class EveryPage(Challenge):
    """For slots with one pick each: also tests several slots' swaps together.

    Their errors then partly cancel, where a split of ε adds up each slot's worst case. A swap that
    surely gains nothing cannot help a page, so only the other swaps are combined.
    """

    def __init__(self, structure: Groups, epsilon: float) -> None:
        super().__init__(structure, epsilon)
        self._slots = structure
        most = min(MOST_COMBINED, sum(map(min, structure.blocks)))
        self._log_shares = pairs.among_pairs(structure, 2 * np.arange(1, most + 1))
        self.log_share = float(self._log_shares[0])

    def test(self, leader: Mask, edges: Floats, radii_of: Radii) -> Tested:
        sets = self._slots.challengers(leader)
        gaps, shares = sets.total(edges), np.full(len(sets), self.log_share)
        radii, units = radii_of(sets, shares), self._slots.group_of[sets.arms[::2]]
        slots, chosen = _combinations(units, radii - gaps)
        if len(chosen):
            held = chosen >= 0
            swaps, sizes = chosen[held], held.sum(axis=1)
            pages = Challengers.of(sets.arms.reshape(-1, 2)[swaps].ravel(), 2 * sizes)
            page_shares = self._log_shares[sizes - 1]
            apart = (radii[chosen] * held).sum(axis=1)
            sets, shares = sets + pages, np.concatenate([shares, page_shares])
            gaps = np.concatenate([gaps, pages.total(edges)])
            radii = np.concatenate([radii, np.minimum(radii_of(pages, page_shares), apart)])
            # The combined slots share one part of ε.
            units[np.isin(units, slots)] = slots[0]
            units = np.concatenate([units, np.full(len(pages), slots[0])])
        return Tested(sets, gaps, radii, _split(self.epsilon, units, gaps, radii), shares)


def _combinations(slot_of: Ints, gains: Floats) -> tuple[list[int], Ints]:
    """The slots to test together, and every way to make two or more of their open swaps.

    Args:
        slot_of: Shape (C,). Each swap's slot.
        gains: Shape (C,). The most that each swap could gain. It is open if that is positive.

    Returns:
        J slots, those that could gain most, and an array of shape (ways, J) with the index of
        each slot's swap, or -1 where it keeps the leader's arm.
    """
    options: dict[int, list[int]] = {}
    ranked = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]
    for swap, slot in zip(ranked.tolist(), slot_of[ranked].tolist(), strict=True):
        options.setdefault(slot, [-1]).append(swap)
    slots: list[int] = []
    ways = np.zeros((1, 0), dtype=np.intp)
    for slot, own in options.items():
        if len(ways) * len(own) <= MOST_COMBINATIONS and len(slots) < MOST_COMBINED:
            slots.append(slot)
            ways = np.column_stack([ways.repeat(len(own), axis=0), own * len(ways)])
    return slots, ways[(ways >= 0).sum(axis=1) > 1]


def _split(epsilon: float, units: Ints, gaps: Floats, radii: Floats) -> Floats:
    """Shape (C,). Each challenger's slack, where those of one unit share that unit's part of ε.

    Any split is valid. This one makes the least (gap + slack)/radius as great as it can be: that
    ratio ρ solves Σ_units max(ρ·radius - gap, 0) = ε, which is convex in ρ.
    """
    if epsilon == 0:
        return np.zeros(len(gaps))
    ratio, parts = ((gaps + epsilon) / radii).min(), np.zeros(units.max() + 1)
    for _ in range(NEWTON_STEPS):
        needs = ratio * radii - gaps
        parts, slopes = np.zeros(len(parts)), np.zeros(len(parts))
        np.maximum.at(parts, units, needs)
        if parts.sum() <= epsilon * (1 + 1e-9):
            break
        binding = needs == parts[units]
        slopes[units[binding]] = radii[binding]
        ratio -= (parts.sum() - epsilon) / slopes.sum()
    return np.asarray(parts[units] * (epsilon / max(parts.sum(), epsilon)))


def choose_challenge(structure: Structure, epsilon: float, has_cross_terms: bool) -> Challenge:
    """The tests that suit a structure. Without Q's cross terms, nothing cancels across slots."""
    if isinstance(structure, Groups) and structure.has_one_pick and epsilon and has_cross_terms:
        return EveryPage(structure, epsilon)
    if isinstance(structure, Matroid):
        return EverySwap(structure, epsilon)
    return (EveryArm if structure.listed is None else EveryAction)(structure, epsilon)
