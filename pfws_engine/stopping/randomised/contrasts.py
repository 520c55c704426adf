"""What a tally's scores say about signed sets of arms, y: how far off an estimate can be."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from pfws_engine.arrays import Floats, Ints, lowest
from pfws_engine.evidence.bets import MEAN_ROUNDING
from pfws_engine.rewards.base import RewardModel
from pfws_engine.scores.scoring import PageScoring, Scoring
from pfws_engine.scores.tally import ScoredTally
from pfws_engine.scores.variation import Variation
from pfws_engine.stopping.randomised.bound import deviation, quick_deviation
from pfws_engine.structures.challengers import Challengers

SHORTLIST = 48  # the hardest sets get the full bound, and the others the quick one
CHUNK = 100_000  # sets bounded at once, to bound memory


@dataclass(frozen=True, slots=True, eq=False)
class Contrasts:
    """Every array has shape (K,).

    Attributes:
        scoring: How the scores were made.
        one_pick: Whether the sets are within slots with one pick each, and those are what is drawn.
        variation: Q.
        heaviest: Each arm's greatest weight in any draw, played or not.
        below: The most that a reward could have been below its prediction.
        above: The most that it could have been above.
        scales: The unit of the bets on each arm: the rewards' range, over its first chance.
    """

    scoring: Scoring
    one_pick: bool
    variation: Variation
    heaviest: Floats
    below: Floats
    above: Floats
    scales: Floats

    @classmethod
    def of(
        cls,
        tally: ScoredTally,
        scoring: Scoring,
        one_pick: bool,
        model: RewardModel,
        variances: Floats,
    ) -> Self:
        """`variances` are those of one reward. The tally must have guesses."""
        assert tally.guesses is not None
        if math.isinf(model.high):
            # No range bounds a Gaussian. A standard deviation stands in for it, which rules out
            # a stop on a handful of rounds, and matters less and less after that.
            below = above = span = np.sqrt(variances)
        else:
            below = np.maximum(tally.guesses.highest - model.low, 0)
            above = np.maximum(model.high - tally.guesses.lowest, 0)
            span = np.full(scoring.size, model.high - model.low)
        scales = np.maximum(scoring.first_weights, 1) * span
        return cls(scoring, one_pick, tally.variation, tally.heaviest, below, above, scales)

    def spread(self, sets: Challengers, signs: Floats) -> tuple[Floats, Floats, Floats]:
        """Upper bounds on V, T and c of `bound`, for the terms y·(u - m). Each has shape (C,).

        `signs` has shape (K,). In slots with one pick, y must be an action, the negative of one,
        the difference of two, or one arm.
        """
        plus = signs > 0
        harm = np.where(plus, self.below, self.above)
        added = sets.total(plus.astype(float))
        if self.one_pick:
            overlap = np.maximum(added, sets.sizes - added)
        else:
            overlap = np.minimum(sets.sizes, self.scoring.largest_action).astype(float)
        levels = self.scoring.level_share * (2 * added - sets.sizes)
        squares = self.variation.along(sets, signs, overlap, levels)

        fall, rise = (sets.total(self.heaviest * harm * side) for side in (plus, ~plus))
        if isinstance(self.scoring, PageScoring):
            # A page has one residual, which is either low or high.
            fall += np.maximum(-levels, 0) * self.below.max()
            rise += np.maximum(levels, 0) * self.above.max()
            drop = np.maximum(fall, rise)
        else:
            drop = np.where(overlap > 1, fall + rise, np.maximum(fall, rise))

        # By Minkowski's inequality, the arms' own cube roots add up. They leave out a page's level.
        cubes = sets.total(np.cbrt(harm * self.variation.cubes)) ** 3
        return squares, np.minimum(np.where(levels == 0, cubes, np.inf), drop * squares), drop

    def deviations(
        self, sets: Challengers, signs: Floats, thresholds: Floats, totals: Floats | None = None
    ) -> Floats:
        """Shape (C,). How far y·S can be above the sum of the true values, at any time.

        If `totals` gives each y·S, only the sets that it leaves in most doubt get the full bound.
        """

        def bounded(bound: Callable[..., Floats], chosen: Ints) -> Floats:
            some = sets if len(chosen) == len(sets) else sets.take(chosen)
            return bound(*self.spread(some, signs), some.total(self.scales) / 2, thresholds[chosen])

        everything = np.arange(len(sets))
        if totals is None or len(sets) <= SHORTLIST:
            return bounded(deviation, everything)
        parts = np.array_split(everything, len(sets) // CHUNK + 1)
        found = np.concatenate([bounded(quick_deviation, part) for part in parts])
        hardest = lowest(totals - found, SHORTLIST)
        found[hardest] = bounded(deviation, hardest)
        return found


def rounding(sets: Challengers, means: Floats) -> Floats:
    """Shape (C,). What rounding could have added to each sum of means: no evidence."""
    return MEAN_ROUNDING * sets.total(np.abs(means))
