"""From strata to scores. With the chance p and the guess m, a round gives every arm the score

    u = m + [played]·(reward - m)/p

whose expectation is the arm's mean at that moment, whatever m is. A visitor's own offset c is
added to every arm's m, and so cancels in a swap.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Literal, Self

import numpy as np

from pfws_engine.core.arrays import Floats, Ints, Mask, ratio
from pfws_engine.methods.randomised.design import Design
from pfws_engine.methods.randomised.epochs import SLIVER, Epoch

# "assigned" takes the chances as drawn, and a missing reward for unknown, like an awaited one.
# "answered" leaves missing rewards out, and takes the chances for what they then came to.
# Removed rounds stay in the first, and are not in the second.
View = Literal["assigned", "answered"]

# An arm that was played about this often is taken to lose rewards halfway between its own rate and
# that of its stratum. Its own rate alone would turn the luck of a few rounds into a bias.
TRUSTED_PLAYS = 8


@dataclass(frozen=True, slots=True, eq=False)
class Scores:
    """The scores of R strata. The arrays have shape (R, K), and are 0 where an arm had no chance.

    Attributes:
        rounds: Shape (R, 1).
        kept: Shape (R, 1). The share of the stratum's rewards that are not left out.
        is_restricted: Shape (R, 1). Whether its rounds had exclusions.
        chances: p.
        totals: Σ u. An unknown reward counts as its guess.
        residuals: Σ (u - m).
        squares: Σ (u - m)².
        loose: The part of `squares` that is not in `products`.
        unknown: Σ 1/p over the unknown rewards.
        products: Shape (P, K, K). Σ (u - m)(u - m)ᵀ, for the strata that have products.
        with_products: Shape (P,). Those strata.
        offset_squares: Shape (R, 1). Σ c², of each arm's part of the offsets.
        precisions: Shape (R, 1). That of each stratum's epoch.
    """

    rounds: Floats
    kept: Floats
    is_restricted: Mask
    chances: Floats
    totals: Floats
    residuals: Floats
    squares: Floats
    loose: Floats
    unknown: Floats
    products: Floats
    with_products: Ints
    offset_squares: Floats
    precisions: Floats

    @classmethod
    def of(cls, epochs: Sequence[Epoch], view: View, design: Design) -> Self:
        """The epochs must have their guesses."""
        size, slots = design.size, design.page_slots or 1  # a page's arms share its one offset
        strata = [
            (seen, epoch)
            for epoch in epochs
            for stratum in epoch.strata
            if (seen := stratum.rest if view == "answered" else stratum).rounds
        ]
        rows = [
            (one.chances, one.played, one.missing, one.count, one.mean, one.squares, epoch.guess)
            for one, epoch in strata
        ]
        columns = np.array(rows).reshape(len(rows), 7, size).swapaxes(0, 1)
        chances, played, missing, count, mean, squares, guesses = columns
        sums = np.array(
            [
                (one.rounds, one.offsets, one.offset_squares, epoch.precision)
                for one, epoch in strata
            ]
        )
        rounds, offsets, offset_squares, precisions = sums.reshape(-1, 4).T[:, :, None]
        unknown, kept = played - count, np.ones_like(rounds)
        if view == "answered" and missing.any():
            lost = ratio(missing.sum(axis=1, keepdims=True), played.sum(axis=1, keepdims=True))
            own_loss = (missing + TRUSTED_PLAYS * lost) / (played + TRUSTED_PLAYS)
            chances, unknown, kept = chances * (1 - own_loss), unknown - missing, 1 - lost
        weights = 1 / np.where(chances > 0, chances, np.inf)
        residuals, squares = count * mean * weights, (squares + count * mean**2) * weights**2

        joint = {
            row: one.products for row, (one, _) in enumerate(strata) if one.products is not None
        }
        with_products, loose = np.array(list(joint), dtype=np.intp), squares
        products = np.array(list(joint.values())).reshape(len(joint), size, size)
        if joint:
            products *= weights[with_products, :, None] * weights[with_products, None, :]
            loose = squares.copy()
            loose[with_products] -= products.diagonal(axis1=1, axis2=2)
            loose[loose < 1e-12 * squares] = 0  # rounding
        return cls(
            rounds=rounds,
            kept=kept,
            is_restricted=np.array([one.exclusion is not None for one, _ in strata], bool)[:, None],
            chances=chances,
            totals=(rounds * guesses + offsets / slots) * (chances > 0) + residuals,
            residuals=residuals,
            squares=squares,
            loose=loose,
            unknown=np.where(unknown > SLIVER, unknown, 0) * weights,
            products=products,
            with_products=with_products,
            offset_squares=offset_squares / slots**2,
            precisions=precisions,
        )

    @property
    def common_weights(self) -> Floats:
        """Shape (R, 1). Each stratum's weight where all arms share one."""
        return self.kept * ~self.is_restricted

    def halves(self) -> Iterator["Scores"]:
        """Its earlier strata, and then the later ones."""
        is_earlier = np.arange(len(self.rounds)) < len(self.rounds) // 2
        for rows in (is_earlier, ~is_earlier):
            has_products = rows[self.with_products]
            by_row = {
                one.name: getattr(self, one.name)[rows]
                for one in fields(self)
                if "products" not in one.name
            }
            with_products = (rows.cumsum() - 1)[self.with_products[has_products]]
            yield Scores(
                **by_row, products=self.products[has_products], with_products=with_products
            )
