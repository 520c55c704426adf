"""Whether rewards go missing more often for some arms than for their rivals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from pfws_engine.core.arrays import Ints, Mask, padded, ratio
from pfws_engine.core.saving import AmountPerArm, PerArm
from pfws_engine.methods.randomised.epochs import Epoch

ALARM_CHANCE = 1e-3  # shared among the arms
FEWEST_EXCESS = 5  # rewards, below which the normal approximation is poor


@dataclass(frozen=True, slots=True, eq=False)
class Losses:
    """A Cochran-Mantel-Haenszel test of each arm against its group, within strata. Shapes are (K,).

    Attributes:
        played: The rewards that were due.
        missing: Those that were given up on, or removed.
        excess: `missing`, less what the group's rate in each stratum would give.
        variance: That of `excess`, if all the group's arms lose alike.
    """

    played: AmountPerArm
    missing: AmountPerArm
    excess: PerArm
    variance: AmountPerArm

    @classmethod
    def of(cls, epochs: Sequence[Epoch], size: int, group_of: Ints | None) -> Self:
        sums, groups = (
            np.zeros((4, size)),
            np.zeros(size, np.intp) if group_of is None else group_of,
        )
        for stratum in (stratum for epoch in epochs for stratum in epoch.strata):
            played, missing = stratum.played, stratum.lacking
            sums[0] += played
            if missing.any():
                in_group, lost = (
                    np.bincount(groups, one).astype(float)[groups] for one in (played, missing)
                )
                rate = np.minimum(ratio(lost, in_group), 1)
                others = np.maximum(1 - ratio(played, in_group), 0)
                sums[1:] += missing, missing - played * rate, played * others * rate * (1 - rate)
        return cls(*sums)

    def __add__(self, other: "Losses") -> "Losses":
        return Losses(*(self._rows() + other._rows()))

    def __sub__(self, part: "Losses") -> "Losses":
        played, missing, excess, variance = self._rows() - part._rows()
        return Losses(played.clip(0), missing.clip(0), excess, variance.clip(0))

    def padded(self, size: int) -> "Losses":
        return Losses(*padded(self._rows(), size))

    @property
    def share(self) -> float:
        """Of all the rewards that were due, those that are missing."""
        return float(ratio(self.missing.sum(), self.played.sum()))

    @property
    def uneven(self) -> Mask:
        """The arms whose losses are enough to hold a decision."""
        return self.beyond(ALARM_CHANCE)

    def beyond(self, chance: float) -> Mask:
        """The arms that lose more than this `chance` would explain."""
        allowed = -ndtri(chance / len(self.excess)) * np.sqrt(self.variance)
        return np.asarray(self.excess > np.maximum(allowed, FEWEST_EXCESS))

    def _rows(self) -> np.ndarray:
        return np.array([self.played, self.missing, self.excess, self.variance])
