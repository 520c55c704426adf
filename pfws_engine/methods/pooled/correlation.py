"""Whether the rewards of one round move together, which the product test assumes they do not.

It sums the products of each two standardised rewards of a round. That counts if it is 5 standard
errors from 0, and changes a round's variance by a tenth.
"""

import math
from dataclasses import dataclass

import numpy as np

from pfws_engine.core.arrays import Floats, ratio
from pfws_engine.core.moments import Moments
from pfws_engine.core.rounds import Rounds
from pfws_engine.core.saving import Amount, Number

STANDARD_ERRORS = 5.0
NEGLIGIBLE = 0.1  # of the variance of a round's total


@dataclass(frozen=True, slots=True)
class CorrelationMonitor:
    """Sums z·z′ over every ordered pair of rewards in one round, where z is a reward's error in σ.

    Attributes:
        products: That sum. It is what correlation adds to the variance of the rounds' totals.
        variance: Its variance, if the rewards are independent.
        largest: The most that one round has added, either way.
        rewards: How many rewards those rounds had.
        seen: Whether the sum has ever been too large to be chance. It never resets.
    """

    products: Number = 0.0
    variance: Amount = 0.0
    largest: Amount = 0.0
    rewards: Amount = 0.0
    seen: bool = False

    def after(
        self, rounds: Rounds, earlier: Rounds | None, moments: Moments, variances: Floats
    ) -> "CorrelationMonitor":
        """The monitor after these single rounds.

        Args:
            rounds: The new rewards.
            earlier: For each of their rows, the rewards of that round that came before, if any did.
            moments: Of all rewards, the new ones included.
            variances: Shape (K,). The variance of one reward.
        """
        if self.seen or (earlier is None and rounds.sizes.max(initial=0) < 2):
            return self
        # An arm's mean follows its own rewards, which shrinks their errors by (N - 1)/N.
        freedom = ratio(np.maximum(moments.count - 1, 0), moments.count)
        scales = ratio(np.ones(len(freedom)), np.sqrt(variances * freedom))

        def errors(some: Rounds) -> Floats:
            return (some.rewards - moments.mean[some.arms]) * scales[some.arms]

        own, sizes = errors(rounds), rounds.sizes
        totals, pairs = rounds.collect(own), sizes * (sizes - 1)
        terms = totals**2 - rounds.collect(own**2)
        if earlier is not None:
            terms += 2 * totals * earlier.collect(errors(earlier))
            pairs += 2 * sizes * earlier.sizes
        products, variance = self.products + float(terms.sum()), self.variance + 2.0 * pairs.sum()
        largest, rewards = max(self.largest, float(abs(terms).max())), self.rewards + sizes.sum()
        # Leaving out the largest term keeps one coincidence of rare clicks from raising an alarm.
        allowed = max(STANDARD_ERRORS * math.sqrt(variance), NEGLIGIBLE * rewards)
        seen = bool(abs(products) - largest > allowed)
        return CorrelationMonitor(products, float(variance), largest, float(rewards), seen)
