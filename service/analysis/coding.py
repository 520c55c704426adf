"""Columns of text as small numbers. Each distinct cell is looked at once."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from service.tabular.columns import Column
from service.tabular.frames import Frame

BLANK = "(blank)"
HOUR_SECONDS = 3_600
LAST_HOUR = 3_000_000  # in the year 2312
_PLAIN_NUMBER = re.compile(r"[0-9.eE+-]+")
_ISO = re.compile(r"\d{4}-\d\d-\d\d")
_HOUR = re.compile(r"(?:^|[ T])\d{1,2}(?: ?[AaPp][Mm])?$")


def categories(column: Column) -> pl.Expr:
    return pl.col(str(column.place)).cast(pl.String).cast(pl.Categorical)


def rough_numbers(frame: Frame, column: Column) -> pl.Expr:
    """Good enough to sort rows into bins, whatever their signs and marks. It refuses nothing."""
    cells = pl.col(str(column.place))
    if frame.is_text(column.place):
        cells = frame.text(column.place)
        if not all(map(_PLAIN_NUMBER.fullmatch, column.values)):
            cells = cells.str.replace_all(",", ".").str.extract(r"(-?[0-9]+\.?[0-9]*)")
    return cells.cast(pl.Float64, strict=False).fill_nan(None)


def ids(frame: Frame, column: Column) -> pl.Expr:
    """A key for each id, the same for 0001, 1 and 1.0. A blank one is null.

    Among ten million ids of text, the chance that any two share a key is three in a million.
    """
    cells = pl.col(str(column.place))
    if frame.schema[str(column.place)].is_integer():
        return cells.cast(pl.Int64, wrap_numerical=True)
    text = frame.text(column.place)
    key = pl.when(text != "").then(text.hash().reinterpret(signed=True))
    if not column.has_numbers:
        return key
    return pl.coalesce(text.str.strip_suffix(".0").cast(pl.Int64, strict=False), key)


def coded(
    cells: pl.Series, name_of: Callable[[str], str | None] = lambda cell: cell.strip() or BLANK
) -> tuple[pl.Series, list[str]]:
    """Each cell's place among the names, which are in order. A cell with no name is null."""
    distinct = cells.unique()
    names = [name_of(cell or "") for cell in distinct.cast(pl.String)]
    labels = sorted({name for name in names if name is not None}, key=natural_order)
    place = {label: number for number, label in enumerate(labels)}
    places = [None if name is None else place[name] for name in names]
    return _looked_up(cells.to_physical(), distinct.to_physical(), places), labels


def _looked_up(cells: pl.Series, distinct: pl.Series, values: Sequence[int | None]) -> pl.Series:
    """For whole numbers from 0 that are not large, a table is quicker than hashing."""
    blank = int(np.max(distinct.fill_null(0).to_numpy())) + 1
    table = pl.zeros(blank + 1, pl.UInt32, eager=True)
    table.scatter(distinct.fill_null(blank), pl.Series(values, dtype=pl.UInt32))
    return table.gather(cells.fill_null(blank) if cells.has_nulls() else cells).alias(cells.name)


def natural_order(label: str) -> list[tuple[int, str]]:
    """`day 2` comes before `day 10`."""
    parts = re.split(r"([0-9]{1,18})", label)
    return [(int(part), "") if place % 2 else (-1, part) for place, part in enumerate(parts)]


def is_exact(times: Column) -> bool:
    return times.has_moments and (times.has_numbers or all(map(_ISO.match, times.values)))


def dates(column: Column) -> pl.Expr:
    text = pl.col(str(column.place)).cast(pl.String)
    return text.str.replace(r"[ T][0-9]+:.*", "").cast(pl.Categorical)


def hours(frame: Frame, column: Column) -> pl.Expr:
    """Hours since 1970, or text cut off after its hour: 1/2 could be either of two dates."""
    cells, kind = pl.col(str(column.place)), frame.schema[str(column.place)]
    if kind == pl.Datetime or (column.has_moments and column.has_numbers):
        if kind == pl.Datetime:
            hour = cells.dt.epoch("ms") // (1000 * HOUR_SECONDS)
        else:  # seconds, or a thousand times as many, or a million
            per_second: int = 1000 ** int(np.log10(max(column.numbers)) // 3 - 3)
            hour = cells.cast(pl.Float64, strict=False) // (per_second * HOUR_SECONDS)
        return pl.when(hour.is_between(0, LAST_HOUR)).then(hour).cast(pl.UInt32)
    text = cells.cast(pl.String)
    if all(map(_ISO.match, column.values)):
        return text.str.head(len("2027-01-31T14")).cast(pl.Categorical)
    return text.str.replace(r":[0-9:.]+", "").cast(pl.Categorical)


def periods(cut: pl.Series) -> tuple[pl.Series, pl.Series, list[str]]:
    """From `hours`: each row's day and hour, and the days' labels.

    They are in the order of time where the labels show it, and else in that of the file.
    """
    if cut.dtype == pl.Categorical:
        distinct = cut.unique(maintain_order=True)
        texts = distinct.cast(pl.String)
    else:
        distinct = cut.unique()
        texts = pl.from_epoch(distinct.cast(pl.Int64) * HOUR_SECONDS).dt.to_string("%Y-%m-%d %H")
    labels = [(text or "").strip() or BLANK for text in texts]
    ordered = list(dict.fromkeys(labels))
    if all(_ISO.match(label) or label == BLANK for label in labels):
        ordered.sort()
    elif (numbers := pl.Series(ordered).cast(pl.Float64, strict=False)).null_count() <= 1:
        ordered = [ordered[place] for place in numbers.arg_sort()]
    hour_of = {label: number for number, label in enumerate(ordered)}
    hour = _looked_up(cut.to_physical(), distinct.to_physical(), [hour_of[one] for one in labels])
    has_hours = all(_HOUR.search(label) and len(label) > 10 for label in ordered if label != BLANK)
    days = [_HOUR.sub("", label) if has_hours else label for label in ordered]
    day_of = {label: number for number, label in enumerate(dict.fromkeys(days))}
    return pl.Series([day_of[day] for day in days], dtype=pl.UInt32).gather(hour), hour, [*day_of]
