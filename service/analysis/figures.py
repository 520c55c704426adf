"""The tables of a log's view: its arms, metrics, segments and days."""

import math
from dataclasses import replace

import polars as pl

from service.analysis import adjusting
from service.analysis.coding import BLANK
from service.analysis.estimation import Measure
from service.analysis.limits import Confidence, Contrast
from service.analysis.log import ARM, DAY, STRATUM, Attribute, Log, Metric, cells_of, visitors_in
from service.analysis.view import Effect, Period
from service.api import replies

FEWEST_IN_A_SEGMENT = 20
MOST_SEGMENTS = 50  # of one column
MOST_PERIODS, MOST_CHARTED_ARMS = 400, 8


def finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def effect_of(contrast: Contrast, confidence: Confidence) -> Effect | None:
    difference = contrast.difference
    if math.isnan(difference.mean):
        return None
    lower, upper = difference.limits(confidence)
    relative = contrast.relative_limits(confidence) if contrast.other.mean > 0 else None
    return Effect(
        value=difference.mean,
        lower=finite(lower),
        upper=finite(upper),
        relative=relative and difference.mean / contrast.other.mean,
        relative_lower=relative and relative[0],
        relative_upper=relative and relative[1],
        p_value=None if confidence.is_sequential else finite(difference.p_value),
    )


class Figures:
    """Arms' own means are the log's plain ones. Only their differences are adjusted."""

    def __init__(self, log: Log, lines: list[Attribute], confidence: Confidence) -> None:
        self._log, self._lines, self._confidence = log, lines, confidence
        self._of_variants = confidence.shared(len(log.arms) - 1)
        self.plain, self.adjusted = self._measures(log.metrics[0])

    def _measures(self, metric: Metric) -> tuple[Measure, Measure]:
        plain = Measure(self._log, metric, by_strata=False)
        is_adjusted = self._lines or self._log.has(STRATUM)
        return plain, self._adjusted(self._log, metric) if is_adjusted else plain

    def _adjusted(self, log: Log, metric: Metric) -> Measure:
        values = adjusting.adjusted(log, metric, self._lines) if self._lines else None
        return Measure(log, metric, values)

    def lift(self, contrast: Contrast | None) -> Effect | None:
        return None if contrast is None else effect_of(contrast, self._of_variants)

    def arms(self, contrasts: dict[int, Contrast]) -> list[replies.ArmEstimate]:
        confidence, found = self._confidence.shared(len(self._log.arms)), []
        total = sum(sample.count for sample in self.plain.samples)
        for arm, name in enumerate(self._log.arms):
            estimate, count = self.plain.of(arm), self.plain.samples[arm].count
            lower, upper = estimate.limits(confidence)
            if self._log.metrics[0].is_binary:
                lower, upper = max(lower, 0), min(upper, 1)
            found.append(
                replies.ArmEstimate(
                    name=name,
                    count=count,
                    mean=finite(estimate.mean),
                    lower=finite(lower),
                    upper=finite(upper),
                    allocation=count / total if total else None,
                    lift=self.lift(contrasts.get(arm)),
                )
            )
        return found

    def metric(
        self, metric: Metric, reference: int | None, rival: int | None
    ) -> replies.MetricResult:
        plain, adjusted = self._measures(metric)
        arms = [
            replies.ArmMetric(
                name=name,
                count=plain.samples[arm].count,
                mean=finite(plain.of(arm).mean),
                lift=None
                if reference is None or reference == arm
                else self.lift(adjusted.contrast(arm, reference)),
            )
            for arm, name in enumerate(self._log.arms)
        ]
        lift = None if rival is None else arms[rival].lift
        return replies.MetricResult(name=metric.name, guarantee="conditional", lift=lift, arms=arms)

    def segments(self, arm: int, reference: int) -> list[replies.Segment]:
        """Their limits hold together, so that no segment stands out by chance."""
        parts = [
            (attribute.title, value, part)
            for attribute in self._log.segments
            for value, part in self._parts(attribute)
        ]
        confidence = self._of_variants.shared(len(parts))
        return [
            replies.Segment(
                attribute=title,
                value=value,
                visitors=part.visitors,
                action=[self._log.arms[arm]],
                lift=effect_of(
                    self._adjusted(part, part.metrics[0]).contrast(arm, reference), confidence
                ),
            )
            for title, value, part in parts
        ]

    def _parts(self, attribute: Attribute) -> list[tuple[str | None, Log]]:
        """Rare values come last, together, with no name."""
        assert attribute.labels is not None
        log, key = self._log, attribute.key
        sizes = visitors_in(log.rows, key).sort("n", key, descending=[True, False])
        common = sizes.filter(pl.col("n") >= FEWEST_IN_A_SEGMENT).head(MOST_SEGMENTS)[key].sort()
        chosen: list[tuple[str | None, pl.Expr]]
        chosen = [(attribute.labels[code], pl.col(key) == code) for code in common]
        if len(common) < len(sizes):
            chosen.append((None, ~pl.col(key).is_in(common.to_list())))
        return [(value, replace(log, rows=log.rows.filter(rows))) for value, rows in chosen]

    def periods(self) -> list[Period]:
        log, labels = self._log, self._log.days and self._log.days.labels
        if not labels or not 1 < len(labels) <= MOST_PERIODS or len(log.arms) > MOST_CHARTED_ARMS:
            return []
        means = [dict[str, float]() for _ in labels]
        cells = cells_of(log.rows, log.metrics[0], [DAY, ARM]).sort(ARM)
        for day, arm, mean in cells.select(DAY, ARM, "mean").iter_rows():
            means[day][log.arms[arm]] = mean
        days = zip(labels, means, strict=True)
        return [Period(label=label, means=own) for label, own in days if own and label != BLANK]
