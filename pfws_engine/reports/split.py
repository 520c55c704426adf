"""One metric of a variant against a baseline, on rounds that were drawn between the two.

It is the randomised rule for one swap. See "Metrics and guardrails" in docs/stopping.md.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pfws_engine.bets.bernstein import BernsteinTest, Spread, weights_near
from pfws_engine.error_budget.parts import VALUE_SHARE
from pfws_engine.reports.differences import Difference, with_relative

BETS = BernsteinTest(weights_near(1 / 16, 0.8))  # they favour lifts from a few percent to a third
FEWEST_UNBOUNDED = 30  # values on each side, before their spread may stand in for a range
SplitRound = tuple[
    bool, float, float
]  # whether it drew the baseline, the chance of that, its value


@dataclass(frozen=True, slots=True)
class Side:
    """One side's sums. With its chance p and a guess m of its mean, every round scores

        u = m + [on this side]·(value - m)/p

    whose expectation is the side's mean at that moment. The round weighs w = min(p, 1 - p).

    Attributes:
        count: How many values it has.
        total: Their sum.
        scores: Σ w·u.
        squares: Σ w²(u - m)².
    """

    count: int = 0
    total: float = 0.0
    scores: float = 0.0
    squares: float = 0.0

    @property
    def mean(self) -> float | None:
        return self.total / self.count if self.count else None


@dataclass(frozen=True, slots=True)
class Split:
    """The sums of one metric. The very first value only starts the guesses, and has no weight."""

    variant: Side = Side()
    baseline: Side = Side()
    weight: float = 0.0

    def after(self, rounds: Iterable[SplitRound]) -> "Split":
        """The sums after these rounds. Give them in the order of their assignment."""
        sides, weight = (self.variant, self.baseline), self.weight
        counts, totals = [side.count for side in sides], [side.total for side in sides]
        scores, squares = [side.scores for side in sides], [side.squares for side in sides]
        for own, baseline_chance, value in rounds:
            if seen := counts[0] + counts[1]:
                level, other = (totals[0] + totals[1]) / seen, not own
                share = min(baseline_chance, 1 - baseline_chance)
                guess = (totals[own] + level) / (counts[own] + 1)
                residual = (
                    share * (value - guess) / (baseline_chance if own else 1 - baseline_chance)
                )
                scores[own] += share * guess + residual
                scores[other] += share * (totals[other] + level) / (counts[other] + 1)
                squares[own] += residual * residual
                weight += share
            counts[own] += 1
            totals[own] += value
        variant, baseline = map(Side, counts, totals, scores, squares)
        return Split(variant, baseline, weight)

    @property
    def means(self) -> tuple[float, float] | None:
        """The variant's and the baseline's, over the same times."""
        if not (self.variant.count and self.baseline.count):
            return None
        return self.variant.scores / self.weight, self.baseline.scores / self.weight

    @property
    def standard_error(self) -> float:
        """Roughly, that of the difference. Any limit lies several of these away."""
        return math.sqrt(self.variant.squares + self.baseline.squares) / (self.weight or 1)

    def difference(
        self, low: float, high: float, lower_delta: float, upper_delta: float
    ) -> Difference | None:
        """The variant's mean less the baseline's, on weighted average over the rounds so far.

        Each limit ever fails with at most its own δ. Values lie from `low` to `high`. If those are
        infinite, the values' spread stands in, and the limits are only asymptotic.
        """
        if (means := self.means) is None:
            return None
        variant, baseline, (mean, base) = self.variant, self.baseline, means
        value, width, squares = mean - base, high - low, variant.squares + baseline.squares
        if math.isinf(width):
            if min(variant.count, baseline.count) < FEWEST_UNBOUNDED or not squares:
                return Difference(value, None, None)
            width = math.sqrt(squares / self.weight)
        deltas = (1 - VALUE_SHARE) * np.array([lower_delta, upper_delta])
        deltas = np.append(deltas, VALUE_SHARE * min(lower_delta, upper_delta))
        variations, largest = np.array([squares, squares, baseline.squares]), np.full(3, width)
        spread = Spread(variations, largest * variations, largest, largest)
        below, above, base_reach = (BETS.deviation(spread, -np.log(deltas)) / self.weight).tolist()
        estimate, lower, upper = np.clip(
            [value, value - below, value + above], low - high, high - low
        ).tolist()
        bases = (base, base - base_reach, base + base_reach)
        return with_relative(Difference(estimate, lower, upper), *bases, lowest_reward=low)
