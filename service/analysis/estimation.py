"""Arms' means and their differences, with their errors.

One estimator serves every design. An arm's mean is that of its strata, each weighed by its share of
the whole log. Its variance is Welch's for independent rows. For clusters it is the delta method's,
with Bell and McCaffrey's correction, which is the paired t-test if each cluster has both arms.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from service.analysis.limits import UNKNOWN, Contrast, Estimate
from service.analysis.log import ARM, CLUSTER, SIZE, STRATUM, Floats, Log, Metric, cells_of

NOTABLE_SKEW = 0.1  # of an estimate's error; below it, a t-test's tails are near enough
LEAST_LOPSIDED = 1e-3  # below it, no outcome is skewed enough to be worth measuring
CLEARLY_POSITIVE = 3  # standard errors; a mean nearer to 0 may be of gains and losses


class Sample:
    """One arm's values of one metric, as cells: a row for each stratum and cluster."""

    def __init__(self, cells: pl.DataFrame, measure: "Measure") -> None:
        self._measure, self._stratum = measure, cells[STRATUM].to_numpy()
        self._cluster = cells[CLUSTER].to_numpy() if measure.clusters else None
        count, self._weight, self._mean, squares = (
            cells[name].to_numpy() for name in ("count", "weight", "mean", "squares")
        )
        self.count, self.weights = int(count.sum()), self._by_stratum(self._weight)
        self.draws = self._by_stratum(count if self._cluster is None else np.ones(len(count)))
        self._means = self._by_stratum(self._weight * self._mean) / np.maximum(self.weights, 1e-300)
        self._squares = self._by_stratum(squares)

    def _by_stratum(self, values: Floats) -> Floats:
        return np.bincount(self._stratum, values, self._measure.strata).astype(float)

    @cached_property
    def spreads(self) -> tuple[Floats, Floats]:
        """In each stratum: how many independent draws there are, and the variance of one."""
        if self._cluster is None:
            return self.draws, self._squares / np.maximum(self.draws - 1, 1)
        leverage, errors = self._errors
        draws = 1 / np.maximum(self._by_stratum(leverage**2), 1e-12)
        return draws, self._by_stratum(errors**2) * draws

    @cached_property
    def _errors(self) -> tuple[Floats, Floats]:
        """Each cell's part in its stratum's weight, and in the error of its mean."""
        leverage = self._weight / self.weights[self._stratum]
        errors = leverage * (self._mean - self._means[self._stratum])
        return leverage, errors / np.sqrt(np.maximum(1 - leverage, 1e-12))

    def estimate(self, shares: Floats) -> Estimate:
        """With these shares of the strata."""
        if not self.count or not shares.any():
            return UNKNOWN
        is_used, mean = shares > 0, float(shares @ self._means)
        draws = self.draws[is_used]
        if self._measure.is_plain_rate:
            # Agresti and Caffo: one more success and one more failure keep small counts honest.
            rate = (mean * self.count + 1) / (self.count + 2)
            return Estimate(mean, rate, rate * (1 - rate) / (self.count + 2), math.inf, self.count)
        if draws.min() < 2:
            return Estimate(mean, mean, math.nan, math.nan, draws.sum())
        if self._cluster is not None:
            return self._of_clusters(shares, mean)
        parts = shares[is_used] ** 2 * self._squares[is_used] / (draws * (draws - 1))
        variance = float(parts.sum())
        freedom = 1 / ((parts / variance) ** 2 / (draws - 1)).sum() if variance else math.inf
        return Estimate(mean, mean, variance * self._measure.inflation, freedom, draws.sum())

    def _of_clusters(self, shares: Floats, mean: float) -> Estimate:
        assert self._cluster is not None
        influence, errors = (shares[self._stratum] * part for part in self._errors)
        errors *= math.sqrt(self._measure.inflation)
        scores = np.bincount(self._cluster, errors, self._measure.clusters).astype(float)
        # Kish's count: a few large clusters among many small ones are still only a few.
        draws = 1 / float((np.bincount(self._cluster, influence) ** 2).sum())
        return Estimate(mean, mean, float(scores @ scores), max(draws - 1, 1), draws, scores)


