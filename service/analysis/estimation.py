"""Arms' means and their differences, with limits.

One estimator serves every design. An arm's mean is that of its strata, each weighed by its share of
the whole log. Its variance is Welch's for independent rows. For clusters it is the delta method's,
with Bell and McCaffrey's correction, which is the paired t-test if each cluster has both arms.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.special import ndtri, stdtr, stdtrit

from service.analysis.balance import Floats
from service.analysis.log import ARM, CLUSTER, SIZE, STRATUM, WEIGHT, Log, Metric, grouped

FEWEST_CONSTANT = 10  # draws; fewer values that are all equal show nothing of the spread
NOTABLE_SKEW = 0.1  # of a difference's error; below it, a t-test's tails are near enough
LEAST_LOPSIDED = 1e-3  # below it, no outcome is skewed enough to be worth measuring
# The variances of the effects that the sequential limits bet on, in units of the outcome's.
PRIORS = np.array([1, 1e-2, 1e-4, 1e-6])


@dataclass(frozen=True, slots=True)
class Confidence:
    """`tail` is the chance of an error on each side. Sequential limits hold at every look."""

    tail: float
    is_sequential: bool = False

    def shared(self, among: int) -> "Confidence":
        return Confidence(self.tail / max(among, 1), self.is_sequential)

    def reach(self, freedom: float, draws: float) -> float:
        """How many standard errors the limits lie from the estimate."""
        tail = float(stdtr(np.inf, -self._boundary(draws))) if self.is_sequential else self.tail
        return -float(stdtrit(freedom, tail))

    def _boundary(self, draws: float) -> float:
        """Robbins's normal mixture, with the error shared among the priors."""
        gain = draws * PRIORS
        level = 2 * self.tail / len(PRIORS)
        return float(np.sqrt((1 + 1 / gain) * (np.log1p(gain) - 2 * math.log(level))).min())


@dataclass(frozen=True)
class Estimate:
    """`mean` is the estimate, and `centre` that of its limits. An unknown variance is NaN."""

    mean: float
    centre: float
    variance: float
    freedom: float
    draws: float  # that are independent
    scores: Floats | None = None  # each cluster's part in the error
    skew: float = 0.0  # of the error

    def reaches(self, confidence: Confidence) -> tuple[float, float]:
        """Downward and upward, in standard errors.

        A small arm that has missed the rare large values looks both worse and surer than it is. The
        first term of the t statistic's Cornish-Fisher expansion widens the limit on that side.
        """
        reach = confidence.reach(self.freedom, self.draws)
        wider = reach + abs(self.skew) * (2 * reach**2 + 1) / 6
        return (reach, wider) if self.skew > 0 else (wider, reach)

    def limits(self, confidence: Confidence) -> tuple[float, float]:
        if math.isnan(self.variance) or (not self.variance and self.draws < FEWEST_CONSTANT):
            return -math.inf, math.inf
        down, up = (reach * math.sqrt(self.variance) for reach in self.reaches(confidence))
        return self.centre - down, self.centre + up


UNKNOWN = Estimate(math.nan, math.nan, math.nan, math.nan, 0)


