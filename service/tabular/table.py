"""Find the header in a CSV file, and read the rows below it."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from service.errors import Invalid, TooLarge

SPREADSHEET_SEPARATORS = (",", ";", "\t", "|")
SEPARATORS = (*SPREADSHEET_SEPARATORS, " ")
SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}
HEADER_SEARCH_ROWS = 30  # title rows may come first
TITLES_SHOWN = 12
IN_PARTS = "split it, or use `pfws import --in-parts`"
_OPENED = r'"(?:[^"]|"")*+'  # a quoted cell, up to its closing quote
_QUOTED = re.compile(f'{_OPENED}"')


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
    separators: Sequence[str] = SEPARATORS,
    remedy: str = "Rename the columns, or name yours",
    first_line: int = 1,
) -> Table:
    """`required` and `optional` map our name for each column to its header in the file.

    The first of `separators` that reveals the required headers is used. If none does, the error
    ends with `remedy`. Lines are numbered from `first_line`.
    """
    lines = io.StringIO(_decode(data, first_line), newline="").readlines()
    candidates = [_one_character(separator) for separator in separators]
    separator, header_line, header = _find_header(
        lines, candidates, list(required.values()), remedy, first_line
    )
    places = {}
    for column, title in {**optional, **required}.items():
        if header.count(_folded(title)) > 1:
            raise bad_file(f"the header has the column {title!r} twice", header_line)
        if _folded(title) in header:
            places[column] = header.index(_folded(title))

    table = Table(separator, [], {column: [] for column in places})
    for line, cells, text in _rows(lines, separator, first_line, check_quotes=True):
        if line <= header_line or (
            cells[0][:1].lower() == header[0][:1] and _header_of(cells) == header
        ):
            continue  # files pasted together repeat their header
        if len(table.lines) == most_rows:
            raise TooLarge("too_many_rows", f"a file may have {most_rows:,} rows; {IN_PARTS}")
        if any(cell.strip() for cell in cells[len(header) :]):
            raise bad_file(
                f"{len(cells)} values, but the header has {len(header)} columns; put quotes around"
                f" values that contain {separator!r}",
                line,
            )
        if '"' in text:
            _require_whole_quotes(text, separator, places, line)
        table.lines.append(line)
        for column, place in places.items():
            table.columns[column].append(cells[place].strip() if place < len(cells) else "")
    return table


def _decode(data: bytes, first_line: int) -> str:
    remedy = "the file is not UTF-8 text; save it as CSV UTF-8"
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise bad_file(remedy, data.count(b"\n", 0, error.start) + first_line) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + first_line
        raise bad_file(f"it has a NUL, so {remedy}", line)
    return text


def _one_character(separator: str) -> str:
    character = SEPARATOR_NAMES.get(separator, separator)
    if len(character) != 1 or character in '"\r\n\0':
        raise bad_file("separator must be one character, or comma, semicolon, tab or space")
    return character


def _rows(
    lines: list[str], separator: str, first_line: int, check_quotes: bool = False
) -> Iterator[tuple[int, list[str], str]]:
    """The rows that are not blank: the line on which each starts, its cells and its text."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    read = 0  # lines, before this row
    try:
        for cells in reader:
            spanned = lines[read : reader.line_num]
            if check_quotes and len(spanned) > 1:
                # A stray quote would silently take the following rows into one cell.
                next(csv.reader(spanned, reader.dialect, strict=True))
            if any(map(str.strip, cells)):
                yield first_line + read, cells, "".join(spanned)
            read = reader.line_num
    except csv.Error as error:
        raise bad_file(f"{error}; look for an unclosed quote", first_line + read) from None


def _require_whole_quotes(text: str, separator: str, places: Mapping[str, int], line: int) -> None:
    """The reader takes `"1"5` and `"15` for 15. Its strict mode would also refuse them in notes."""
    mark = re.escape(separator)
    written = re.findall(rf" *+((?:{_OPENED}\"?)?[^{mark}]*){mark}?", text)
    for column, place in places.items():
        cell = written[place].rstrip() if place < len(written) else ""
        if cell.startswith('"') and not _QUOTED.fullmatch(cell):
            raise bad_file(
                f"the {column} {cell[:40]!r} has an unclosed quote, or text after its closing one;"
                " put quotes around the whole value, and double those within it",
                line,
            )


def _find_header(
    lines: list[str], separators: Sequence[str], titles: list[str], remedy: str, first_line: int
) -> tuple[str, int, list[str]]:
    nearest, missing = [""], titles
    for separator in separators:
        for line, cells, _ in islice(_rows(lines, separator, first_line), HEADER_SEARCH_ROWS):
            header = _header_of(cells)
            absent = [title for title in titles if _folded(title) not in header]
            if not absent:
                return separator, line, header
            if len(absent) < len(missing) or not nearest[0]:
                nearest, missing = [cell[:80] for cell in cells], absent
    found = f"it has {_listed(nearest)}" if any(nearest) else "the file is empty"
    raise bad_file(f"the header lacks {_listed(missing)}: {found}. {remedy}")


def _listed(titles: list[str]) -> str:
    shown = ", ".join(map(repr, titles[:TITLES_SHOWN]))
    return f"{shown} and more" if len(titles) > TITLES_SHOWN else shown


def _header_of(cells: list[str]) -> list[str]:
    header = [_folded(cell) for cell in cells]
    while header and not header[-1]:
        header.pop()
    return header or [""]


def _folded(title: str) -> str:
    return re.sub(r"[\s_-]+", "_", title.strip().casefold())
