"""Mergeable per-arm statistics."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pfws_engine.arrays import Floats, Ints


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """Elementwise quotient, zero where nothing was counted."""
    return numerator / np.where(denominator > 0, denominator, np.inf)


@dataclass(frozen=True, slots=True, eq=False)
class Moments:
    """Each arm's running statistics, for rewards r with weights w. Every array has shape (K,).

    Attributes:
        count: Σw, which is the number of rewards if they are unweighted.
        mean: Σwr/Σw, or 0 if there are no rewards.
        squares: Σw(r - mean)².
        residue: What rounding took from the mean, as in Kahan summation. Without it, a large mean
            would freeze once each update fell below its last digit, and its early error would
            pass for a real gap.
    """

    count: Floats
    mean: Floats
    squares: Floats
    residue: Floats | float = 0.0

    @classmethod
    def empty(cls, size: int) -> Self:
        return cls(np.zeros(size), np.zeros(size), np.zeros(size))

    @classmethod
    def of(cls, size: int, arms: Ints, rewards: Floats, weights: Floats) -> Self:
        """The moments of R rewards. `arms`, `rewards` and `weights` each have shape (R,)."""

        def per_arm(values: Floats) -> Floats:
            return np.bincount(arms, values, size).astype(float, copy=False)

        # Shifting by one of the arm's own rewards keeps the precision of large rewards,
        # and gives constant rewards a spread of exactly zero.
        origin = np.zeros(size)
        origin[arms] = rewards
        shifted = rewards - origin[arms]
        count = per_arm(weights)
        shift = ratio(per_arm(weights * shifted), count)
        return cls(count, origin + shift, per_arm(weights * (shifted - shift[arms]) ** 2))

    def __add__(self, other: "Moments") -> "Moments":
        """The moments of both sets of rewards together.

        With d the difference of the means and n = n₁ + n₂, the mean moves by d·n₂/n, and the
        squares gain d²·n₁n₂/n.
        """
        count = self.count + other.count
        share = ratio(other.count, count)
        step = (other.mean - self.mean) + (other.residue - self.residue)
        squares = self.squares + other.squares + step * step * self.count * share
        move = self.residue + step * share
        mean = self.mean + move
        return Moments(count, mean, squares, move - (mean - self.mean))

    def since(self, earlier: "Moments") -> "Moments":
        """The statistics of the rewards added after `earlier`."""
        count = self.count - earlier.count
        step = (self.mean - earlier.mean) * ratio(self.count, count)
        between = step * step * earlier.count * ratio(count, self.count)
        squares = np.maximum(self.squares - earlier.squares - between, 0)
        return Moments(count, earlier.mean + step, squares)

    def to_rows(self) -> list[list[float]]:
        """Plain data: the count, mean, squares and residue, each with a value for every arm."""
        residue = self.residue + np.zeros(len(self.count))
        return [row.tolist() for row in (self.count, self.mean, self.squares, residue)]

    @property
    def variance(self) -> Floats:
        """squares/count, with no correction for small samples."""
        return ratio(self.squares, self.count)
