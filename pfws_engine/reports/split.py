"""One metric of a variant against a baseline, on rounds that were drawn between the two.

It is the randomised rule for one swap. See "Metrics and guardrails" in docs/internals/stopping.md.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pfws_engine.bets.bernstein import BernsteinTest, Spread, weights_near
from pfws_engine.core.arrays import CANCELLATION
from pfws_engine.error_budget.parts import VALUE_SHARE
from pfws_engine.reports.differences import Difference, with_relative

BETS = BernsteinTest(weights_near(1 / 16, 0.8))  # they favour lifts from a few percent to a third
FEWEST_UNBOUNDED = 30  # values on each side, before their spread may stand in for a range
LEAST_WEIGHT = 1e-9  # less is what rounding has left of removed rounds
# Whether it drew the baseline, the chance of that, its value, and two guesses of the value: the
# usual one, and this visitor's own. With no usual one, the round is counted but has no weight.
SplitRound = tuple[bool, float, float, float | None, float]


@dataclass(frozen=True, slots=True)
class Side:
    """One side's sums. With its chance p and a guess m of the value, every round scores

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

    def plus(self, other: "Side", sign: int) -> "Side":
        count = max(self.count + sign * other.count, 0)
        total = self.total + sign * other.total if count else 0.0
        # After a removal, at least what rounding may have hidden.
        squares = max(self.squares + sign * other.squares, CANCELLATION * self.squares)
        return Side(count, total, self.scores + sign * other.scores, squares)


@dataclass(frozen=True, slots=True)
class Split:
    """The sums of one metric. They add up in any order.

    Attributes:
        weight: Σ w.
        explained: What the baseline's squares would have in addition, by the usual guesses.
    """

    variant: Side = Side()
    baseline: Side = Side()
    weight: float = 0.0
    explained: float = 0.0

    @classmethod
    def of(cls, rounds: Iterable[SplitRound]) -> "Split":
        """No round's guesses may depend on its own draw or value, or on a later round's."""
        counts, totals, squares, residuals = [0, 0], [0.0, 0.0], [0.0, 0.0], [0.0, 0.0]
        weight = guesses = explained = 0.0
        for own, baseline_chance, value, usual, guess in rounds:
            counts[own] += 1
            totals[own] += value
            if usual is not None:
                share = min(baseline_chance, 1 - baseline_chance)
                chance = baseline_chance if own else 1 - baseline_chance
                residual, shift = share * (value - guess) / chance, share * (guess - usual)
                residuals[own] += residual
                squares[own] += residual * residual
                explained += shift * (shift + 2 * residual * own)
                guesses += share * guess
                weight += share
        scores = (guesses + residual for residual in residuals)
        variant, baseline = map(Side, counts, totals, scores, squares)
        return cls(variant, baseline, weight, explained)

    def plus(self, other: "Split", sign: int = 1) -> "Split":
        """A `sign` of -1 takes some of its own rounds out again."""
        variant = self.variant.plus(other.variant, sign)
        baseline = self.baseline.plus(other.baseline, sign)
        if not (variant.count or baseline.count):
            return Split()
        weight, explained = (
            self.weight + sign * other.weight,
            self.explained + sign * other.explained,
        )
        return Split(variant, baseline, weight, explained)

    @property
    def means(self) -> tuple[float, float] | None:
        """The variant's and the baseline's, over the same times."""
        if not (self.variant.count and self.baseline.count and self.weight > LEAST_WEIGHT):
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
        base_squares = max(baseline.squares + self.explained, 0)
        variations, largest = np.array([squares, squares, base_squares]), np.full(3, width)
        spread = Spread(variations, largest * variations, largest, largest)
        below, above, base_reach = (BETS.deviation(spread, -np.log(deltas)) / self.weight).tolist()
        estimate, lower, upper = np.clip(
            [value, value - below, value + above], low - high, high - low
        ).tolist()
        bases = (base, base - base_reach, base + base_reach)
        return with_relative(Difference(estimate, lower, upper), *bases, lowest_reward=low)
