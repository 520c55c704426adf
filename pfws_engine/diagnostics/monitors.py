"""Running checks on the order and shape of rewards, which the totals alone cannot show."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from pfws_engine.estimation.moments import Moments

FIRST_BLOCK = 100
BLOCK_GROWTH = 1.2
FEWEST_REWARDS = 30  # of an arm on each side of a comparison, for the normal approximation
ALARM_CHANCE = 2e-4  # for each test of each block; a run has some dozens of blocks


@dataclass(frozen=True, slots=True, eq=False)
class DriftMonitor:
    """Compares each new block of rounds with all the earlier ones.

    Attributes:
        earlier: The moments when the present block began.
        due: The round at which it ends.
        seen: Whether any block has differed. It never resets.
    """

    earlier: Moments
    due: int = FIRST_BLOCK
    seen: bool = False

    def after(self, moments: Moments, rounds: int, correlated_arms: float) -> "DriftMonitor":
        """The monitor after `rounds` rounds in all, whose rewards have these moments.

        `correlated_arms` is how many arms of a round may share their noise: 1 if none do.
        """
        if self.seen or rounds < self.due:
            return self
        moved = means_differ(
            self.earlier, moments.since(self.earlier), correlated_arms, ALARM_CHANCE
        )
        return DriftMonitor(moments, max(int(rounds * BLOCK_GROWTH), rounds + FIRST_BLOCK), moved)


def means_differ(earlier: Moments, block: Moments, correlated_arms: float, chance: float) -> bool:
    """Two-sample z-tests: for each arm, with Bonferroni's correction, and for all together.

    An arm has z = (difference of means)·√(n/variance), where n = 1/(1/N₁ + 1/N₂). The joint test
    has Σ z√n / √(correlated_arms·Σ n), which catches a small move that all arms share.
    """
    # The larger variance keeps rare clicks and skewed rewards from raising false alarms.
    variance = np.maximum(earlier.variance, block.variance)
    usable = (np.minimum(earlier.count, block.count) >= FEWEST_REWARDS) & (variance > 0)
    if not usable.any():
        return False
    precision = 1 / (1 / earlier.count[usable] + 1 / block.count[usable])
    scores = (block.mean - earlier.mean)[usable] * np.sqrt(precision / variance[usable])
    together = scores @ np.sqrt(precision) / math.sqrt(precision.sum() * correlated_arms)
    return bool(
        abs(together) > -ndtri(chance / 2)
        or np.abs(scores).max() > -ndtri(chance / 2 / len(scores))
    )


@dataclass(frozen=True, slots=True)
class CopyMonitor:
    """Counts rounds whose arms all got one value.

    It looks only at rounds whose top reward differs from the last, since rare clicks give many
    honest rounds of all zeros.

    Attributes:
        last: The top reward of the last round with several rewards.
        changes: The rounds in which that changed.
        identical: Those of them whose rewards were all equal.
    """

    last: float = 0.0
    changes: int = 0
    identical: int = 0

    def after(self, rounds: Iterable[Collection[float]]) -> "CopyMonitor":
        """The monitor after these rounds, each given as its rewards."""
        last, changes, identical = self.last, self.changes, self.identical
        for rewards in rounds:
            if len(rewards) > 1 and (top := max(rewards)) != last:
                last, changes, identical = top, changes + 1, identical + (min(rewards) == top)
        return CopyMonitor(last, changes, identical)
