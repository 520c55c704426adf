"""Arms as CSV: one a row, with a `name` or an edge's two ends, and what the structure needs."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from service import limits
from service.tabular import cells
from service.tabular.header import bad_file, blank, first_with, lacking
from service.tabular.names import is_sum_label, sum_of_others
from service.tabular.numbers import DecimalMark, Numbers
from service.tabular.table import SPREADSHEET_SEPARATORS, Table

TEXT_COLUMNS = ("slot", "source", "target")
ARM_COLUMNS = (*TEXT_COLUMNS, "sigma", "payload")
ENDS = ("source", "target")


@dataclass(frozen=True, slots=True)
class Guesses:
    """Each arm's supposed mean and standard deviation. Blank cells are left out."""

    means: dict[str, float]
    sigmas: dict[str, float]


@dataclass(frozen=True, slots=True)
class _Sheet:
    separator: str
    lines: Sequence[int]
    names: list[str]
    columns: dict[str, list[str]]  # those of the wanted columns that the file has

    def numbers(self, column: str, decimal: DecimalMark | None) -> list[float | None]:
        values = Numbers(column, self.separator, decimal).read(self.columns[column], self.lines)
        return [None if math.isnan(value) else value for value in values]


def parse_arms(
    data: bytes, decimal: DecimalMark | None = None, use_costs: bool = True
) -> list[dict[str, Any]]:
    """The `arms` of a definition. A blank cell leaves its field out."""
    sheet = _read(data, (*ARM_COLUMNS, "cost") if use_costs else ARM_COLUMNS)
    fields: dict[str, list[Any]] = {"name": sheet.names}
    for column in TEXT_COLUMNS:
        if column in sheet.columns:
            fields[column] = [cells.from_text(cell) or None for cell in sheet.columns[column]]
    for column in ("sigma", "cost"):
        if column in sheet.columns:
            fields[column] = sheet.numbers(column, decimal)
    if "payload" in sheet.columns:
        fields["payload"] = list(map(_payload, sheet.columns["payload"], sheet.lines))
    return [
        {field: value for field, value in zip(fields, row, strict=True) if value is not None}
        for row in zip(*fields.values(), strict=True)
    ]


def parse_guesses(
    data: bytes, decimal: DecimalMark | None = None, use_weights: bool = True
) -> Guesses:
    """With `use_weights`, a `weight` column stands in for a missing `mean`."""
    sheet = _read(data, ("mean", "sd", "weight") if use_weights else ("mean", "sd"))

    def by_name(column: str) -> dict[str, float]:
        if column not in sheet.columns:
            return {}
        values = zip(sheet.names, sheet.numbers(column, decimal), strict=True)
        return {name: value for name, value in values if value is not None}

    return Guesses(by_name("mean" if "mean" in sheet.columns else "weight"), by_name("sd"))


def edge_names(edges: Iterable[tuple[str, str]]) -> list[str]:
    """`p-q`, and `p-q (2)` for the next edge that would have that name."""
    names: dict[str, None] = {}
    copies: Counter[str] = Counter()
    for source, target in edges:
        name = plain = f"{source}-{target}"
        while name in names:
            copies[plain] += 1
            name = f"{plain} ({copies[plain] + 1})"
        names[name] = None
    return list(names)


def _read(data: bytes, wanted: Sequence[str]) -> _Sheet:
    table = Table(data)
    # With spaces as separators, any title that has the word "name" would pass for the header.
    candidates = table.candidates(SPREADSHEET_SEPARATORS)
    header = first_with(candidates, ["name"]) or first_with(candidates, ENDS)
    if header is None:
        remedy = "Give the column of the arms' names that header, or have a source and a target"
        raise lacking(candidates, ["name"], remedy)
    naming = ("name",) if header.has("name") else ENDS
    places = {column: header.place(column) for column in (*wanted, *naming)}
    used = {place: column for column, place in places.items() if place is not None}
    block = table.whole(header, used, limits.MAX_IMPORT_ROWS)
    if not block.lines:
        raise bad_file("there are no arms below the header")
    columns = {column: list(block.columns[place]) for place, column in used.items()}
    parts = [_filled(column, columns[column], block.lines) for column in naming]
    names = parts[0] if len(parts) == 1 else edge_names(zip(*parts, strict=True))
    line_of: dict[str, int] = {}
    for line, name in zip(block.lines, names, strict=True):
        if is_sum_label(name) and len(names) > 2:
            raise sum_of_others(name, line, ", or give the arms as JSON if it is one")
        if line_of.setdefault(name, line) != line:
            raise bad_file(f"the name {name[:80]!r} is also on line {line_of[name]}", line)
    return _Sheet(header.separator, block.lines, names, columns)


def _filled(column: str, texts: list[str], lines: Sequence[int]) -> list[str]:
    if not all(texts):
        raise blank(column, lines[texts.index("")])
    return list(map(cells.from_text, texts))


def _payload(cell: str, line: int) -> Any:
    try:
        return json.loads(cell) if cell else None
    except (ValueError, RecursionError):
        raise bad_file(
            f'the payload {cell[:40]!r} is not JSON, such as {{"url": "/v"}} or "text"', line
        ) from None
