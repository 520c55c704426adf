"""Numbers, times and text in the cells of a spreadsheet."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

from service.tabular.table import Table, bad_file

DecimalMark = Literal["point", "comma"]

_NUMBER = re.compile(r"[+-]?([0-9]++([.,][0-9]*+)?|[.,][0-9]++)([eE][+-]?[0-9]++)?")
_COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")


def numbers(table: Table, column: str, decimal: DecimalMark | None = None) -> list[float | None]:
    """None for a blank cell. A mark that could as well group thousands is refused, not guessed."""
    cells = [cell.replace("\N{MINUS SIGN}", "-") for cell in table.columns[column]]
    for line, cell in zip(table.lines, cells, strict=True):
        if cell and not _NUMBER.fullmatch(cell):
            raise bad_file(
                f"the {column} {cell[:40]!r} is not a plain number, such as 1234.5 or 1234,5", line
            )
    marked = {
        mark: [(line, cell) for line, cell in zip(table.lines, cells, strict=True) if sign in cell]
        for mark, sign in (("point", "."), ("comma", ","))
    }
    decimal = decimal or _decimal_mark(marked, table.separator, column)
    for line, cell in marked["comma" if decimal == "point" else "point"][:1]:
        raise bad_file(
            f"the {column} {cell[:40]!r} does not have the file's decimal {decimal}", line
        )
    return [float(cell.replace(",", ".")) if cell else None for cell in cells]


def _decimal_mark(
    marked: dict[str, list[tuple[int, str]]], separator: str, column: str
) -> DecimalMark:
    usual: DecimalMark = "comma" if separator == ";" else "point"
    other: DecimalMark = "point" if usual == "comma" else "comma"
    if len(marked[usual]) >= len(marked[other]):
        return usual
    if all(_COULD_BE_THOUSANDS.fullmatch(cell) for _, cell in marked[other]):
        line, cell = marked[other][0]
        raise bad_file(
            f"in the {column} {cell!r}, the {other} could mark decimals or thousands; set decimal"
            f" to {other}, or save the numbers without thousands marks",
            line,
        )
    return other


def times(cells: Sequence[str], lines: Sequence[int]) -> list[float | None]:
    """Unix seconds. A time without an offset is UTC."""
    return [_time(cell, line) if cell else None for cell, line in zip(cells, lines, strict=True)]


def _time(cell: str, line: int) -> float:
    try:
        moment = datetime.fromisoformat(cell)
    except ValueError:
        moment = None
    if moment is None or not 1970 <= moment.year < 3000:
        raise bad_file(
            f"the time {cell[:40]!r} is not like 2027-01-31T14:30:00Z; correct it, or remove"
            " the column",
            line,
        )
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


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
