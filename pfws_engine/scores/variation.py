"""Q = Σ (u - m)(u - m)ᵀ over the rounds' scores u and guesses m, or a bound on it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pfws_engine.arrays import Floats
from pfws_engine.structures.challengers import Challengers


@dataclass(frozen=True, slots=True, eq=False)
class Variation:
    """It holds every reward that was scored, counted or not. That can only overstate yᵀQy.

    Attributes:
        joint: Shape (K, K). Q over the whole rounds. None where cross terms are not kept.
        loose: Shape (K,). Σ (weight·residual)² over all other rewards.
        cubes: Shape (K,). Σ weight³·residual² over all rewards.
        level: Σ residual² over the rounds in `loose`, where one reward is for a whole page.
    """

    joint: Floats | None
    loose: Floats
    cubes: Floats
    level: float = 0.0

    @classmethod
    def empty(cls, size: int, cross_terms: bool) -> Self:
        return cls(np.zeros((size, size)) if cross_terms else None, *np.zeros((2, size)))

    def __add__(self, other: "Variation") -> "Variation":
        joint = self.joint
        if joint is not None and other.joint is not None:
            joint = joint + other.joint
        loose, cubes = self.loose + other.loose, self.cubes + other.cubes
        return Variation(joint, loose, cubes, self.level + other.level)

    @property
    def diagonal(self) -> Floats:
        """Shape (K,). Each arm's own squares."""
        return self.loose if self.joint is None else self.loose + self.joint.diagonal()

    def along(
        self, sets: Challengers, signs: Floats, overlap: Floats, levels: Floats | float
    ) -> Floats:
        """Shape (C,). An upper bound on yᵀQy for each signed set y.

        With no cross terms, Cauchy-Schwarz gives both (Σ √Q_kk)² and overlap·Σ Q_kk.

        Args:
            sets: The arms of each y.
            signs: Shape (K,). Each arm's sign.
            overlap: Shape (C,). The most arms of y that one round can play.
            levels: Shape (C,). How many times y·u takes away a page's residual.
        """
        squares = np.zeros(len(sets))
        if self.loose.any():
            squares += np.minimum(
                sets.total(np.sqrt(self.loose)) ** 2, overlap * sets.total(self.loose)
            )
            squares += levels**2 * self.level  # (a - b)² ≤ a² + b², as both have one sign
        if (joint := self.joint) is None:
            return squares
        if sets.are_pairs:
            first, second = sets.arms[::2], sets.arms[1::2]
            cross = signs[first] * signs[second] * joint[first, second]
            return squares + np.maximum(sets.total(joint.diagonal()) + 2 * cross, 0)
        rows = np.zeros((len(sets), len(signs)))
        rows[np.arange(len(sets)).repeat(sets.sizes), sets.arms] = signs[sets.arms]
        return np.asarray(squares + np.maximum((rows @ joint * rows).sum(axis=1), 0))
