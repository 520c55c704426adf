"""Mergeable per-arm statistics."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pfws_engine.core.arrays import CANCELLATION, Floats, Ints, padded, ratio
from pfws_engine.core.saving import (
    AmountPerArm,
    CountPerArm,
    MeanPerArm,
    MeanPerArmOrZero,
    PerArmOrZero,
)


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
        cubes: Σw(r - mean)³.
    """

    count: CountPerArm
    mean: MeanPerArm
    squares: AmountPerArm
    residue: MeanPerArmOrZero = 0.0
    cubes: PerArmOrZero = 0.0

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
        errors = shifted - shift[arms]
        squares = weights * errors * errors
        return cls(count, origin + shift, per_arm(squares), 0.0, per_arm(squares * errors))

    def __add__(self, other: "Moments") -> "Moments":
        """The moments of both sets of rewards together.

        With d the difference of the means and n = n₁ + n₂, the mean moves by d·n₂/n, and the
        squares gain d²·n₁n₂/n. The cubes follow Pébay (2008).
        """
        count = self.count + other.count
        share = ratio(other.count, count)
        step = (other.mean - self.mean) + (other.residue - self.residue)
        between = step * step * self.count * share
        squares = self.squares + other.squares + between
        tilt = between * (1 - 2 * share) + 3 * (other.squares * (1 - share) - self.squares * share)
        move = self.residue + step * share
        mean = self.mean + move
        return Moments(
            count, mean, squares, move - (mean - self.mean), self.cubes + other.cubes + step * tilt
        )

    def since(self, earlier: "Moments") -> "Moments":
        """The moments of the rewards added after `earlier`."""
        count = self.count - earlier.count
        step = (self.mean - earlier.mean) * ratio(self.count, count)
        share = ratio(count, self.count)
        between = step * step * earlier.count * share
        squares = self.squares - earlier.squares - between
        squares[squares < CANCELLATION * self.squares] = 0  # constant rewards must stay so
        tilt = between * (1 - 2 * share) + 3 * (squares * (1 - share) - earlier.squares * share)
        cubes = self.cubes - earlier.cubes - step * tilt
        return Moments(count, earlier.mean + step, squares, 0.0, cubes)

    def without(self, part: "Moments") -> "Moments":
        """Like `since`, for any of its rewards. An arm that has none left is as if new."""
        rest = self.since(part)
        rows = np.where(part.count > 0, rest._rows(), self._rows())
        return Moments(*np.where(rest.count > 0, rows, 0.0))

    def padded(self, size: int) -> "Moments":
        """The same, for `size` arms. The added ones have no rewards."""
        return Moments(*padded(self._rows(), size))

    def take(self, arms: Ints) -> "Moments":
        """The moments of these arms, in this order."""
        return Moments(*self._rows()[:, arms])

    def _rows(self) -> Floats:
        rows = self.count, self.mean, self.squares, self.residue, self.cubes
        return np.array(np.broadcast_arrays(*rows))

    @property
    def variance(self) -> Floats:
        """squares/count, with no correction for small samples."""
        return ratio(self.squares, self.count)

    @property
    def skewness(self) -> Floats:
        """Zero where the rewards have not varied."""
        return ratio(self.cubes + np.zeros(len(self.count)), self.squares * np.sqrt(self.variance))

    def overall(self) -> "Moments":
        """The moments of all the arms' rewards together, as those of one arm."""
        between = Moments.of(1, np.zeros(len(self.count), dtype=np.intp), self.mean, self.count)
        cubes = np.sum(self.cubes) + 3 * self.squares @ (self.mean - between.mean)
        squares = between.squares + self.squares.sum()
        return Moments(between.count, between.mean, squares, 0.0, between.cubes + cubes)
