"""A whole log, added up. Only its ids are remembered, and nothing else grows with its length."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from pfws_engine.hosting import MAX_MAGNITUDE, Mask, Moments
from service.experiments.outcomes.totals import moments_of_totals
from service.tabular.layout import Repeats
from service.tabular.log import Log
from service.tabular.names import Integers
from service.tabular.repeats import merged
from service.tabular.rows import BATCH_ROWS, Rows, in_batches
from service.tabular.strata import Strata


@dataclass(frozen=True, slots=True, order=True)
class Example:
    reward: float
    line: int
    arm: str


@dataclass(slots=True)
class Summary:
    arms: list[str]
    strata: Strata
    moments: Moments = field(default_factory=lambda: Moments.empty(0))
    rows: int = 0
    repeats: int = 0  # rewards that were merged into an earlier one
    trials: int = 0  # in totals
    sizes: Counter[int] = field(default_factory=Counter)  # how many events have so many arms
    # Single rewards, unclipped. A reward model that admits these three admits them all.
    least: Example | None = None
    greatest: Example | None = None
    fraction: Example | None = None  # between 0 and 1

    @property
    def examples(self) -> list[Example]:
        return [one for one in (self.least, self.greatest, self.fraction) if one is not None]

    @property
    def rounds(self) -> int:
        return self.sizes.total() + self.trials

    def moments_of(self, names: tuple[str, ...]) -> Moments:
        """In that order."""
        number = {name: number for number, name in enumerate(self.arms)}
        order = [number[name] for name in names]
        return self.moments.padded(len(number)).take(np.array(order))


def summarise(log: Log, repeats: Repeats | None, clip: tuple[float, float] | None) -> Summary:
    summary = Summary(log.arms.names, Strata(log))

    def parts() -> Iterator[Rows]:
        for block in log.blocks():
            summary.strata.note(block, rows := log.read(block))
            yield rows

    def batches() -> Iterator[Rows]:
        for rows in in_batches(parts()):
            summary.rows += len(rows)
            summary.repeats += rows.count
            yield rows

    if log.event is None:
        for rows in batches():
            _add(summary, rows, clip)
            summary.sizes += _histogram(rows.is_single.sum(axis=1))
    elif whole := merged(batches(), repeats, log.arms):
        for start in range(0, len(whole), BATCH_ROWS):
            _add(summary, whole.at(slice(start, start + BATCH_ROWS)), clip)
        summary.sizes = _histogram(_arms_of_each_event(whole))
    summary.repeats -= int(summary.moments.count.sum())
    return summary


def _add(summary: Summary, rows: Rows, clip: tuple[float, float] | None) -> None:
    size, is_single, is_total = len(summary.arms), rows.is_single, rows.is_total
    summary.moments = summary.moments.padded(size)
    if is_single.any():
        _note_examples(summary, rows, is_single)
        # A reward that is too large is refused by its example. Its square must not overflow first.
        rewards = rows.rewards[is_single].clip(*clip or (-MAX_MAGNITUDE, MAX_MAGNITUDE))
        summary.moments += Moments.of(size, rows.arms[is_single], rewards, np.ones(len(rewards)))
    if rows.trials is not None:
        trials = rows.trials[is_total]
        summary.trials += int(trials.sum())
        summary.moments += moments_of_totals(
            size, rows.arms[is_total], rows.rewards[is_total], trials
        )


def _note_examples(summary: Summary, rows: Rows, is_single: Mask) -> None:
    rewards = np.where(is_single, rows.rewards, np.nan)

    def example(place: np.intp) -> Example:
        row, column = divmod(place, rewards.shape[1])
        arm = summary.arms[rows.arms[row, column]]
        return Example(float(rewards[row, column]), int(rows.lines[row]), arm)

    least, greatest = example(np.nanargmin(rewards)), example(np.nanargmax(rewards))
    summary.least = min(summary.least or least, least)
    summary.greatest = max(summary.greatest or greatest, greatest)
    if summary.fraction is None and (is_fraction := (rewards > 0) & (rewards < 1)).any():
        summary.fraction = example(is_fraction.argmax())


def _arms_of_each_event(rows: Rows) -> Integers:
    """An event has one row with all its arms, or else a row for each."""
    assert rows.events is not None
    if rows.rewards.shape[1] > 1:
        return np.asarray(rows.is_single.sum(axis=1))
    return np.unique(rows.events[rows.is_single[:, 0]], return_counts=True)[1]


def _histogram(sizes: Integers) -> Counter[int]:
    counts = enumerate(np.bincount(sizes).tolist())
    return Counter({size: count for size, count in counts if size and count})
