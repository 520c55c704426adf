"""Arms as CSV: one a row, with a `name` and what the structure needs."""

import json
from dataclasses import dataclass
from typing import Any

from service import limits
from service.tabular import cells
from service.tabular.table import SPREADSHEET_SEPARATORS, Table, bad_file, read_table

TEXT_COLUMNS = ("slot", "source", "target")
ARM_COLUMNS = (*TEXT_COLUMNS, "sigma", "payload")
GUESS_COLUMNS = ("mean", "sd")


@dataclass(frozen=True, slots=True)
class Guesses:
    """Each arm's supposed mean and standard deviation. Blank cells are left out."""

    means: dict[str, float]
    sigmas: dict[str, float]


def parse_arms(data: bytes, decimal: cells.DecimalMark | None = None) -> list[dict[str, Any]]:
    """The `arms` of a definition. A blank cell leaves its field out."""
    table, names = _read(data, ARM_COLUMNS)
    fields: dict[str, list[Any]] = {"name": names}
    for column in TEXT_COLUMNS:
        if column in table.columns:
            fields[column] = [cells.from_text(cell) or None for cell in table.columns[column]]
    if "sigma" in table.columns:
        fields["sigma"] = cells.numbers(table, "sigma", decimal)
    if "payload" in table.columns:
        fields["payload"] = list(map(_payload, table.columns["payload"], table.lines))
    return [
        {field: value for field, value in zip(fields, row, strict=True) if value is not None}
        for row in zip(*fields.values(), strict=True)
    ]


def parse_guesses(data: bytes, decimal: cells.DecimalMark | None = None) -> Guesses:
    table, names = _read(data, GUESS_COLUMNS)

    def by_name(column: str) -> dict[str, float]:
        if column not in table.columns:
            return {}
        values = zip(names, cells.numbers(table, column, decimal), strict=True)
        return {name: value for name, value in values if value is not None}

    return Guesses(by_name("mean"), by_name("sd"))


def _read(data: bytes, columns: tuple[str, ...]) -> tuple[Table, list[str]]:
    # With spaces as separators, any title that has the word "name" would pass for the header.
    table = read_table(
        data,
        {"name": "name"},
        {column: column for column in columns},
        limits.MAX_IMPORT_ROWS,
        SPREADSHEET_SEPARATORS,
        remedy="Give the column of the arms' names that header",
    )
    line_of: dict[str, int] = {}
    for line, cell in zip(table.lines, table.columns["name"], strict=True):
        name = cells.from_text(cell)
        if not name:
            raise bad_file("the name is blank; fill it in, or remove the row", line)
        if line_of.setdefault(name, line) != line:
            raise bad_file(f"the name {name[:80]!r} is also on line {line_of[name]}", line)
    if not line_of:
        raise bad_file("there are no arms below the header")
    return table, list(line_of)


def _payload(cell: str, line: int) -> Any:
    try:
        return json.loads(cell) if cell else None
    except (ValueError, RecursionError):
        raise bad_file(
            f'the payload {cell[:40]!r} is not JSON, such as {{"url": "/v"}} or "text"', line
        ) from None
