"""Many rounds at once, as arrays. The loop reads feedback into these, and simulations draw them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

from pfws_engine.core.arrays import Floats, Ints, Mask, ratio
from pfws_engine.core.moments import Moments

EXTREME_DEVIATIONS = 3.0  # how far from their mean the rewards of a summed row are taken to reach


@dataclass(frozen=True, slots=True, eq=False)
class Rounds:
    """R rows with E entries in all, laid end to end. An entry is one measured arm of a round.

    A row is a round, or a part of one. In a simulation it can stand for many rounds of one action.

    Attributes:
        times: Shape (R,). How many rounds each row stands for.
        sizes: Shape (R,). How many entries it has.
        are_whole: Shape (R,). Whether it holds all the arms that its round played.
        arms: Shape (E,). Each entry's arm.
        rewards: Shape (E,). The reward, or the mean over the row's rounds.
        squares: Shape (E,). Σ(reward - mean)² over the row's rounds.
    """

    times: Floats
    sizes: Ints
    are_whole: Mask
    arms: Ints
    rewards: Floats
    squares: Floats

    @classmethod
    def of(
        cls, rows: Sequence[Mapping[int, float]], are_whole: Sequence[bool] | None = None
    ) -> Self:
        """Single rounds, each given as its arms' rewards."""
        arms = np.fromiter(chain.from_iterable(rows), dtype=np.intp)
        return cls(
            times=np.ones(len(rows)),
            sizes=np.array([len(row) for row in rows], dtype=np.intp),
            are_whole=np.array(are_whole or [False] * len(rows), dtype=bool),
            arms=arms,
            rewards=np.array([reward for row in rows for reward in row.values()], dtype=float),
            squares=np.zeros(len(arms)),
        )

    def __len__(self) -> int:
        return len(self.sizes)

    def expand(self, per_row: np.ndarray) -> np.ndarray:
        """Shape (R,) to (E,): each row's value, repeated for each of its entries."""
        return per_row.repeat(self.sizes)

    def collect(self, per_entry: Floats) -> Floats:
        """Shape (E,) to (R,): the sum over each row's entries."""
        return np.bincount(self.expand(np.arange(len(self))), per_entry, len(self)).astype(float)

    def only(self, kept: Mask) -> "Rounds":
        """The rows where `kept`, of shape (R,), is true."""
        if kept.all():
            return self
        entries = self.expand(kept)
        return Rounds(
            self.times[kept],
            self.sizes[kept],
            self.are_whole[kept],
            self.arms[entries],
            self.rewards[entries],
            self.squares[entries],
        )

    def plays(self, size: int) -> Floats:
        """Shape (size,). How many rewards each arm has."""
        return np.bincount(self.arms, self.expand(self.times), size).astype(float)

    def moments(self, size: int) -> Moments:
        """The moments of each of `size` arms. A summed row's rewards count as symmetric."""
        between = Moments.of(size, self.arms, self.rewards, self.expand(self.times))
        if not self.squares.any():
            return between
        within = np.bincount(self.arms, self.squares, size)
        tilt = 3 * np.bincount(
            self.arms, self.squares * (self.rewards - between.mean[self.arms]), size
        )
        return Moments(
            between.count,
            between.mean,
            between.squares + within,
            0.0,
            between.cubes + tilt.astype(float),
        )

    def extremes(self) -> tuple[float, float]:
        """The least and the greatest reward."""
        reach = EXTREME_DEVIATIONS * np.sqrt(ratio(self.squares, self.expand(self.times)))
        return float((self.rewards - reach).min()), float((self.rewards + reach).max())

    def table(self, per_entry: Floats, size: int) -> Floats:
        """Shape (E,) to (R, size), with zeros for the arms that a row lacks."""
        table = np.zeros((len(self), size))
        table[self.expand(np.arange(len(self))), self.arms] = per_entry
        return table
