"""How a log's rows fall on its days, experiments or metrics, which pooling them could hide."""

import math
import re
from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from pfws_engine.hosting import Floats
from service.tabular import titles
from service.tabular.log import Log
from service.tabular.names import Integers
from service.tabular.rows import Rows
from service.tabular.shapes import ColumnForEachArm
from service.tabular.table import Block

MOST_PERIODS = 400  # any later ones count as one
MOST_ARMS = 100  # likewise
PROBES = 8  # cells of a block that must agree, for all of it to be taken as one period
SURPRISE = 14.0  # steady shares look so uneven with a chance of about e^-14
NOTABLE_SHARE = 0.02  # of the rows, that would have to change arms to make the shares steady
# The start of an epoch time that changes about daily, or what comes before a time of day.
_DAY = re.compile(r"\s*(?:[0-9]{5}(?=[0-9]{5})|.+?(?=[ T][0-9]{1,2}:))")


class Periods:
    """Counts each arm's rows or trials by a column of dates. It reads none as a date."""

    def __init__(self, title: str, place: int) -> None:
        self.title, self._place = title, place
        self._day: slice | None = None
        self._numbers: dict[str, int] = {}
        self._counts: Floats = np.zeros(MOST_PERIODS * MOST_ARMS)

    def note(self, block: Block, rows: Rows) -> None:
        periods = self._periods(block.columns[self._place])
        places = periods * MOST_ARMS + rows.arms[:, 0].clip(max=MOST_ARMS - 1).astype(np.int64)
        trials = 1.0 if rows.trials is None else np.where(rows.is_total, rows.trials, 0)[:, 0]
        np.add.at(self._counts, places, trials)

    def are_uneven(self, rounds: int) -> bool:
        """Pearson's test, with Laurent and Massart's bound. A round may have many rows."""
        counts = self._counts.reshape(MOST_PERIODS, MOST_ARMS)
        counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
        if min(counts.shape) < 2:
            return False
        shares = counts / counts.sum()
        steady = np.outer(shares.sum(axis=1), shares.sum(axis=0))
        statistic = min(rounds, counts.sum()) * ((shares - steady) ** 2 / steady).sum()
        freedom = (len(counts) - 1) * (counts.shape[1] - 1)
        limit = freedom + 2 * math.sqrt(freedom * SURPRISE) + 2 * SURPRISE
        return bool(statistic > limit and abs(shares - steady).sum() / 2 > NOTABLE_SHARE)

    def _periods(self, cells: Sequence[str]) -> Integers:
        """One for them all if the probes agree, as in most blocks of a log that is in order."""
        if self._day is None and (first := next(filter(str.strip, cells), None)):
            self._day = slice(found.end() if (found := _DAY.match(first)) else None)
        day_of = itemgetter(self._day or slice(None))
        probes = {*map(day_of, cells[:: len(cells) // PROBES + 1]), day_of(cells[-1])}
        days = [*probes] if len(probes) == 1 else [*map(day_of, cells)]
        numbers = dict.fromkeys(days, MOST_PERIODS - 1)
        for day in numbers:
            if day in self._numbers or len(self._numbers) < MOST_PERIODS:
                numbers[day] = self._numbers.setdefault(day, len(self._numbers))
        return np.fromiter(map(numbers.__getitem__, days), np.int64, len(days))


class Strata:
    """Watches the columns that the rewards are not read from."""

    def __init__(self, log: Log) -> None:
        self._titles = log.header.titles
        free = {p: title for p, title in enumerate(self._titles) if p not in log.shape.used}
        dates = [p for p, title in free.items() if titles.ends_with(title, titles.CALENDAR)]
        has_shares = bool(dates) and not isinstance(log.shape, ColumnForEachArm)
        self.periods = Periods(free[dates[0]], dates[0]) if has_shares else None
        self._kinds = {
            place: set[str]()
            for place, title in free.items()
            if titles.holds_kinds(title) and place != log.event
        }

    def note(self, block: Block, rows: Rows) -> None:
        if self.periods is not None:
            self.periods.note(block, rows)
        for place, kinds in self._kinds.items():
            if len(kinds) < 2:
                kinds.update(filter(None, map(str.strip, set(block.columns[place]))))

    @property
    def mixed(self) -> dict[str, list[str]]:
        """Two values of each column that should have had only one, by its title."""
        found = self._kinds.items()
        return {self._titles[place]: sorted(kinds)[:2] for place, kinds in found if len(kinds) > 1}
