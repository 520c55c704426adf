"""Whether two slots' effects fail to add up.

For each two variants a and b of two slots, a factorial test of up to 100 arms sums
(r - Σ m)/(p_a·p_b) over the pages that showed both. If effects add up, that table's expectation is
a row term plus a column term, however the means move. The warning `interaction` fires if a z-test
finds more, at 0.05% a look over all distinct pairs: a slot with two variants has one contrast. It
cannot see an interaction that needs three slots.

It holds the decision. At a look that would stop, the test is at 2%, since a false alarm there only
delays the stop. Only one that fails at 0.05% can make the hold final.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from pfws_engine.core.arrays import Floats, Ints, ratio
from pfws_engine.core.rounds import Rounds
from pfws_engine.core.saving import Symmetric, SymmetricAmounts

MOST_ARMS = 100  # the monitor has two figures for each pair of arms


@dataclass(frozen=True, slots=True, eq=False)
class InteractionMonitor:
    """For each two variants, the residuals e of the pages that showed both, weighted by 1/(p·p').

    If effects add up, the expected sum for variants a and b of two slots has the form α_a + β_b,
    whatever the guesses were and however the means have moved.

    Attributes:
        sums: Shape (K, K). Σ e/(p·p').
        squares: Shape (K, K). Σ (e/(p·p'))².
    """

    sums: Symmetric
    squares: SymmetricAmounts

    @classmethod
    def empty(cls, size: int) -> Self:
        return cls(np.zeros((size, size)), np.zeros((size, size)))

    def after(self, residuals: Rounds, chances: Floats) -> "InteractionMonitor":
        """The monitor after some pages that were drawn at these `chances`, with no exclusions."""
        weights = ratio(np.ones(len(chances)), chances)
        shown = residuals.table(weights[residuals.arms], len(chances))
        firsts = residuals.sizes.cumsum() - residuals.sizes  # a page's arms all hold its residual
        sums = residuals.times * residuals.rewards[firsts]
        squares = sums * residuals.rewards[firsts] + residuals.squares[firsts]
        twice = shown**2
        return InteractionMonitor(
            self.sums + (shown.T * sums) @ shown, self.squares + (twice.T * squares) @ twice
        )

    def among(self, arms: Ints) -> "InteractionMonitor":
        """The figures of only these arms. Each must have had a chance in every round."""
        cells = np.ix_(arms, arms)
        return InteractionMonitor(self.sums[cells], self.squares[cells])

    def strongest(self, slot_of: Ints, chance: float) -> tuple[int, int] | None:
        """The two variants that depart most from adding up, if `chance` cannot explain it.

        Taking away each table's row and column means leaves the interactions. Each gets a z-test,
        with Bonferroni's correction.
        """
        same = slot_of[:, None] == slot_of
        sizes = same.sum(axis=1)
        tested = (slot_of[:, None] < slot_of) & np.outer(sizes > 1, sizes > 1)
        if not tested.any():
            return None
        mean = same / sizes
        centre = np.eye(len(slot_of)) - mean
        # A cell that has had no click yet looks quiet, so none counts as quieter than its table's
        # rows and columns suggest.
        rows, columns, table = self.squares @ mean, mean @ self.squares, mean @ self.squares @ mean
        squares = np.maximum(self.squares, rows * columns / np.maximum(table, 1e-300))
        errors = np.sqrt(centre**2 @ squares @ centre**2)
        scores = np.abs(centre @ self.sums @ centre) / np.maximum(errors, 1e-100) * tested
        distinct = np.where(sizes == 2, 0.5, 1.0)  # a slot's only two variants mirror each other
        if scores.max() <= -ndtri(chance / 2 / (distinct @ tested @ distinct)):
            return None
        first, second = np.unravel_index(scores.argmax(), scores.shape)
        return int(first), int(second)
