"""One reward for each event and arm, however many rows they have."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from pfws_engine.hosting import Floats, Mask
from service.errors import Invalid
from service.tabular.header import bad_file, setting
from service.tabular.layout import Repeats
from service.tabular.names import ArmNames, Integers
from service.tabular.rows import Rows, joined

GROWTH = 3  # new rows for each kept one, before they are sorted together; more saves time


def merged(batches: Iterable[Rows], rule: Repeats | None, arms: ArmNames) -> Rows | None:
    """None if there are no rows. Its memory grows with the events, and not with their repeats."""
    parts: list[Rows] = []
    for batch in batches:
        parts.append(batch)
        if sum(map(len, parts[1:])) >= GROWTH * len(parts[0]):
            parts = [_merged(joined(parts), rule, arms)]
    return _merged(joined(parts), rule, arms) if parts else None


def _merged(rows: Rows, rule: Repeats | None, arms: ArmNames) -> Rows:
    assert rows.events is not None
    # An export can have both a total and a single reward for one event and arm.
    keys = rows.events + 2 * rows.arms[:, 0] + rows.is_total[:, 0]
    ordered = np.sort(keys)
    is_first = np.append(True, ordered[1:] != ordered[:-1])
    if is_first.all():
        return replace(rows, ids="")

    groups = _Groups(keys, np.flatnonzero(is_first), rows.times if rule == "first" else None)
    kept = rows.at(groups.first_rows())
    rewards = groups.fold(rows.rewards, rule)
    trials = None if rows.trials is None else groups.fold(rows.trials, rule)
    if rule is None:
        is_other = groups.differs(rows.rewards, rewards)
        if rows.trials is not None and trials is not None:
            is_other |= groups.differs(rows.trials, trials)
        if is_other.any():
            row, column = np.argwhere(is_other)[0]
            raise _conflict(rows, keys, row, column, arms)
    return replace(kept, rewards=rewards, trials=trials)


class _Groups:
    """The rows that share each key. The first is the earliest, or else the highest in the file."""

    def __init__(self, keys: Integers, starts: Integers, times: Floats | None) -> None:
        self._by_time = np.arange(len(keys)) if times is None else times.argsort(kind="stable")
        self._ranks, self._starts = keys[self._by_time].argsort(), starts
        self._order = self._by_time[self._ranks]

    def first_rows(self) -> Integers:
        return self._by_time[np.minimum.reduceat(self._ranks, self._starts)]

    def fold(self, values: Floats, rule: Repeats | None) -> Floats:
        """From shape (N, W) to a row for each group. Blanks are passed over."""
        grouped, starts = values[self._order], self._starts
        is_blank = np.isnan(grouped)
        if rule == "max":
            folded = np.fmax.reduceat(grouped, starts)
        elif rule == "sum":
            folded = np.add.reduceat(np.where(is_blank, 0, grouped), starts)
        else:
            ranks = np.where(is_blank, len(values) - 1, self._ranks[:, None])
            firsts = self._by_time[np.minimum.reduceat(ranks, starts)]
            folded = np.take_along_axis(values, firsts, axis=0)
        return np.where(np.logical_and.reduceat(is_blank, starts), np.nan, folded)

    def differs(self, values: Floats, folded: Floats) -> Mask:
        """Shape (N, W). Where a value is not its group's."""
        expected = np.empty_like(values)
        expected[self._order] = folded.repeat(np.diff(self._starts, append=len(values)), axis=0)
        return np.asarray((values != expected) & ~np.isnan(values))


def _conflict(rows: Rows, keys: Integers, row: int, column: int, arms: ArmNames) -> Invalid:
    earlier = np.flatnonzero((keys == keys[row]) & ~np.isnan(rows.rewards[:, column]))[0]
    event = rows.ids.split("\0")[row - len(rows)]  # the rows that were merged before have no ids
    return bad_file(
        f"event {event[:80]!r} has another reward for arm {arms.names[rows.arms[row, column]]!r} on"
        f" line {rows.lines[earlier]}; say which counts, with first, sum or max as"
        f" {setting('repeats')}, or give each observation an event id of its own",
        int(rows.lines[row]),
    )
