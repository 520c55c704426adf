"""The geometry of a report's charts, which the template draws as SVG."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from service.wording import number

WIDTH, LEFT, RIGHT = 860, 170, 40
ROW_HEIGHT, AXIS_HEIGHT, LINES_HEIGHT, LINES_LEFT, TOP = 28, 28, 240, 70, 10
MOST_ROWS, MOST_LINES, MOST_TIME_LABELS, LONGEST_LABEL = 30, 8, 5, 22

Interval = tuple[float, float | None, float | None]  # an estimate and its limits
Tick = tuple[float, str]


@dataclass(frozen=True, slots=True)
class Scale:
    low: float
    high: float
    start: float
    end: float

    @classmethod
    def around(cls, values: Sequence[float], start: float, end: float) -> "Scale":
        low, high = min(values), max(values)
        margin = 0.05 * (high - low) or 0.05 * abs(high) or 1
        return cls(low - margin, high + margin, start, end)

    def at(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)

    @property
    def ticks(self) -> list[Tick]:
        """At round values."""
        rough = (self.high - self.low) / 7
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        counts = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [(self.at(count * step), number(count * step)) for count in counts]


@dataclass(frozen=True, slots=True)
class Bar:
    label: str
    y: float
    x: float
    ends: tuple[float, float] | None
    is_clear: bool  # of zero


@dataclass(frozen=True, slots=True)
class Intervals:
    caption: str
    bars: list[Bar]
    ticks: list[Tick]
    zero: float | None
    height: int


@dataclass(frozen=True, slots=True)
class Lines:
    caption: str
    points: dict[str, list[tuple[float, float]]]
    x_ticks: list[Tick]
    y_ticks: list[Tick]


def intervals(
    caption: str, rows: Sequence[tuple[str, Interval]], with_zero: bool
) -> Intervals | None:
    if not 0 < len(rows) <= MOST_ROWS:
        return None
    figures = [figure for _, interval in rows for figure in interval if figure is not None]
    scale = Scale.around(figures + [0.0] * with_zero, LEFT, WIDTH - RIGHT)
    bars = [
        Bar(
            label if len(label) <= LONGEST_LABEL else f"{label[: LONGEST_LABEL - 1]}…",
            (place + 0.5) * ROW_HEIGHT,
            scale.at(value),
            None if lower is None or upper is None else (scale.at(lower), scale.at(upper)),
            with_zero and lower is not None and upper is not None and (lower > 0 or upper < 0),
        )
        for place, (label, (value, lower, upper)) in enumerate(rows)
    ]
    zero = scale.at(0) if with_zero else None
    return Intervals(caption, bars, scale.ticks, zero, len(rows) * ROW_HEIGHT)


def lines(caption: str, steps: Sequence[tuple[str, Mapping[str, float]]]) -> Lines | None:
    """Each step has its label, and a value for some of the lines."""
    names = list(dict.fromkeys(name for _, values in steps for name in values))
    if len(steps) < 2 or not 0 < len(names) <= MOST_LINES:
        return None
    x = Scale.around([0, len(steps) - 1], LINES_LEFT, WIDTH - RIGHT)
    y = Scale.around([one for _, values in steps for one in values.values()], LINES_HEIGHT, TOP)
    points = {
        name: [
            (x.at(place), y.at(own[name])) for place, (_, own) in enumerate(steps) if name in own
        ]
        for name in names
    }
    labelled = range(0, len(steps), math.ceil(len(steps) / MOST_TIME_LABELS))
    labels = [(x.at(place), steps[place][0][:LONGEST_LABEL]) for place in labelled]
    return Lines(caption, points, labels, y.ticks)
