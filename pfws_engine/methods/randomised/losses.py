"""Whether rewards go missing more often for some arms than for their rivals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtri

from pfws_engine.core.arrays import Ints, Mask, padded, ratio
from pfws_engine.core.saving import Amount, AmountPerArm, PerArm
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
        removed: How many of all the missing rewards were removed.
    """

    played: AmountPerArm
    missing: AmountPerArm
    excess: PerArm
    variance: AmountPerArm
    removed: Amount = 0.0

    @classmethod
    def of(cls, epochs: Sequence[Epoch], size: int, group_of: Ints | None) -> Self:
        groups = np.zeros(size, np.intp) if group_of is None else group_of
        sums, removed = np.zeros((4, size)), 0.0
        for stratum in (stratum for epoch in epochs for stratum in epoch.strata):
            played, missing = stratum.played, stratum.lacking
            sums[0] += played
            if stratum.removed is not None:
                removed += float(stratum.removed.played.sum())
            if missing.any():
                in_group, lost = (
                    np.bincount(groups, one).astype(float)[groups] for one in (played, missing)
                )
                rate = np.minimum(ratio(lost, in_group), 1)
                others = np.maximum(1 - ratio(played, in_group), 0)
                sums[1:] += missing, missing - played * rate, played * others * rate * (1 - rate)
        return replace(cls(*sums), removed=removed)

    def __add__(self, other: "Losses") -> "Losses":
        return replace(
            Losses(*(self._rows() + other._rows())), removed=self.removed + other.removed
        )

    def __sub__(self, part: "Losses") -> "Losses":
        played, missing, excess, variance = self._rows() - part._rows()
        removed = max(self.removed - part.removed, 0.0)
        return Losses(played.clip(0), missing.clip(0), excess, variance.clip(0), removed)

    def padded(self, size: int) -> "Losses":
        return replace(Losses(*padded(self._rows(), size)), removed=self.removed)

    @property
    def share(self) -> float:
        """Of all the rewards that were due, those that are missing. Removed ones were not due."""
        return float(ratio(self.missing.sum() - self.removed, self.played.sum() - self.removed))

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
