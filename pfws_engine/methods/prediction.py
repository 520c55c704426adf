"""Predicting a visitor's reward from their attributes.

It is a ridge regression on the last 5,000 visits, fitted again each time that the data double. A
category has a term for each common value. A number has a piecewise linear one, flat beyond its
outer quantiles, so a huge value does no harm. Unless the fit beats the plain mean on rounds left
out, there is no offset. No error rate rests on it.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pfws_engine.core.arrays import Floats
from pfws_engine.definition.attributes import FEWEST_VISITORS, Attributes, Kind

FEWEST_ROUNDS = 30
MOST_VALUES = 200  # of all the categories together
FEW_KNOTS, MANY_KNOTS = (0.01, 0.5, 0.99), (0.002, 0.05, 0.25, 0.5, 0.75, 0.95, 0.998)  # quantiles
ROUNDS_FOR_MANY_KNOTS = 500
PENALTIES = 4.0 ** np.arange(-2, 6)
LEAST_GAIN = 1.5  # standard errors, by which it must beat the plain mean on rounds left out


@dataclass(frozen=True, slots=True)
class Term:
    """What one attribute adds to a prediction.

    Attributes:
        missing: If the visitor lacks it.
        values: For a category's common values. A rare one adds nothing.
        knots: For a number, rising. The term is linear between them, and flat beyond.
        heights: The term at each knot.
    """

    missing: float
    values: dict[str, float]
    knots: tuple[float, ...]
    heights: tuple[float, ...]

    def at(self, value: str | float | None) -> float:
        if value is None:
            return self.missing
        if isinstance(value, str):
            return self.values.get(value, 0.0)
        knots, heights = self.knots, self.heights
        above = bisect_right(knots, value)
        if not 0 < above < len(knots):
            return heights[above and -1] if knots else 0.0
        share = (value - knots[above - 1]) / (knots[above] - knots[above - 1])
        return heights[above - 1] + share * (heights[above] - heights[above - 1])


@dataclass(frozen=True, slots=True)
class Predictor:
    """What `fit_predictor` returns. Its offsets lie from `lowest` to `highest`."""

    terms: dict[str, Term]
    intercept: float
    lowest: float
    highest: float

    def offset(self, attributes: Attributes) -> float:
        """How far this visitor's reward is likely to be above the average, for `assign`."""
        total = self.intercept
        for name, term in self.terms.items():
            total += term.at(attributes.get(name))
        return min(max(total, self.lowest), self.highest)


def fit_predictor(
    kinds: Mapping[str, Kind], attributes: Sequence[Attributes], rewards: Sequence[float]
) -> Predictor | None:
    """Learn from earlier rounds what a visitor's attributes say of their reward.

    Args:
        kinds: A definition's `attributes`.
        attributes: For each round, text for a category and a float for a number. Any may be absent.
        rewards: For each round, its reward, or the mean of its arms' rewards.

    Returns:
        The predictor, or None if there are few rounds, or the attributes explain nothing.
    """
    values = np.array(rewards, dtype=float)
    if len(values) < FEWEST_ROUNDS or not np.ptp(values):
        return None
    most = MOST_VALUES // max(sum(kind == "category" for kind in kinds.values()), 1)
    bases = {
        name: _Basis.of(kind, [row.get(name) for row in attributes], most)
        for name, kind in kinds.items()
    }
    features = np.hstack([basis.columns for basis in bases.values()])
    centres, level = features.mean(axis=0), values.mean()
    if (weights := _ridge(features - centres, values - level)) is None:
        return None
    ends = np.cumsum([basis.columns.shape[1] for basis in bases.values()])
    own = np.split(weights, ends[:-1])
    terms = {name: basis.term(part) for (name, basis), part in zip(bases.items(), own, strict=True)}
    lowest, highest = float(values.min() - level), float(values.max() - level)
    return Predictor(terms, -float(centres @ weights), lowest, highest)


@dataclass(frozen=True, slots=True, eq=False)
class _Basis:
    """One attribute's columns: whether it is missing, and then one for each value or knot."""

    values: list[str]
    knots: list[float]
    columns: Floats

    @classmethod
    def of(cls, kind: Kind, given: list[str | float | None], most_values: int) -> "_Basis":
        is_missing = np.array([value is None for value in given])
        if kind == "category":
            common = Counter(v for v in given if isinstance(v, str)).most_common(most_values)
            places = {
                v: place for place, (v, count) in enumerate(common) if count >= FEWEST_VISITORS
            }
            found = np.array([places.get(v, -1) if isinstance(v, str) else -1 for v in given])
            columns = found[:, None] == np.arange(len(places))
            return cls([*places], [], np.column_stack([is_missing, columns]).astype(float))
        numbers, knots = np.array(given, dtype=float), np.zeros(0)
        if not is_missing.all():
            # Of the distinct values, so that a heap of zeros does not take all the knots.
            quantiles = FEW_KNOTS if len(given) < ROUNDS_FOR_MANY_KNOTS else MANY_KNOTS
            knots = np.unique(np.quantile(np.unique(numbers[~is_missing]), quantiles))
        hats = [np.nan_to_num(np.interp(numbers, knots, peak)) for peak in np.eye(len(knots))]
        return cls([], knots.tolist(), np.column_stack([is_missing, *hats]).astype(float))

    def term(self, weights: Floats) -> Term:
        missing, *others = weights.tolist()
        values = dict(zip(self.values, others, strict=False))
        return Term(missing, values, tuple(self.knots), tuple(others) if self.knots else ())


def _ridge(features: Floats, values: Floats) -> Floats | None:
    """The weights, at the penalty that best predicts each round from the others. All is centred."""
    strengths, directions = np.linalg.eigh(features.T @ features)
    rotated, rounds = features @ directions, len(values)
    shrinking = 1 / (np.maximum(strengths, 0)[:, None] + PENALTIES)
    weights = shrinking * (rotated.T @ values)[:, None]
    leverages = rotated**2 @ shrinking + 1 / rounds
    errors = (values[:, None] - rotated @ weights) / np.maximum(1 - leverages, 1e-9)
    gains = (values[:, None] * rounds / (rounds - 1)) ** 2 - errors**2
    best = int(gains.mean(axis=0).argmax())
    if gains[:, best].mean() <= LEAST_GAIN * gains[:, best].std() / np.sqrt(rounds):
        return None
    return np.asarray(directions @ weights[:, best])
