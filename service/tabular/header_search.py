"""Which of a log's first rows is its header, and with which separator."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from statistics import fmean

from service.tabular import titles
from service.tabular.header import Header, bad_file, first_with, folded, lacking
from service.tabular.layout import NO_COLUMN, Layout
from service.tabular.names import ArmNames
from service.tabular.numbers import is_value, readings
from service.tabular.table import SEPARATORS

REMEDY = "Rename the columns, or name yours, as with --arm-column and --reward-column"


def separators_of(layout: Layout) -> Sequence[str]:
    return SEPARATORS if layout.separator is None else [layout.separator]


def header_among(candidates: Sequence[Header], layout: Layout, arms: ArmNames) -> Header:
    fields = ["event_column", "trials_column", "at_column", "arm_column", "reward_column"]
    likely = _likely_header(candidates)
    of_events = likely and any(map(titles.holds_events, likely.titles))
    if likely and of_events and layout.named("reward_column"):
        candidates = [likely]  # the reward may be an event's name, which rows below also have
        fields.pop()
    given = [title for field in fields if (title := layout.named(field)) not in (None, NO_COLUMN)]
    named = [*filter(None, given), *layout.arm_titles]
    usual = [*named, layout.arm_column, layout.reward_column]
    with_named = [header for header in candidates if all(map(header.has, named))]
    header = (
        first_with(candidates, ["event_id", *usual])
        or first_with(candidates, usual)
        or next((header for header in with_named if _is_wide(header, arms)), None)
    )
    if header is not None:
        return header
    if not candidates:
        raise bad_file("the file is empty")
    if named:
        if not with_named:
            raise lacking(candidates, named, REMEDY)
        return with_named[0]
    if likely:
        return likely
    raise bad_file(
        "found no header: a log needs a row of titles above two columns or more. If it has one,"
        " name its columns with --arm-column and --reward-column, or --arm-columns"
    )


def _likely_header(candidates: Sequence[Header]) -> Header | None:
    by_separator = groupby(candidates, key=lambda header: header.separator)
    found = [one for _, rows in by_separator if (one := _first_full(list(rows)))]
    return max(found, key=lambda one: one[1])[0] if found else None


def _first_full(rows: Sequence[Header]) -> tuple[Header, tuple[bool, int, float]] | None:
    """The first row of titles that is as wide as most, unless it holds a number; and its fit."""
    widths = Counter(len(row.titles) for row in rows)
    width = max(widths, key=lambda one: (widths[one], one))
    for number, row in enumerate(rows):
        # A data frame's index has no title, and the last cells of most rows may be blank.
        if len(row.titles) >= width and len(row.titles) > 1 and row.titles.count("") <= 1:
            if row.separator == " " and len(row.titles) > width:
                continue  # a sentence above the table
            alike = fmean(len(later.titles) == width for later in rows[number:])
            fit = (row.separator != " ", width, alike)  # titles and times have spaces too
            return None if any(map(readings, row.titles)) else (row, fit)
    return None


def arms_in(header: Header, arms: ArmNames) -> dict[int, str]:
    """The arm that each title names, by its place. Case matters only where it tells arms apart."""
    loosely: dict[str, str | None] = {}
    for name in arms.known:
        loosely[folded(name)] = None if folded(name) in loosely else name
    found = (arms.find(title) or loosely.get(folded(title)) for title in header.titles)
    return {place: name for place, name in enumerate(found) if name is not None}


def _is_wide(header: Header, arms: ArmNames) -> bool:
    """In a row of data, arms such as 0 and 1 could pass for titles."""
    found = arms_in(header, arms)
    return len({arm for place, arm in found.items() if not is_value(header.titles[place])}) > 1
