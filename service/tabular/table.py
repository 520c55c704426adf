"""The cells of a CSV file, read a block of rows at a time."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import BinaryIO

from service.errors import TooLarge
from service.tabular.header import Header, bad_file, titles_in

SPREADSHEET_SEPARATORS = (",", ";", "\t", "|")
SEPARATORS = (*SPREADSHEET_SEPARATORS, " ")
SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}
HEADER_SEARCH_ROWS = 30  # title rows may come first
SAMPLE_ROWS = 500
HEAD_SIZE = 1 << 19  # characters, in which to find the header and a sample
BLOCK_SIZE = 1 << 15  # characters; so few cells stay in the processor's cache
FENCE = "```"  # ends a table that was copied from a chat or a README
IN_PARTS = "split it, or use `pfws import --in-parts`"
_OPENED = r'"(?:[^"]|"")*+'  # a quoted cell, up to its closing quote
_QUOTED = re.compile(f'{_OPENED}"')
_WORD = re.compile(r"[^\W_]+")
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")  # a NUL, or a byte that did not decode

Piece = tuple[int, str]  # the number of its first line, and whole lines
Row = tuple[int, list[str], str]  # the line on which it starts, its cells and its text


@dataclass(frozen=True, slots=True)
class Block:
    """Some rows, with a column for each title. Cells may have spaces around them."""

    lines: Sequence[int]
    columns: Sequence[Sequence[str]]

    def texts(self, place: int) -> list[str]:
        return list(map(str.strip, self.columns[place]))


class Table:
    """A file that is read once, so it may be a pipe. Lines are numbered from `first_line`."""

    def __init__(self, stream: BinaryIO, first_line: int = 1) -> None:
        self._rest = _pieces_of(stream, first_line)
        self._head = list(islice(self._rest, HEAD_SIZE // BLOCK_SIZE))
        self._start = (first_line, "".join(text for _, text in self._head))

    def candidates(self, separators: Iterable[str]) -> list[Header]:
        """The first rows, as each separator would split them."""
        found = []
        for separator in map(_one_character, separators):
            rows = list(islice(self._first_rows(separator), HEADER_SEARCH_ROWS))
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

    def blocks(self, header: Header, used: Mapping[int, str]) -> Iterator[Block]:
        """All the rows. `used` has what errors call each column that will be read."""
        pieces = chain(self._head, self._rest)
        for piece in pieces:
            block = _regular_block(piece, header)
            if block is None:
                rows = _rows(piece, header.separator, more=pieces)
                data = [row for row in rows if _is_data(row, header)]
                for row in data:
                    _check(row, header, used)
                block = _block_of(data, header)
            if block.lines:
                yield block

    def whole(self, header: Header, used: Mapping[int, str], most_rows: int) -> Block:
        lines: list[int] = []
        columns: list[list[str]] = [[] for _ in header.titles]
        for block in self.blocks(header, used):
            lines += block.lines
            if len(lines) > most_rows:
                raise TooLarge("too_many_rows", f"a file may have {most_rows:,} rows; {IN_PARTS}")
            for column, cells in zip(columns, block.columns, strict=True):
                column += cells
        return Block(lines, columns)

    def _first_rows(self, separator: str) -> Iterator[Row]:
        return _rows(self._start, separator)


def _pieces_of(stream: BinaryIO, line: int) -> Iterator[Piece]:
    file = io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape", newline="")
    while text := file.read(BLOCK_SIZE) + file.readline():
        if ("\0" in text or not text.isascii()) and (found := _NOT_TEXT.search(text)):
            cause = "it has a NUL, so " if found[0] == "\0" else ""
            line += _with_newlines(text[: found.start()]).count("\n")
            raise bad_file(f"{cause}the file is not UTF-8 text; save it as CSV UTF-8", line)
        yield line, text
        line += _with_newlines(text).count("\n")


def _with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _one_character(separator: str) -> str:
    character = SEPARATOR_NAMES.get(separator, separator)
    if len(character) != 1 or character in '"\r\n\0':
        raise bad_file("separator must be one character, or comma, semicolon, tab or space")
    return character


def _counts_rows(rows: Sequence[Row], place: int) -> bool:
    """Only row numbers may come last with no title: other values there may have spilled over."""
    numbers = ["".join(cells[place : place + 1]).strip() for _, cells, _ in rows]
    runs = ([str(first + step) for step in range(len(rows))] for first in (0, 1))
    return len(rows) > 1 and numbers in runs


def _regular_block(piece: Piece, header: Header) -> Block | None:
    """None unless each line is one row that needs no closer look.

    It parses all the lines as one row, with a NUL cell after each. A list for every row would take
    longer than all the rest of an analysis.
    """
    (first_line, text), separator, width = piece, header.separator, len(header.titles)
    if first_line <= header.line or FENCE in text:
        return None
    text = _with_newlines(text).removesuffix("\n")
    row = text.replace("\n", f"{separator}\0{separator}") + f"{separator}\0"
    try:
        (cells,) = csv.reader([row], delimiter=separator, skipinitialspace=True, strict=True)
    except csv.Error:
        return None
    lines, step = text.count("\n") + 1, cells.index("\0") + 1
    if step <= width or len(cells) != lines * step or cells[step - 1 :: step].count("\0") != lines:
        return None
    columns = [cells[place::step] for place in range(step - 1)]
    has_more_values = "".join(chain.from_iterable(columns[width:])).strip()
    has_full_column = any(all(map(str.strip, column)) for column in columns)
    folded_text = text.casefold()
    may_repeat_header = all(
        word in folded_text for title in header.titles for word in _WORD.findall(title.casefold())
    )
    if has_more_values or not has_full_column or may_repeat_header:
        return None
    return Block(range(first_line, first_line + lines), columns[:width])


def _rows(piece: Piece, separator: str, more: Iterator[Piece] | None = None) -> Iterator[Row]:
    """The rows that are not blank. One that is unfinished goes on into `more`."""
    first_line, lines = piece[0], list[str]()
    read = 0  # lines, before this row

    def feed() -> Iterator[str]:
        for _, text in chain([piece], more or ()):
            for line in io.StringIO(text, newline=""):
                lines.append(line)
                yield line
            if read == len(lines):
                return

    reader = csv.reader(feed(), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            spanned = lines[read : reader.line_num]
            if more is not None and len(spanned) > 1:
                # A stray quote would silently take the following rows into one cell.
                next(csv.reader(spanned, reader.dialect, strict=True))
            if any(map(str.strip, cells)):
                yield first_line + read, cells, "".join(spanned)
            read = reader.line_num
    except csv.Error as error:
        raise bad_file(f"{error}; look for an unclosed quote", first_line + read) from None


def _is_data(row: Row, header: Header) -> bool:
    """Files pasted together repeat their header."""
    line, cells, text = row
    return line > header.line and text.strip() != FENCE and not header.is_repeated_by(cells)


def _block_of(rows: Sequence[Row], header: Header) -> Block:
    return Block(
        [line for line, _, _ in rows],
        [
            [cells[place] if place < len(cells) else "" for _, cells, _ in rows]
            for place in range(len(header.titles))
        ],
    )


def _check(row: Row, header: Header, used: Mapping[int, str]) -> None:
    (line, cells, text), width = row, len(header.titles)
    if any(map(str.strip, cells[width:])):
        raise bad_file(
            f"{len(cells)} values, but the header has {width} columns; put quotes around values"
            f" that contain {header.separator!r}",
            line,
        )
    if '"' in text:
        _require_whole_quotes(text, header.separator, used, line)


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
