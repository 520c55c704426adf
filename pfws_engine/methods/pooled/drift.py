"""Whether the means have moved while the arms' shares did. Pooled means then mislead."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from pfws_engine.core.moments import Moments
from pfws_engine.core.saving import Count

FIRST_BLOCK = 100
BLOCK_GROWTH = 1.2
CHECK_GROWTH = 1.02  # a stop must not slip in between the start of a sale and the end of its block
FEWEST_REWARDS = 30  # of an arm on each side of a comparison, for the normal approximation
ALARM_CHANCE = 3e-5  # for each check; a run has some hundreds, which overlap
LUCK = 1.0  # standard errors, by which a sampler may have chosen its arms
SHARE_TOLERANCE = 0.05  # of an arm's share
SHARE_ERRORS = 4.0  # standard errors


@dataclass(frozen=True, slots=True, eq=False)
class DriftMonitor:
    """Compares the latest block of rounds with all the earlier ones. Neither flag ever resets.

    Attributes:
        earlier: The moments when the present block began.
        block_ends: The round at which it ends.
        next_check: The round at which to compare it again.
        means_moved: Whether the means have differed.
        shares_moved: Whether the arms' shares of the rewards have.
    """

    earlier: Moments
    block_ends: Count = FIRST_BLOCK
    next_check: Count = FIRST_BLOCK
    means_moved: bool = False
    shares_moved: bool = False

    @property
    def misleads(self) -> bool:
        """At steady shares, all arms have seen the same times, and so drift is harmless."""
        return self.means_moved and self.shares_moved

    def after(self, moments: Moments, rounds: int, correlated_arms: float) -> "DriftMonitor":
        """The monitor after `rounds` rounds in all, whose rewards have these moments.

        `correlated_arms` is how many arms of a round may share their noise: 1 if none do.
        """
        if self.misleads or rounds < min(self.next_check, self.block_ends):
            return self
        earlier, block = self.earlier, moments.since(self.earlier)
        checked = replace(
            self,
            next_check=max(int(rounds * CHECK_GROWTH), rounds + FEWEST_REWARDS),
            means_moved=self.means_moved
            or means_differ(earlier, block, correlated_arms, ALARM_CHANCE),
            shares_moved=self.shares_moved or _shares_differ(earlier, block),
        )
        if rounds < self.block_ends:
            return checked
        block_ends = max(int(rounds * BLOCK_GROWTH), rounds + FIRST_BLOCK)
        return replace(checked, earlier=moments, block_ends=block_ends)


def means_differ(earlier: Moments, block: Moments, correlated_arms: float, chance: float) -> bool:
    """Two-sample z-tests: for each arm, with Bonferroni's correction, and for all together.

    An arm has z = (difference of means)·√(n/variance), where n = 1/(1/N₁ + 1/N₂). The joint test
    has Σ z√n / √(correlated_arms·Σ n), which catches a small move that all arms share. A sampler
    goes on with the arms that were lucky, so all their earlier errors may lean one way.
    """
    # The larger variance keeps rare clicks and skewed rewards from raising false alarms.
    variance = np.maximum(earlier.variance, block.variance)
    usable = (np.minimum(earlier.count, block.count) >= FEWEST_REWARDS) & (variance > 0)
    if not usable.any():
        return False
    precision = 1 / (1 / earlier.count[usable] + 1 / block.count[usable])
    scores = (block.mean - earlier.mean)[usable] * np.sqrt(precision / variance[usable])
    luck = LUCK * (precision / np.sqrt(earlier.count[usable])).sum()
    together = (abs(scores @ np.sqrt(precision)) - luck) / math.sqrt(
        precision.sum() * correlated_arms
    )
    return bool(
        together > -ndtri(chance / 2) or np.abs(scores).max() > -ndtri(chance / 2 / len(scores))
    )


def _shares_differ(earlier: Moments, block: Moments) -> bool:
    """Whether some arm's share differs by more than random draws at steady shares would give."""
    before, since = earlier.count.sum(), block.count.sum()
    if not (before and since):
        return False
    shares = (earlier.count + block.count) / (before + since)
    errors = np.sqrt(shares * (1 - shares) * (1 / before + 1 / since))
    change = np.abs(block.count / since - earlier.count / before)
    return bool((change > SHARE_TOLERANCE * shares + SHARE_ERRORS * errors).any())
