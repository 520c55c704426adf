"""Served traffic against a holdout: two groups, drawn at fixed chances.

It is the randomised rule for two arms. See "Holdouts and guardrails" in docs/stopping.md.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pfws_engine.bets.bernstein import BernsteinTest, Spread, weights_near
from pfws_engine.error_budget.parts import VALUE_SHARE
from pfws_engine.reports.differences import Difference, with_relative

BETS = BernsteinTest(weights_near(1 / 16, 0.8))  # they favour lifts from a few percent to a third
FEWEST_UNBOUNDED = 30  # values in each group, before their spread may stand in for a range


@dataclass(frozen=True, slots=True)
class Group:
    """One group's sums. With its chance p and a guess m of its mean, every round scores

        u = m + [in this group]·(value - m)/p

    whose expectation is the group's mean at that moment.

    Attributes:
        count: How many values it has.
        total: Their sum.
        scores: Σ u.
        squares: Σ (u - m)².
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
    """The sums of one metric. The very first value only starts the guesses, and has no score."""

    served: Group = Group()
    held_out: Group = Group()

    def after(self, rounds: Iterable[tuple[bool, float]], share: float) -> "Split":
        """The sums after these rounds, each saying whether it was held out, and its value.

        Give them in the order of their assignment. `share` is the chance of being held out.
        """
        groups, chances = (self.served, self.held_out), (1 - share, share)
        counts, totals = [one.count for one in groups], [one.total for one in groups]
        scores, squares = [one.scores for one in groups], [one.squares for one in groups]
        for own, value in rounds:
            if seen := counts[0] + counts[1]:
                level = (totals[0] + totals[1]) / seen
                guesses = [(totals[group] + level) / (counts[group] + 1) for group in (0, 1)]
                residual = (value - guesses[own]) / chances[own]
                scores[own] += guesses[own] + residual
                scores[1 - own] += guesses[1 - own]
                squares[own] += residual**2
            counts[own] += 1
            totals[own] += value
        return Split(*map(Group, counts, totals, scores, squares))

    def difference(self, share: float, low: float, high: float, delta: float) -> Difference | None:
        """The served mean less the holdout's, on average over the rounds so far.

        With probability 1 - δ, its bounds hold at all times. Values lie from `low` to `high`. If
        those are infinite, the values' spread stands in, and the bounds are only asymptotic.
        """
        served, held_out = self.served, self.held_out
        if not (served.count and held_out.count):
            return None
        rounds, squares = served.count + held_out.count - 1, served.squares + held_out.squares
        value, width = (served.scores - held_out.scores) / rounds, high - low
        if math.isinf(width):
            if min(served.count, held_out.count) < FEWEST_UNBOUNDED or not squares:
                return Difference(value, None, None)
            width = math.sqrt(squares / rounds * share * (1 - share))
        largest = np.full(2, width / min(share, 1 - share))  # no |u - m| can be more
        thresholds = np.log(2 / delta / np.array([1 - VALUE_SHARE, VALUE_SHARE]))
        variations = np.array([squares, held_out.squares])
        spread = Spread(variations, largest * variations, largest, largest)
        sums = BETS.deviation(spread, thresholds)
        reach, base_reach = (sums / rounds).tolist()
        estimate, lower, upper = np.clip(
            [value, value - reach, value + reach], low - high, high - low
        ).tolist()
        base = held_out.scores / rounds
        bases = (base, base - base_reach, base + base_reach)
        return with_relative(Difference(estimate, lower, upper), *bases, lowest_reward=low)
