"""An estimate's limits and p-value, from its variance, its skew and the confidence asked for."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from service.analysis.log import Floats

FEWEST_CONSTANT = 10  # draws; fewer values that are all equal show nothing of the spread
ROUNDING = 1e-12  # relative; means that are closer differ only by how their sums were rounded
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
    """`mean` is the estimate, and `centre` that of its limits. An unknown variance is NaN.

    A small arm that has missed the rare large values looks both worse and surer than it is, and
    `skew` and `floors` widen the limit on that side.
    """

    mean: float
    centre: float
    variance: float
    freedom: float
    draws: float  # that are independent
    scores: Floats | None = None  # each cluster's part in the error
    skew: float = 0.0  # of the error
    floors: tuple[float, float] = (0.0, 0.0)  # under the variance, downward and upward

    def margins(self, confidence: Confidence) -> list[float]:
        """Downward and upward, with the first term of t's Cornish-Fisher expansion."""
        reach = confidence.reach(self.freedom, self.draws)
        return [
            max(
                (reach + max(skew, 0) * (2 * reach**2 + 1) / 6) * math.sqrt(self.variance),
                reach * math.sqrt(floor),
            )
            for skew, floor in zip((-self.skew, self.skew), self.floors, strict=True)
        ]

    def limits(self, confidence: Confidence) -> tuple[float, float]:
        if not self._has_limits:
            return -math.inf, math.inf
        down, up = self.margins(confidence)
        return self.centre - down, self.centre + up

    @property
    def p_value(self) -> float:
        """Two-sided: the error at which a limit is 0."""
        if not self._has_limits:
            return math.nan
        skew, floor = (-self.skew, self.floors[0])
        if self.centre < 0:
            skew, floor = self.skew, self.floors[1]
        t = abs(self.centre) / math.sqrt(self.variance) if self.variance else math.inf
        if skew > 0:
            t = max(math.sqrt(max(9 + 12 * skew * t - 2 * skew**2, 0)) - 3, 0) / (2 * skew)
        if floor:
            t = min(t, abs(self.centre) / math.sqrt(floor))
        return 2 * float(stdtr(self.freedom, -t))

    @property
    def _has_limits(self) -> bool:
        return self.variance > 0 or (self.variance == 0 and self.draws >= FEWEST_CONSTANT)


UNKNOWN = Estimate(math.nan, math.nan, math.nan, math.nan, 0)


@dataclass(frozen=True)
class Contrast:
    """One arm against another. `coverage` is the share of the log in which both occur."""

    arm: Estimate
    other: Estimate
    coverage: float
    skew: float = 0.0
    floors: tuple[float, float] = (0.0, 0.0)  # under the sum of the two variances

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
        rounding = ROUNDING * abs(self.other.mean)
        is_level = math.sqrt(variance) <= rounding and abs(value) <= rounding
        if not min(one.draws for one in both) or math.isnan(apart) or is_level:
            value = 0.0 if is_level else value
            return Estimate(value, value, math.nan, math.nan, 0)
        draws, freedom = min(one.draws for one in both), min(one.freedom for one in both)
        if apart and not self.covariance and freedom < math.inf:  # Satterthwaite's
            freedom = 1 / sum((one.variance / apart) ** 2 / one.freedom for one in both)
        centre = self.arm.centre - self.other.centre
        down, up = (max(floor - 2 * self.covariance, 0) if floor else 0 for floor in self.floors)
        return Estimate(value, centre, variance, freedom, draws, skew=self.skew, floors=(down, up))

    @property
    def statistic(self) -> float:
        """The normal deviate with the same p-value, or NaN."""
        own = self.difference
        return math.copysign(min(-float(ndtri(own.p_value / 2)), 40), own.centre)

    def relative_limits(self, confidence: Confidence) -> tuple[float, float] | None:
        """Fieller's, which hold 0 just when the difference's do. None if the base may be 0."""
        own, top, base = self.difference, self.arm, self.other
        if math.isinf(own.limits(confidence)[0]):
            return None
        limits = []
        for side, margin in zip((-1, 1), own.margins(confidence), strict=True):
            reach = margin / math.sqrt(own.variance) if own.variance else 0.0
            a = base.centre**2 - reach**2 * base.variance
            b = top.centre * base.centre - reach**2 * self.covariance
            c = top.centre**2 - reach**2 * top.variance
            if base.centre <= 0 or a <= 0:
                return None
            limits.append((b + side * math.sqrt(max(b * b - a * c, 0))) / a - 1)
        return limits[0], limits[1]