@dataclass(frozen=True)
class Contrast:
    """One arm against another. `coverage` is the share of the log in which both occur."""

    arm: Estimate
    other: Estimate
    coverage: float
    skew: float = 0.0

    @cached_property
    def covariance(self) -> float:
        if self.arm.scores is None or self.other.scores is None:
            return 0.0
        return float(self.arm.scores @ self.other.scores)

    @cached_property
    def difference(self) -> Estimate:
        both = self.arm, self.other
        apart = sum(one.variance for one in both)
        variance, value = max(apart - 2 * self.covariance, 0.0), self.arm.mean - self.other.mean
        if not min(one.draws for one in both) or math.isnan(apart) or not (variance or value):
            return Estimate(value, value, math.nan, math.nan, 0)
        draws, freedom = min(one.draws for one in both), min(one.freedom for one in both)
        if apart and not self.covariance and freedom < math.inf:  # Satterthwaite's
            freedom = 1 / sum((one.variance / apart) ** 2 / one.freedom for one in both)
        centre = self.arm.centre - self.other.centre
        return Estimate(value, centre, variance, freedom, draws, skew=self.skew)

    @property
    def statistic(self) -> float:
        """The normal deviate with the same p-value, or NaN."""
        return math.copysign(min(-float(ndtri(self.p_value / 2)), 40), self.difference.centre)

    @property
    def p_value(self) -> float:
        """Two-sided, for this comparison alone."""
        own = self.difference
        if not own.variance:
            return 0.0 if own.draws >= FEWEST_CONSTANT else math.nan
        t, skew = abs(own.centre) / math.sqrt(own.variance), abs(own.skew)
        if own.skew * own.centre < 0:  # the inverse of `reaches`
            t = max(math.sqrt(max(9 + 12 * skew * t - 2 * skew**2, 0)) - 3, 0) / (2 * skew)
        return 2 * float(stdtr(own.freedom, -t))

    def relative_limits(self, confidence: Confidence) -> tuple[float, float] | None:
        """Fieller's, which hold 0 just when the difference's do. None if the base may be 0."""
        own, top, base = self.difference, self.arm, self.other
        if math.isinf(own.limits(confidence)[0]):
            return None
        limits = []
        for side, reach in zip((-1, 1), own.reaches(confidence), strict=True):
            a = base.centre**2 - reach**2 * base.variance
            b = top.centre * base.centre - reach**2 * self.covariance
            c = top.centre**2 - reach**2 * top.variance
            if base.centre <= 0 or a <= 0:
                return None
            limits.append((b + side * math.sqrt(max(b * b - a * c, 0))) / a - 1)
        return limits[0], limits[1]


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
        leverage = self._weight / self.weights[self._stratum]
        influence = shares[self._stratum] * leverage
        errors = influence * (self._mean - self._means[self._stratum])
        errors *= np.sqrt(self._measure.inflation / np.maximum(1 - leverage, 1e-12))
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
        self._is_rate = metric.is_binary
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

    def of(self, arm: int) -> Estimate:
        return self.samples[arm].estimate(self.shares(arm)[0])

    def contrast(self, arm: int, other: int) -> Contrast:
        shares, coverage = self.shares(arm, other)
        first, second = (self.samples[one].estimate(shares) for one in (arm, other))
        return Contrast(first, second, coverage, self._skew_between(first.draws, second.draws))

    def _skew_between(self, own: float, other: float) -> float:
        """If the arms are alike. Between arms of one size, the skews cancel."""
        if self.is_plain_rate or not own or not other:
            return 0.0
        lopsidedness: float = (own**-2 - other**-2) / (1 / own + 1 / other) ** 1.5
        skew = self._skew * lopsidedness if abs(lopsidedness) > LEAST_LOPSIDED else 0.0
        return skew if abs(skew) > NOTABLE_SKEW else 0.0

    @cached_property
    def _skew(self) -> float:
        """Of one draw. A summary shows none, unless it is of clicks."""
        if self._values is not None:
            return self._values.skew() or 0.0
        rate = self.of(0).mean
        return (
            (1 - 2 * rate) / math.sqrt(rate * (1 - rate)) if self._is_rate and 0 < rate < 1 else 0.0
        )


def cells_of(rows: pl.DataFrame, metric: Metric, keys: list[str]) -> pl.DataFrame:
    values = pl.col(metric.key)
    if rows[metric.key].has_nulls():
        rows = rows.drop_nulls(metric.key)
    count, squares = pl.len(), values.var(ddof=0) * pl.len().cast(pl.Float64)
    weight, mean = count, values.mean()
    for key in {SIZE, WEIGHT}.intersection(rows.columns):
        weight = pl.col(key).sum()
        mean = (pl.col(key) * values).sum() / weight
    if SIZE in rows.columns:
        between = pl.col(SIZE) * (values - mean) ** 2
        count, squares = weight, pl.col(metric.squares).sum() + between.sum()
    return grouped(rows, keys, count=count, weight=weight, mean=mean, squares=squares)
