"""Times and text in the cells of a spreadsheet."""

import math
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import product

from service.tabular.header import bad_file
from service.tabular.numbers import readings

# The years 2001 to 2286. Other numbers are more likely days, durations or dates without dashes.
EPOCH_RANGE = (1e9, 1e10)
PER_SECOND = (1, 1000)
ISO_RANGE = (-86_400, 32_503_766_400)  # the years 1970 to 2999, in any zone
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")


def times(cells: Sequence[str], lines: Sequence[int]) -> list[float]:
    """Unix seconds, or NaN for a blank cell. A time without an offset is UTC."""
    return [
        _time(cell, line) if cell else math.nan for cell, line in zip(cells, lines, strict=True)
    ]


def _time(cell: str, line: int) -> float:
    """A spreadsheet may write an epoch time as any other number."""
    with suppress(ValueError):
        moment = datetime.fromisoformat(cell)
        seconds = (moment - datetime(1970, 1, 1, tzinfo=moment.tzinfo and UTC)).total_seconds()
        if not (cell.isdecimal() and len(cell) > 8) and ISO_RANGE[0] <= seconds < ISO_RANGE[1]:
            return seconds
    earliest, latest = EPOCH_RANGE
    for number, per_second in product(readings(cell).values(), PER_SECOND):
        if earliest <= number / per_second < latest:
            return number / per_second
    raise bad_file(
        f"the time {cell[:40]!r} is neither like 2027-01-31T14:30:00Z, nor seconds or milliseconds"
        " since 1970; correct it, or remove the column",
        line,
    )


def time_text(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def as_text(name: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    return f"'{name}" if name.lstrip(" ").startswith(_FORMULA_STARTS) else name


def from_text(cell: str) -> str:
    return (
        cell[1:]
        if cell.startswith("'") and cell[1:].lstrip(" ").startswith(_FORMULA_STARTS)
        else cell
    )
