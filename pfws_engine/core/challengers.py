"""Many challengers at once, each as the set of arms on which it differs from the leader."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pfws_engine.core.arrays import Action, Floats, Ints, Mask


@dataclass(frozen=True, slots=True, eq=False)
class Challengers:
    """C non-empty sets of arms, laid end to end so that NumPy can sum over all of them at once.

    The sets {0, 3} and {1, 2, 4} are arms = [0, 3, 1, 2, 4], sizes = [2, 3], starts = [0, 2].

    Attributes:
        arms: Shape (E,), where E is the sum of the sizes. Its items are called entries.
        sizes: Shape (C,). How many arms each set has.
        starts: Shape (C,). Where each set starts in `arms`.
        are_pairs: Whether every set is a swap, which allows quicker sums.
    """

    arms: Ints
    sizes: Ints
    starts: Ints
    are_pairs: bool = False

    @classmethod
    def of(cls, arms: Ints, sizes: Ints) -> Self:
        return cls(arms, sizes, np.cumsum(sizes) - sizes)

    @classmethod
    def one(cls, arms: Mask) -> Self:
        """A single set."""
        return cls.of(arms.nonzero()[0], np.array([arms.sum()]))

    @classmethod
    def singles(cls, arms: Ints) -> Self:
        """A set for each arm."""
        return cls.of(arms, np.ones(len(arms), dtype=np.intp))

    @classmethod
    def pairs(cls, arms: Ints) -> Self:
        """Swaps, as dropped arm, added arm, dropped arm, added arm..."""
        return cls(arms, np.full(len(arms) // 2, 2), np.arange(0, len(arms), 2), are_pairs=True)

    @classmethod
    def against(cls, leader: Mask, actions: Mask) -> Self:
        """The rows of `actions`, less any that equal the leader."""
        differs = actions ^ leader
        sizes = differs.sum(axis=1)
        return cls.of(differs.ravel().nonzero()[0] % len(leader), sizes[sizes > 0])

    @classmethod
    def of_actions(cls, leader: Mask, actions: Sequence[Action]) -> Self:
        """Like `against`, for actions that are given as tuples of arms."""
        masks = np.zeros((len(actions), len(leader)), dtype=bool)
        rows = np.arange(len(actions)).repeat([len(action) for action in actions])
        masks[rows, [arm for action in actions for arm in action]] = True
        return cls.against(leader, masks)

    def __len__(self) -> int:
        return len(self.sizes)

    def __add__(self, other: "Challengers") -> "Challengers":
        return Challengers.of(
            np.concatenate([self.arms, other.arms]), np.concatenate([self.sizes, other.sizes])
        )

    def take(self, chosen: Ints) -> "Challengers":
        """The sets with these indices."""
        if self.are_pairs:
            return Challengers.pairs(self.arms.reshape(-1, 2)[chosen].ravel())
        sizes = self.sizes[chosen]
        starts = np.cumsum(sizes) - sizes
        entries = np.arange(sizes.sum()) + np.repeat(self.starts[chosen] - starts, sizes)
        return Challengers(self.arms[entries], sizes, starts)

    def as_rows(self, signs: Floats) -> Floats:
        """Shape (C, K). Each set's `signs`, with zeros for the arms that it lacks."""
        rows = np.zeros((len(self), len(signs)))
        rows[np.arange(len(self)).repeat(self.sizes), self.arms] = signs[self.arms]
        return rows

    def differences(self, index: int) -> Ints:
        """The arms of one set."""
        start = self.starts[index]
        return self.arms[start : start + self.sizes[index]]

    def action(self, index: int, leader: Mask) -> Mask:
        """One challenger as a whole action: the leader, with that set's arms flipped."""
        action = leader.copy()
        action[self.differences(index)] ^= True
        return action

    def total(self, per_arm: Floats) -> Floats:
        """Shape (..., K) to (..., C): the sum over each set."""
        return self.collect(per_arm.take(self.arms, axis=-1))

    def collect(self, per_entry: Floats) -> Floats:
        """Shape (..., E) to (..., C): the sum over each set's entries."""
        if self.are_pairs:
            return per_entry[..., ::2] + per_entry[..., 1::2]
        return np.add.reduceat(per_entry, self.starts, axis=-1)

    def greatest(self, per_arm: Floats) -> Floats:
        """Shape (K,) to (C,): the maximum over each set."""
        return np.maximum.reduceat(per_arm[self.arms], self.starts)

    def expand(self, per_challenger: Floats) -> Floats:
        """Shape (..., C) to (..., E): each challenger's value, repeated for each of its arms."""
        return per_challenger.repeat(2 if self.are_pairs else self.sizes, axis=-1)

    def spread(self, per_challenger: Floats, size: int) -> Floats:
        """Shape (C,) to (size,): for each arm, the sum over the challengers that involve it."""
        return np.bincount(self.arms, self.expand(per_challenger), size).astype(float, copy=False)

    def least(self, per_challenger: Floats, size: int) -> Floats:
        """Like `spread`, with the minimum. It is infinite for an arm that is in no set."""
        least = np.full(size, np.inf)
        np.minimum.at(least, self.arms, self.expand(per_challenger))
        return least
