"""Find the header in a CSV file, and read the rows below it."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from pfws_engine.errors import quoted
from service.errors import Invalid, TooLarge

SEPARATORS = (",", ";", "\t", "|", " ")
SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}
HEADER_SEARCH_ROWS = 30  # title rows may come first


@dataclass(frozen=True, slots=True)
class Table:
    separator: str
    lines: list[int]
    columns: dict[str, list[str]]  # those of the wanted columns that the file has


def bad_file(detail: str, line: int | None = None) -> Invalid:
    return Invalid("invalid_csv", detail if line is None else f"line {line}: {detail}")


def read_table(
    data: bytes,
    required: Mapping[str, str],
    optional: Mapping[str, str],
    most_rows: int,
    separator: str | None = None,
) -> Table:
    """`required` and `optional` map our name for each column to its header in the file."""
    text = _decode(data)
    separators = SEPARATORS if separator is None else (_one_character(separator),)
    separator, header_line, header = _find_header(text, separators, list(required.values()))
    places = {}
    for column, title in {**optional, **required}.items():
        if header.count(_folded(title)) > 1:
            raise bad_file(f"the header has the column {title!r} twice", header_line)
        if _folded(title) in header:
            places[column] = header.index(_folded(title))

    table = Table(separator, [], {column: [] for column in places})
    for line, cells in _rows(text, separator):
        if line <= header_line or (
            cells[0][:1].lower() == header[0][:1] and _header_of(cells) == header
        ):
            continue  # files pasted together repeat their header
        if len(table.lines) == most_rows:
            raise TooLarge("too_many_rows", f"a file may have {most_rows:,} rows; split it")
        if any(cell.strip() for cell in cells[len(header) :]):
            raise bad_file(
                f"{len(cells)} values, but the header has {len(header)} columns; put quotes around"
                f" values that contain {separator!r}",
                line,
            )
        table.lines.append(line)
        for column, place in places.items():
            table.columns[column].append(cells[place].strip() if place < len(cells) else "")
    return table


def _decode(data: bytes) -> str:
    remedy = "the file is not UTF-8 text; save it as CSV UTF-8"
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise bad_file(remedy, data.count(b"\n", 0, error.start) + 1) from None
    if "\0" in text:
        raise bad_file(f"it has a NUL, so {remedy}", text.count("\n", 0, text.index("\0")) + 1)
    return text


def _one_character(separator: str) -> str:
    character = SEPARATOR_NAMES.get(separator, separator)
    if len(character) != 1 or character in '"\r\n\0':
        raise bad_file("separator must be one character, or comma, semicolon, tab or space")
    return character


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with the line on which it starts."""
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise bad_file(f"{error}; look for an unclosed quote", line) from None


def _find_header(
    text: str, separators: Sequence[str], titles: list[str]
) -> tuple[str, int, list[str]]:
    nearest, missing = [""], titles
    for separator in separators:
        for line, cells in islice(_rows(text, separator), HEADER_SEARCH_ROWS):
            header = _header_of(cells)
            absent = [title for title in titles if _folded(title) not in header]
            if not absent:
                return separator, line, header
            if len(absent) < len(missing) or not nearest[0]:
                nearest, missing = [cell[:80] for cell in cells], absent
    found = f"it has {quoted(nearest)}" if any(nearest) else "the file is empty"
    raise bad_file(
        f"the header lacks {quoted(missing)}: {found}. Rename the columns, or name yours"
    )


def _header_of(cells: list[str]) -> list[str]:
    header = [_folded(cell) for cell in cells]
    while header and not header[-1]:
        header.pop()
    return header or [""]


def _folded(title: str) -> str:
    return re.sub(r"[\s_-]+", "_", title.strip().casefold())
