"""Each test's share of δ, for arms as first defined and after they have changed.

Every method gives ln(1/share) for one test of a family, whose shares sum to at most 1. After a
change, that sum is over all the changes that could have been made, since people choose them by the
data. See "When arms change" in docs/internals/stopping.md.

Let the first definition have P₀ tests, and let the last arm to be added take the list from P′ to P.
The first tests share a half. Those that an arm brings get P₀/(2P′P) each, and so P₀/(2P′) - P₀/(2P)
together, which telescopes to the other half. The stop asks the newest share of all tests: m =
2P′P/P₀, or 2P₀ if arms were only retired.

For swaps, the list is the ordered pairs of arms. A new arm pairs with every earlier one, since it
could have joined any slot. For the box, intervals and the region for an unknown σ, it is both sides
of each arm. Paired rewards keep δ/4, which goes unused past 50 arms or once actions are searched.

Other structures test whole actions. Under the pooled rule, if arms were only retired, half of δ is
shared among the first definition's ordered pairs of actions. A new link or action can be laid over
lucky arms, so after that any signed set counts: with a added arms, a set of n arms gets qⁿ/(1 +
2q)ᴷ of δ/(2a(a + 1)). New actions of old arms alone count as one arm. Under the randomised rule,
the first definition's ordered pairs of actions share a half, and those after the n-th addition
1/(2n(n + 1)).
"""

import math
from abc import ABC, abstractmethod

import numpy as np

from pfws_engine.error_budget import pairs
from pfws_engine.error_budget.union import TYPICAL_DIFFERENCE, UnionBound
from pfws_engine.structures.base import Matroid, Structure
from pfws_engine.structures.restricted import Lineage


class Shares:
    """For a `structure` that was fixed before any data."""

    def __init__(self, structure: Structure) -> None:
        self._structure = structure

    def of_arm(self, count: int) -> float:
        """For one side of one arm's mean, if `count` arms are tested."""
        return math.log(2 * count)

    def of_swap(self) -> float:
        """For one swap of a matroid, if no other comparison is made."""
        assert isinstance(self._structure, Matroid)
        return pairs.among_swaps(self._structure)

    def of_pair(self, size: int) -> float:
        """For an ordered pair of actions that differ in `size` arms."""
        return pairs.among_pairs(self._structure, size)

    def of_action(self, size: int) -> float:
        """For the value of any action of `size` arms."""
        return pairs.among_actions(self._structure)

    def of_lift(self, size: int) -> float:
        """For one side of a difference from the baseline, in `size` arms."""
        return math.log(2) + pairs.among_rivals(self._structure, size)

    def of_gain(self, size: int) -> float:
        """For a lead over the baseline, in `size` arms. These shares sum to only a half."""
        return self.of_lift(size)

    def of_baseline(self, size: int) -> float:
        """For the baseline's own value."""
        return 0.0


class ChangedShares(Shares, ABC):
    """The baseline may have been chosen by the data too, so it is an action like any other."""

    def of_lift(self, size: int) -> float:
        return self.of_pair(size)

    def of_gain(self, size: int) -> float:
        return math.log(2) + self.of_pair(size)

    def of_baseline(self, size: int) -> float:
        return self.of_action(size)

    @abstractmethod
    def of_challengers(self) -> UnionBound:
        """For the stop, which tests a matroid's swaps, or else every action."""


class RestartedShares(ChangedShares):
    """For tests that all begin again at each addition, and so cannot be chosen by their own data.

    Each addition has its `part_of` δ, shared among all the tests of the structure as it then was.
    """

    def __init__(self, structure: Structure, lineage: Lineage) -> None:
        super().__init__(structure.whole)
        self._part = part_of(lineage.additions)

    def of_arm(self, count: int) -> float:
        return super().of_arm(self._structure.size) + self._part

    def of_pair(self, size: int) -> float:
        return super().of_pair(size) + self._part

    def of_action(self, size: int) -> float:
        return super().of_action(size) + self._part

    def of_challengers(self) -> UnionBound:
        union = pairs.union_of_pairs(self._structure)
        return UnionBound(union.base + self._part, union.per_arm)


class ContinuedShares(ChangedShares):
    """For tests that go on through a change, with the rewards from before it.

    A new arm or action can be placed where the old arms have been lucky. So whatever an addition
    brings is counted by the arms' positions alone, as if any set of them could be an action.
    """

    def __init__(self, structure: Structure, lineage: Lineage) -> None:
        super().__init__(lineage.structure)
        self._first, self._size = lineage.structure.size, structure.size
        # New actions of old arms count as one arm more.
        self._added = max(self._size - self._first, min(lineage.additions, 1))
        self._part = part_of(self._added)

    def of_arm(self, count: int) -> float:
        return _nested(2 * self._first, 2 * (self._size - 1), 2 * self._size)

    def of_swap(self) -> float:
        """Outside a matroid, any two arms could be a swap."""
        first = every = self._first * (self._first - 1)
        if isinstance(self._structure, Matroid):
            first = self._structure.exchangeable_pairs
        never = every - first
        return _nested(first, *(k * (k - 1) - never for k in (self._size - 1, self._size)))

    def of_pair(self, size: int) -> float:
        if not self._added:
            return super().of_pair(size) + self._part
        if not isinstance(self._structure, Matroid):
            union = self._signed_sets()
            return union.base + union.per_arm * size
        swaps = np.array(size // 2)
        count = pairs.log_choose(self._size, swaps) + pairs.log_choose(self._size - swaps, swaps)
        return float(count + np.log(swaps * (swaps + 1))) + self._part

    def of_action(self, size: int) -> float:
        if not self._added:
            return super().of_action(size) + self._part
        count = float(pairs.log_choose(self._first + self._added, np.array(size)))
        return count + math.log(max(size, 1) * (size + 1)) + self._part

    def of_challengers(self) -> UnionBound:
        if isinstance(self._structure, Matroid):
            return UnionBound(self.of_swap())
        if self._added:
            return self._signed_sets()
        union = pairs.union_of_pairs(self._structure)
        return UnionBound(union.base + self._part, union.per_arm)

    def _signed_sets(self) -> UnionBound:
        """A set of n arms gets qⁿ/(1 + 2q)ᴷ. This q is the best for a typical n."""
        size = self._first + self._added
        discount = min(TYPICAL_DIFFERENCE / (2 * max(size - TYPICAL_DIFFERENCE, 1)), 1)
        return UnionBound(size * math.log1p(2 * discount) + self._part, -math.log(discount))


def shares_of(structure: Structure, lineage: Lineage | None, restarts: bool) -> Shares:
    """For a rule that either `restarts` its tests at each addition, or goes on with them."""
    if lineage is None:
        return Shares(structure)
    return (RestartedShares if restarts else ContinuedShares)(structure, lineage)


def part_of(number: int) -> float:
    """ln(1/share) for a half at 0, and 1/(2n(n + 1)) at each n after that. They sum to 1."""
    return math.log(2 * max(number * (number + 1), 1))


def _nested(first: int, before: int, now: int) -> float:
    """For a list of tests that began with `first`, and that the last arm took from `before`.

    The first P₀ tests share a half. Those that take the list from P' to P get P₀/(2·P'·P) each, and
    so P₀/(2P') - P₀/(2P) together, which telescopes to the other half.
    """
    return math.log(2 * now * max(before, first) / first)
