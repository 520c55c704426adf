"""Whether the means have moved while the arms' shares did. Pooled means then mislead.

It takes z-tests of the latest fifth of the rounds against the earlier ones, for each arm and for
all together. A change of shares counts if it is significant, or if it biases a mean by half a
standard error.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from pfws_engine.core.arrays import Floats, Mask
from pfws_engine.core.moments import Moments
from pfws_engine.core.saving import Count

FIRST_BLOCK, SHORTEST_BLOCK = 20, 100  # rounds
BLOCK_GROWTH = 1.2
CHECK_GROWTH = 1.02
FEWEST_REWARDS = 30  # of an arm on each side of a comparison, for the normal approximation
FEWEST_FOR_SPREAD = 15  # degrees of freedom, to check a declared σ by
ALARM_CHANCE = 3e-5  # for each check; a run has some hundreds, which overlap
DOUBT_CHANCE = 0.01  # for the check at a stop, which only makes it wait
HARMFUL_BIAS = 0.5  # standard errors of an arm's mean
LUCK = 1.0  # standard errors, by which a sampler may have chosen its arms
SHARE_TOLERANCE = 0.05  # of an arm's share
SHARE_ERRORS = 4.0  # standard errors


@dataclass(frozen=True, slots=True, eq=False)
class Noise:
    """What the definition says of the rewards' noise.

    Attributes:
        correlated_arms: How many arms of a round may share it: 1 if none do.
        declared_variance: Each arm's, or all arms', if σ is declared.
    """

    correlated_arms: float
    declared_variance: Floats | float | None

    def variances(self, earlier: Moments, block: Moments) -> tuple[Floats, Mask]:
        """Shape (K,). Each arm's variance, and whether its two means can be compared by it."""
        fewest = np.minimum(earlier.count, block.count)
        if self.declared_variance is None:
            # The larger variance keeps rare clicks and skewed rewards from raising false alarms.
            variance = np.maximum(earlier.variance, block.variance)
            return variance, (fewest >= FEWEST_REWARDS) & (variance > 0)
        # A σ that is too small must not pass for drift. The block's own spread would hide a jump.
        freedom = np.maximum(earlier.count - 1, 0).sum()
        excess = (earlier.squares / self.declared_variance).sum() / max(freedom, 1)
        variance = np.broadcast_to(self.declared_variance * max(excess, 1), fewest.shape)
        is_known = earlier.count >= FEWEST_REWARDS
        is_usable = (fewest > 0) & (freedom >= FEWEST_FOR_SPREAD)
        return np.maximum(variance, earlier.variance * is_known), is_usable


@dataclass(frozen=True, slots=True, eq=False)
class DriftMonitor:
    """Compares the latest block of rounds with all the earlier ones. Neither flag ever resets.

    Attributes:
        earlier: The moments when the present block began.
        block_ends: The round at which it ends.
        next_check: The round at which to compare it again.
        means_moved: Whether the means have differed.
        shares_moved: Whether the arms' shares of the rewards have, or enough to bias a mean.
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

    def after(self, moments: Moments, rounds: int, noise: Noise) -> "DriftMonitor":
        """The monitor after `rounds` rounds in all, whose rewards have these moments."""
        if self.misleads or rounds < min(self.next_check, self.block_ends):
            return self
        next_check = max(int(rounds * CHECK_GROWTH), rounds + FEWEST_REWARDS)
        checked = replace(self._checked(moments, noise, ALARM_CHANCE), next_check=next_check)
        if rounds < self.block_ends:
            return checked
        block_ends = max(int(rounds * BLOCK_GROWTH), rounds + SHORTEST_BLOCK)
        return replace(checked, earlier=moments, block_ends=block_ends)

    def is_in_doubt(self, moments: Moments, noise: Noise) -> bool:
        """A stop must not slip in between the start of a sale and the check that would see it."""
        return not self.misleads and self._checked(moments, noise, DOUBT_CHANCE).misleads

    def _checked(self, moments: Moments, noise: Noise, chance: float) -> "DriftMonitor":
        earlier, block = self.earlier, moments.since(self.earlier)
        have_moved = means_differ(earlier, block, noise, chance)
        is_biased = have_moved and _biases_a_mean(earlier, block, noise)
        return replace(
            self,
            means_moved=self.means_moved or have_moved,
            shares_moved=self.shares_moved or is_biased or _shares_differ(earlier, block),
        )


def means_differ(earlier: Moments, block: Moments, noise: Noise, chance: float) -> bool:
    """Two-sample z-tests: for each arm, with Bonferroni's correction, and for all together.

    An arm has z = (difference of means)·√(n/variance), where n = 1/(1/N₁ + 1/N₂). The joint test
    has Σ z√n / √(correlated_arms·Σ n), which catches a small move that all arms share. A sampler
    goes on with the arms that were lucky, so all their earlier errors may lean one way.
    """
    variance, usable = noise.variances(earlier, block)
    if not usable.any():
        return False
    precision = 1 / (1 / earlier.count[usable] + 1 / block.count[usable])
    scores = (block.mean - earlier.mean)[usable] * np.sqrt(precision / variance[usable])
    luck = LUCK * (precision / np.sqrt(earlier.count[usable])).sum()
    together = (abs(scores @ np.sqrt(precision)) - luck) / math.sqrt(
        precision.sum() * noise.correlated_arms
    )
    return bool(
        together > -ndtri(chance / 2) or np.abs(scores).max() > -ndtri(chance / 2 / len(scores))
    )


def _biases_a_mean(earlier: Moments, block: Moments, noise: Noise) -> bool:
    """A large move misleads through a change of shares that is too small to be seen by itself.

    It shifts each arm's pooled mean in proportion to the part of its rewards that are in the block.
    """
    variance, usable = noise.variances(earlier, block)
    move = np.average((block.mean - earlier.mean)[usable], weights=block.count[usable])
    counts, is_seen = earlier.count + block.count, (earlier.count > 0) & (variance > 0)
    unevenness = block.count[is_seen] / counts[is_seen] - block.count.sum() / counts.sum()
    errors = np.sqrt(variance[is_seen] / counts[is_seen])
    return bool((np.abs(move * unevenness) > HARMFUL_BIAS * errors).any())


def _shares_differ(earlier: Moments, block: Moments) -> bool:
    """Whether some arm's share differs by more than random draws at steady shares would give."""
    before, since = earlier.count.sum(), block.count.sum()
    if not (before and since):
        return False
    shares = (earlier.count + block.count) / (before + since)
    errors = np.sqrt(shares * (1 - shares) * (1 / before + 1 / since))
    change = np.abs(block.count / since - earlier.count / before)
    return bool((change > SHARE_TOLERANCE * shares + SHARE_ERRORS * errors).any())
