"""Times and text in the cells of a spreadsheet."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime

from service.tabular.header import bad_file
from service.tabular.numbers import readings

# The years 2001 to 2286. Other numbers are more likely days, durations or dates without dashes.
EPOCH_SECONDS = (1e9, 1e10)
_EPOCH, _NAIVE_EPOCH = datetime(1970, 1, 1, tzinfo=UTC), datetime(1970, 1, 1)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")


def times(cells: Sequence[str], lines: Sequence[int]) -> list[float]:
    """Unix seconds, or NaN for a blank cell. A time without an offset is UTC."""
    return [
        _time(cell, line) if cell else math.nan for cell, line in zip(cells, lines, strict=True)
    ]


def _time(cell: str, line: int) -> float:
    try:
        moment = datetime.fromisoformat(cell)
    except ValueError:
        moment = None
    if moment is not None and 1970 <= moment.year < 3000:
        return (moment - (_EPOCH if moment.tzinfo else _NAIVE_EPOCH)).total_seconds()
    earliest, latest = EPOCH_SECONDS
    for number in readings(cell).values():
        for seconds in (number, number / 1000):
            if earliest <= seconds < latest:
                return seconds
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