class Measure:
    """One metric, for all the arms.

    `adjusted` has its values less what covariates predict, and the factor for their variance.
    """

    def __init__(
        self,
        log: Log,
        metric: Metric,
        adjusted: tuple[pl.Series, float] | None = None,
        by_strata: bool = True,
    ) -> None:
        keys = [ARM] + [STRATUM] * (by_strata and log.has(STRATUM)) + [CLUSTER] * log.has(CLUSTER)
        rows = log.rows.with_columns(adjusted[0].alias(metric.key)) if adjusted else log.rows
        cells = cells_of(rows, metric, keys)
        if STRATUM not in keys:
            cells = cells.with_columns(pl.lit(0, pl.UInt32).alias(STRATUM))
        self.strata = int(np.max(cells[STRATUM].to_numpy(), initial=0)) + 1
        self.clusters = 0
        if log.has(CLUSTER):
            self.clusters = int(np.max(cells[CLUSTER].to_numpy(), initial=0)) + 1
        self._cells, self._is_rate = cells, metric.is_binary
        self._values = (
            cells["mean"] if self.clusters else None if log.has(SIZE) else rows[metric.key]
        )
        self.inflation = adjusted[1] if adjusted else 1.0
        self.is_plain_rate = metric.is_binary and keys == [ARM] and not adjusted
        of_arm = cells.partition_by(ARM, as_dict=True)
        empty = cells.clear()
        self.samples = [Sample(of_arm.get((arm,), empty), self) for arm in range(len(log.arms))]
        self._weights: Floats = sum((one.weights for one in self.samples), np.zeros(self.strata))

    def shares(self, *arms: int) -> tuple[Floats, float]:
        """Of the strata in which all these arms can be measured, and those strata's of the log."""
        fewest = 2 if self.strata > 1 else 1
        weights = self._weights * np.all(
            [self.samples[arm].draws >= fewest for arm in arms], axis=0
        )
        total = float(weights.sum())
        return (weights / total, total / self._weights.sum()) if total else (weights, 0.0)

    def of(self, arm: int, shares: Floats | None = None) -> Estimate:
        """With these shares of the strata, or else those in which it can be measured."""
        shares = self.shares(arm)[0] if shares is None else shares
        own = self.samples[arm].estimate(shares)
        if not own.draws:
            return own
        if self.is_plain_rate:
            return replace(own, skew=_if_notable(_skew_of_rate(own.centre) / math.sqrt(own.draws)))
        skew, floor = self._if_alike(shares, arm)
        return replace(own, skew=skew, floors=(floor * (skew < 0), floor * (skew > 0)))

    def contrast(self, arm: int, other: int) -> Contrast:
        shares, coverage = self.shares(arm, other)
        first, second = (self.samples[one].estimate(shares) for one in (arm, other))
        if not first.draws or not second.draws:
            return Contrast(first, second, coverage)
        skew, floor = self._if_alike(shares, arm, other)
        # Either arm may be the small one in some stratum, even where their skews cancel.
        down, up = (floor * (side * skew > 0 or self.strata > 1) for side in (-1, 1))
        return Contrast(first, second, coverage, skew, (down, up))

    def _if_alike(self, shares: Floats, *arms: int) -> tuple[float, float]:
        """The skew and variance of an arm's mean, less another's, if the arms' values are alike.

        Between arms of one size, the skews cancel.
        """
        is_used = shares > 0
        parts = [shares[is_used] / self.samples[arm].spreads[0][is_used] for arm in arms]
        second = shares[is_used] * sum(parts)
        third = shares[is_used] * (parts[0] ** 2 - sum(part**2 for part in parts[1:]))
        lopsidedness = float(third.sum() / second.sum() ** 1.5)
        skew = self._skew * lopsidedness if abs(lopsidedness) > LEAST_LOPSIDED else 0.0
        pooled = self._pooled(arms) if len(arms) > 1 else self._pooled_of_all
        return _if_notable(skew), float(second @ pooled[is_used]) * self.inflation

    @cached_property
    def _pooled_of_all(self) -> Floats:
        return self._pooled(range(len(self.samples)))

    def _pooled(self, arms: Iterable[int]) -> Floats:
        """The variance of one draw in each stratum, within arms."""
        squares, freedom = np.zeros(self.strata), np.zeros(self.strata)
        for sample in (self.samples[arm] for arm in arms):
            draws, variances = sample.spreads
            spare = (draws - 1) * (sample.draws > 1) * ~np.isnan(variances)
            squares, freedom = squares + spare * np.nan_to_num(variances), freedom + spare
        return squares / np.maximum(freedom, 1e-12)

    @cached_property
    def _skew(self) -> float:
        """Of one draw. A summary of amounts gets the least that values from 0 up could have."""
        if self._values is not None:
            return self._values.skew() or 0.0
        count = float(self._weights.sum())
        mean = float(self._cells["mean"].dot(self._cells["weight"]) or 0) / count
        if self._is_rate:
            return _skew_of_rate(mean)
        spread = math.sqrt(self._pooled_of_all @ self._weights / count)
        is_long_tailed = CLEARLY_POSITIVE * spread / math.sqrt(count) < mean < spread
        return spread / mean - mean / spread if is_long_tailed else 0.0


def _skew_of_rate(rate: float) -> float:
    return (1 - 2 * rate) / math.sqrt(rate * (1 - rate)) if 0 < rate < 1 else 0.0


def _if_notable(skew: float) -> float:
    return skew if abs(skew) > NOTABLE_SKEW else 0.0
