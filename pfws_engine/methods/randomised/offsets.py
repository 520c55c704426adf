"""What the visitors' offsets have been, and how much of the rewards' noise they have taken out."""

import math
from dataclasses import dataclass, replace

from pfws_engine.core.arrays import Floats
from pfws_engine.core.saving import Amount, Count, Number

FEWEST_REWARDS = 100  # with an offset, before their precision is estimated
MOST_PRECISION = 4.0


@dataclass(frozen=True, slots=True)
class Offsets:
    """The sums are over the rewards that had an offset.

    Attributes:
        least: The least offset of any round, or 0.
        greatest: The greatest one, or 0.
        squares_before: The sum of the squared residuals that they would have had without it.
        squares_after: The sum of those that they did have.
        most_precision: The greatest `precision` that any epoch has been given.
    """

    least: Number = 0.0
    greatest: Number = 0.0
    rewards: Count = 0
    squares_before: Amount = 0.0
    squares_after: Amount = 0.0
    most_precision: Amount = 1.0

    @property
    def precision(self) -> float:
        """The factor by which they have cut the variance, to the nearest half octave.

        The best bet on a gap grows by this factor. The bets cannot be aimed again, so the next
        epoch's swaps get that much more weight instead.
        """
        if self.rewards < FEWEST_REWARDS or self.squares_before <= self.squares_after:
            return 1.0
        factor = self.squares_before / max(self.squares_after, self.squares_before / MOST_PRECISION)
        return math.sqrt(2 ** round(2 * math.log2(factor)))

    def after_draws(self, offsets: Floats) -> "Offsets":
        least, greatest = offsets.min(initial=self.least), offsets.max(initial=self.greatest)
        return replace(self, least=float(least), greatest=float(greatest))

    def after_rewards(self, residuals: Floats, offsets: Floats) -> "Offsets":
        """Both arrays have an item for each reward."""
        after = residuals[offsets != 0]
        before = after + offsets[offsets != 0]
        return replace(
            self,
            rewards=self.rewards + len(after),
            squares_before=self.squares_before + float(before @ before),
            squares_after=self.squares_after + float(after @ after),
        )

    def after_opening(self) -> "Offsets":
        """Call when an epoch has been given the present `precision`."""
        return replace(self, most_precision=max(self.most_precision, self.precision))
