"""The guess of the arms' means that an epoch's rewards are scored against."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pfws_engine.core.arrays import Floats, Mask
from pfws_engine.core.moments import Moments
from pfws_engine.core.saving import PerArm
from pfws_engine.definition.measurement import Factorial, Measurement
from pfws_engine.methods.counts import Counts
from pfws_engine.methods.randomised.design import Design
from pfws_engine.methods.randomised.epochs import Guess
from pfws_engine.methods.randomised.sums import Totals

OUTSIDE_REWARDS = 100  # the most that an arm's outside data count for, since they may be stale
FEWEST_REWARDS = 2


@dataclass(frozen=True, slots=True, eq=False)
class Predictions:
    """The least and the greatest reward that any guess has expected with each arm."""

    lowest: PerArm
    highest: PerArm

    @classmethod
    def of(cls, guess: Floats, measured: Measurement) -> Self:
        if not isinstance(measured, Factorial):
            return cls(guess, guess)
        lowest, highest = (guess[measured.slots.best(side * guess)].sum() for side in (-1, 1))
        return cls(np.full(len(guess), lowest), np.full(len(guess), highest))

    def widened(self, newer: "Predictions") -> "Predictions":
        """Both together. The `newer` may have more arms."""
        lowest, highest, known = newer.lowest.copy(), newer.highest.copy(), slice(len(self.lowest))
        lowest[known] = np.minimum(lowest[known], self.lowest)
        highest[known] = np.maximum(highest[known], self.highest)
        return Predictions(lowest, highest)


def rewards_to_guess_from(counts: Counts) -> Moments:
    if not counts.rewards.count.any():
        counts = counts.with_removed_kept()
    if (outside := counts.outside) is None:
        return counts.rewards
    count = np.minimum(outside.count, OUTSIDE_REWARDS)
    return counts.live + Moments(count, outside.mean, count * outside.variance)


def guess_from(
    rewards: Moments, totals: Totals | None, has_range: bool, contested: Mask, design: Design
) -> Guess:
    """The next guess, from some earlier `rewards` and the `totals` of the folded epochs."""
    is_usable = np.ones(design.size, dtype=bool)
    if design.is_page:
        return Guess(_for_page(rewards, totals, design), is_usable)
    if not has_range:
        # The others' average could be so far off that no run would outlast its noise.
        is_usable = rewards.count >= FEWEST_REWARDS
        if not design.tests_swaps:  # all arms then need the same rounds
            is_usable = np.full(design.size, is_usable[contested].all())
    seen = rewards.count > 0
    means = np.full(design.size, rewards.mean[seen].mean())
    noise = rewards.squares.sum() / max(rewards.count.sum() - seen.sum(), 1) / rewards.count[seen]
    means[seen] += _shrunk(rewards.mean[seen] - means[seen], noise)
    return Guess(means, is_usable)


def _for_page(rewards: Moments, totals: Totals | None, design: Design) -> Floats:
    """A variant's plain mean mixes in what the other slots showed, so it gives only the level."""
    assert design.page_slots is not None
    assert design.group_of is not None
    means = np.full(design.size, rewards.overall().mean[0] / design.page_slots)
    if totals is None or not (scored := (totals.rounds > 0) & (totals.absences == 0)).any():
        return means
    slot_of, rounds = design.group_of[scored], totals.rounds[scored]
    scores = totals.totals[scored] / rounds
    effects = scores - np.bincount(slot_of, scores)[slot_of] / np.bincount(slot_of)[slot_of]
    means[scored] += _shrunk(effects, totals.squares[scored] / rounds**2)
    # The pages that were shown had their effects too, and the level must not count them twice.
    shown = rewards.count @ means / rewards.count.sum()
    return np.asarray(means + rewards.overall().mean[0] / design.page_slots - shown)


def _shrunk(deviations: Floats, noise: Floats) -> Floats:
    """Estimated deviations from a mean, less what their `noise` variances explain.

    Empirical Bayes: each is multiplied by τ²/(τ² + noise), where τ² is their excess spread.
    """
    spread = max(float((deviations**2 - noise).mean()), 0.0)
    return np.asarray(deviations * spread / np.maximum(spread + noise, 1e-300))
