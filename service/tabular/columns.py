"""A column of a log, and the kinds of value that its first rows show."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

from service.tabular import actions, cells, titles
from service.tabular.numbers import MISSING, TRUTHS, is_value, readings
from service.tabular.table import SAMPLE_ROWS

FEW_VALUES = 5  # numbers that could stand for arms
MANY_VALUES = 100
_MOMENT = re.compile(r"\d:\d\d|\d[-/.]\d\d?[-/.]")
_CODED_TRUTH = re.compile(r"\d[\W_]+(yes|no)")  # as in `1_yes` and `2 - no`
_ANSWERS = (
    *(("y", "n"), ("t", "f"), ("success", "failure"), ("pass", "fail"), ("win", "loss")),
    *(("oui", "non"), ("ja", "nein"), ("si", "no"), ("sí", "no"), ("sim", "não"), ("да", "нет")),
)


@dataclass(frozen=True, eq=False)
class Column:
    """A column, as its first rows show it."""

    place: int
    title: str
    cells: Sequence[str]

    @cached_property
    def values(self) -> Counter[str]:
        return Counter(cell for cell in self.cells if cell.lower() not in MISSING)

    @cached_property
    def truths(self) -> dict[str, float]:
        """The words that stand for 1 and 0 here, such as `click` and `no-click`."""
        own = {cell.lower() for cell in self.values}
        # A lone `n` or `ja` could be any code, but a rare outcome's first rows may all be alike.
        is_sure = len(own) == 2 or titles.outcome_rank(self.title) is not None
        for yes, no in _ANSWERS:
            if own and own <= {yes, no} and (is_sure or len(yes) > 2):
                return TRUTHS | {yes: 1.0, no: 0.0}
        if self.occurrence:
            return TRUTHS | {cell: float(cell == self.occurrence) for cell in own}
        coded = filter(None, map(_CODED_TRUTH.fullmatch, own))
        return TRUTHS | {match[0]: TRUTHS[match[1]] for match in coded}

    @cached_property
    def occurrence(self) -> str | None:
        """Of two values, the one that counts as 1: `click` by `no-click`, or `paid` by `failed`."""
        if len(own := {cell.lower() for cell in self.values}) != 2:
            return None
        # Among outcomes, `no event` denies any other. Among arms, `no ad` is only a name.
        is_outcome = titles.outcome_rank(self.title) is not None
        for yes, no in permutations(own):
            if titles.denied_by(no) and not titles.denied_by(yes) and not is_value(yes):
                return yes if is_outcome or titles.denied_by(no) == titles.words(yes) else None
            if is_outcome and titles.is_gain(yes) and titles.direction(no) == -1:
                return yes
        return None

    @cached_property
    def has_numbers(self) -> bool:
        """A few cells of text do not count against it: reading them gives a better error."""
        numbers = sum(
            count
            for cell, count in self.values.items()
            if cell.lower() in self.truths or readings(cell.removesuffix("%"))
        )
        return numbers > 0 and 2 * numbers >= self.values.total()

    @cached_property
    def numbers(self) -> set[float]:
        found = ([*readings(cell).values(), self.truths.get(cell.lower())] for cell in self.values)
        return {first for first, *_ in found if first is not None}

    @property
    def counts(self) -> list[float]:
        """Each cell as a count would be read, or -1."""
        return [max(readings(cell).values(), default=-1) for cell in self.cells]

    @property
    def has_moments(self) -> bool:
        """Times of day or dates, and not a day's number or a duration."""
        if self.has_numbers:
            return min(self.numbers, default=0) >= cells.EPOCH_RANGE[0]
        return bool(self.values) and all(_MOMENT.search(cell) for cell in self.values)

    @property
    def has_durations(self) -> bool:
        """As a `time` or a `session_time` of 3.2 has."""
        return titles.words(self.title)[-1:] == ["time"] and not self.has_moments

    @property
    def numbers_the_rows(self) -> bool:
        """After a filter or a sort, only its title shows that."""
        runs = ([str(first + step) for step in range(len(self.cells))] for first in (0, 1))
        return titles.is_row_number(self.title) or (len(self.cells) > 3 and [*self.cells] in runs)

    @property
    def is_full(self) -> bool:
        return self.values.total() == len(self.cells)

    @property
    def names_each_row(self) -> bool:
        return len(self.values) == len(self.cells) > 2 * FEW_VALUES

    @property
    def is_free_text(self) -> bool:
        return len(self.values) > max(MANY_VALUES, 0.9 * self.values.total())

    @property
    def is_binary(self) -> bool:
        return self.has_numbers and bool(self.numbers) and self.numbers <= {0, 1}

    @property
    def has_counts(self) -> bool:
        are_whole = all(count >= 0 and count % 1 == 0 for count in self.counts)
        return self.is_measure and are_whole and not self.is_binary

    @property
    def has_actions(self) -> bool:
        return bool(self.values) and all(map(actions.is_list, self.values))

    @property
    def may_vary(self) -> bool:
        """In a sorted log, the first rows all have one arm."""
        return len(self.values) > 1 or (bool(self.values) and len(self.cells) >= SAMPLE_ROWS)

    @property
    def is_id(self) -> bool:
        """An `email` of 0 or 1, or a `customer` that is new or returning, names nobody."""
        are_few = len(self.values) <= FEW_VALUES and self.values.total() >= 10 * FEW_VALUES
        are_kinds = are_few and (self.is_binary or not re.search(r"\d", "".join(self.values)))
        return titles.is_id(self.title) and not (are_kinds and len(titles.words(self.title)) == 1)

    @property
    def is_plain(self) -> bool:
        """Neither ids nor dates."""
        is_time = titles.is_dated(self.title) and titles.outcome_rank(self.title) is None
        return bool(self.title) and not self.is_id and not is_time

    @property
    def is_measure(self) -> bool:
        return self.is_plain and self.has_numbers

    @property
    def is_label(self) -> bool:
        return self.is_plain and not self.has_numbers and self.may_vary
