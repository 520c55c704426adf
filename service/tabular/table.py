"""The rows of a CSV file, each with its line."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from service.errors import TooLarge
from service.tabular.header import Header, bad_file, titles_in

SPREADSHEET_SEPARATORS = (",", ";", "\t", "|")
SEPARATORS = (*SPREADSHEET_SEPARATORS, " ")
SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}
HEADER_SEARCH_ROWS = 30  # title rows may come first
SAMPLE_ROWS = 500
HEAD_SIZE = 1 << 19  # characters, in which to find the header and a sample
FENCE = "```"  # ends a table that was copied from a chat or a README
IN_PARTS = "split it, or use `pfws import --in-parts`"
_OPENED = r'"(?:[^"]|"")*+'  # a quoted cell, up to its closing quote
_QUOTED = re.compile(f'{_OPENED}"')
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")  # a NUL, or a byte that did not decode

Row = tuple[int, list[str], list[str]]  # the line on which it starts, its cells, and its lines


@dataclass(frozen=True, slots=True)
class Block:
    """Some rows, with a column for each title. Cells have no spaces around them."""

    lines: Sequence[int]
    columns: Sequence[Sequence[str]]


class Table:
    """Lines are numbered from `first_line`."""

    def __init__(self, source: bytes | Path, first_line: int = 1) -> None:
        self.source, self._first_line = source, first_line
        with self._opened() as file:
            self.head = file.read(HEAD_SIZE) + file.readline(HEAD_SIZE)

    def candidates(self, separators: Iterable[str]) -> list[Header]:
        """The first rows, as each separator would split them."""
        found = []
        for separator in map(_one_character, separators):
            rows = list(islice(self._first_rows(separator), HEADER_SEARCH_ROWS))
            if rows and all(map(_is_quoted_whole, rows)):
                raise bad_file(
                    "each line has quotes round all of it, so it is one cell; remove those quotes,"
                    " or split the text into columns before saving",
                    rows[0][0],
                )
            for number, (line, cells, _) in enumerate(rows):
                titles = titles_in(cells)
                if len(cells) > len(titles) and _counts_rows(rows[number + 1 :], len(titles)):
                    titles.append("")
                found.append(Header(separator, line, titles))
        return found

    def sample(self, header: Header) -> Block:
        """The first rows below `header`, unchecked."""
        rows = (row for row in self._first_rows(header.separator) if _is_data(row, header))
        return _block_of(list(islice(rows, SAMPLE_ROWS)), header)

    def blocks(self, header: Header, used: Mapping[int, str], size: int) -> Iterator[Block]:
        """All the rows. `used` has what errors call each column that will be read."""
        with self._opened() as file:
            rows = _rows(file, header.separator, self._first_line, is_strict=True)
            data = (_checked(row, header, used) for row in rows if _is_data(row, header))
            while some := list(islice(data, size)):
                yield _block_of(some, header)

    def whole(self, header: Header, used: Mapping[int, str], most_rows: int) -> Block:
        block = next(self.blocks(header, used, most_rows + 1), _block_of([], header))
        if len(block.lines) > most_rows:
            raise TooLarge("too_many_rows", f"a file may have {most_rows:,} rows; {IN_PARTS}")
        return block

    def _first_rows(self, separator: str) -> Iterator[Row]:
        return _rows(io.StringIO(self.head, newline=""), separator, self._first_line)

    def _opened(self) -> TextIO:
        source = self.source
        stream = io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")
        return io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape", newline="")


def _one_character(separator: str) -> str:
    character = SEPARATOR_NAMES.get(separator, separator)
    if len(character) != 1 or character in '"\r\n\0':
        raise bad_file("separator must be one character, or comma, semicolon, tab or space")
    return character


def _is_quoted_whole(row: Row) -> bool:
    _, (cell, *others), (text, *_) = row
    has_columns = any(separator in cell for separator in SPREADSHEET_SEPARATORS)
    return has_columns and not others and bool(_QUOTED.fullmatch(text.strip()))


def _counts_rows(rows: Sequence[Row], place: int) -> bool:
    """Only row numbers may come last with no title: other values there may have spilled over."""
    numbers = ["".join(cells[place : place + 1]).strip() for _, cells, _ in rows]
    runs = ([str(first + step) for step in range(len(rows))] for first in (0, 1))
    return len(rows) > 1 and numbers in runs


def _rows(file: TextIO, separator: str, line: int, is_strict: bool = False) -> Iterator[Row]:
    """The rows that are not blank."""
    spanned: list[str] = []

    def lines() -> Iterator[str]:
        for text in file:
            if ("\0" in text or not text.isascii()) and (found := _NOT_TEXT.search(text)):
                cause = "it has a NUL, so " if found[0] == "\0" else ""
                advice = "the file is not UTF-8 text; save it as CSV UTF-8"
                raise bad_file(cause + advice, line + len(spanned))
            spanned.append(text)
            yield text

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if is_strict and len(spanned) > 1:
                # A stray quote would silently take the following rows into one cell.
                next(csv.reader(spanned, reader.dialect, strict=True))
            if any(map(str.strip, cells)):
                yield line, cells, spanned
            line, spanned = line + len(spanned), []
    except csv.Error as error:
        raise bad_file(f"{error}; look for an unclosed quote", line) from None


def _is_data(row: Row, header: Header) -> bool:
    """Files pasted together repeat their header."""
    line, cells, (text, *_) = row
    return line > header.line and text.strip() != FENCE and not header.is_repeated_by(cells)


def _block_of(rows: Sequence[Row], header: Header) -> Block:
    return Block(
        [line for line, _, _ in rows],
        [
            [cells[place].strip() if place < len(cells) else "" for _, cells, _ in rows]
            for place in range(len(header.titles))
        ],
    )


def _checked(row: Row, header: Header, used: Mapping[int, str]) -> Row:
    (line, cells, spanned), width = row, len(header.titles)
    if any(map(str.strip, cells[width:])):
        raise bad_file(
            f"{len(cells)} values, but the header has {width} columns; put quotes around values"
            f" that contain {header.separator!r}",
            line,
        )
    if '"' in spanned[0]:
        _require_whole_quotes("".join(spanned), header.separator, used, line)
    return row


def _require_whole_quotes(text: str, separator: str, used: Mapping[int, str], line: int) -> None:
    """The reader takes `"1"5` and `"15` for 15. Its strict mode would also refuse them in notes."""
    mark = re.escape(separator)
    written = re.findall(rf" *+((?:{_OPENED}\"?)?[^{mark}]*){mark}?", text)
    for place, column in used.items():
        cell = written[place].rstrip() if place < len(written) else ""
        if cell.startswith('"') and not _QUOTED.fullmatch(cell):
            raise bad_file(
                f"the {column} {cell[:40]!r} has an unclosed quote, or text after its closing one;"
                " put quotes around the whole value, and double those within it",
                line,
            )
