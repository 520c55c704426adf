"""A log of any length and format, as a Polars frame. A column goes by its place in the header."""

import math
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import msgspec
import polars as pl

from service.limits import MAX_LOG_VALUE
from service.tabular.columns import Column
from service.tabular.formats import Format, unreadable
from service.tabular.header import Header, bad_file, listed
from service.tabular.header_search import header_among, separators_of
from service.tabular.layout import Layout
from service.tabular.names import SUM_LABELS, ArmNames, sum_of_others
from service.tabular.numbers import MISSING, DecimalMark, Numbers
from service.tabular.table import FENCE, SAMPLE_ROWS, Block, Table

Result = TypeVar("Result")

LINE = "line"
BLOCK_ROWS = 50_000
_JSON = re.compile(r'\s*\[?\s*\{\s*"')
_STRING_OR_NAN = re.compile(rb'("(?:[^"\\]|\\.)*+")|NaN')


@dataclass(frozen=True)
class Frame:
    header: Header
    rows: pl.LazyFrame
    first_rows: Block | None = None  # if they are known without reading `rows`

    @cached_property
    def schema(self) -> pl.Schema:
        return self.rows.collect_schema()

    @cached_property
    def sample(self) -> Block:
        if self.first_rows is not None:
            return self.first_rows
        places = range(len(self.header.titles))
        first = self.collect(LINE, *map(self.text, places), most=SAMPLE_ROWS).fill_null("")
        lines, *columns = (column.to_list() for column in first)
        return Block(lines, columns)

    def text(self, place: int) -> pl.Expr:
        return pl.col(str(place)).cast(pl.String).str.strip_chars()

    def is_text(self, place: int) -> bool:
        kind = self.schema[str(place)]
        return not (kind.is_numeric() or kind.is_temporal() or kind == pl.Boolean)

    def collect(self, *columns: pl.Expr | str, most: int | None = None) -> pl.DataFrame:
        rows = self.rows if most is None else self.rows.head(most)
        return rows.select(columns).collect(engine="streaming")

    def only(self, kept: pl.Expr) -> "Frame":
        return Frame(self.header, self.rows.filter(kept))

    def watched(self, show: Callable[[int], None]) -> "Frame":
        """It tells `show` how many rows have been read, over all passes."""
        read = 0

        def count(batch: pl.DataFrame) -> pl.DataFrame:
            nonlocal read
            show(read := read + len(batch))
            return batch

        rows = self.rows.map_batches(
            count,
            streamable=True,
            projection_pushdown=True,
            slice_pushdown=True,
            validate_output_schema=False,
        )
        return replace(self, rows=rows)

    def line_of(self, row: int) -> int:
        """Only an error needs it, so it is worth reading the file again."""
        return int(self.collect(LINE, most=row + 1)[-1, 0])

    def refuse_sums(self, columns: Sequence[Column]) -> None:
        """A row that adds up the others would count them all again."""
        texts = [self.text(column.place) for column in columns if self.is_text(column.place)]
        labels = [
            pl.when(text.str.to_lowercase().str.strip_suffix(":").is_in(SUM_LABELS)).then(text)
            for text in texts
        ]
        if labels and len(
            found := self.collect(pl.coalesce(labels)).to_series().is_not_null().arg_true()
        ):
            line, label = self.collect(LINE, pl.coalesce(labels), most=found[0] + 1).row(-1)
            raise sum_of_others(label, line)

    def quick_numbers(self, column: Column, decimal: DecimalMark | None) -> pl.Expr:
        """Null for a blank cell, and NaN for one that `numbers` must look at."""
        cells = pl.col(str(column.place))
        if not self.is_text(column.place):
            return cells.cast(pl.Float64).fill_nan(None)
        cells = cells.cast(pl.String)
        if all(cell.lower() in column.truths for cell in column.values):
            known = {cell: column.truths[cell.lower()] for cell in column.values}
            values = cells.replace_strict(known, default=None, return_dtype=pl.Float64)
        elif decimal == "comma" or (decimal is None and self.header.separator == ";"):
            has_no_point = ~cells.str.contains(".", literal=True)
            values = pl.when(has_no_point).then(cells.str.replace(",", ".", literal=True))
            values = values.cast(pl.Float64, strict=False)
        else:
            values = cells.cast(pl.Float64, strict=False)
        return pl.when(cells.is_not_null()).then(values.fill_null(math.nan)).name.keep()

    def numbers(
        self, column: Column, quick: pl.Series, decimal: DecimalMark | None, whole: bool = False
    ) -> pl.Series:
        """The column's values, from what `quick_numbers` gave. Those that are missing are null."""
        if self.is_text(column.place) and (whole or quick.is_nan().any()):
            quick = self._spelled_out(column, decimal, whole)
        if not quick.is_between(-MAX_LOG_VALUE, MAX_LOG_VALUE).all():
            is_huge = quick.abs() > MAX_LOG_VALUE
            raise bad_file(
                f"the {column.title} is beyond ±{MAX_LOG_VALUE:g}; correct it",
                self.line_of(is_huge.arg_true()[0]),
            )
        return quick

    def _spelled_out(self, column: Column, decimal: DecimalMark | None, whole: bool) -> pl.Series:
        """Words, signs and marks are read once for each distinct cell."""
        lines, cells = self.collect(LINE, self.text(column.place).fill_null(""))
        firsts = cells.arg_unique()
        distinct = cells.gather(firsts)
        words = column.truths | dict.fromkeys(MISSING, math.nan)
        numbers = Numbers(column.title, self.header.separator, decimal, words, whole)
        plain = numbers.read(
            distinct.str.strip_suffix("%").to_list(), lines.gather(firsts).to_list()
        )
        values = pl.Series(plain, dtype=pl.Float64) / (
            1 + 99 * distinct.str.ends_with("%").cast(int)
        )
        return cells.replace_strict(distinct, values.fill_nan(None), return_dtype=pl.Float64)


def frame_of(titles: Sequence[str], rows: pl.LazyFrame, like: Header | None = None) -> Frame:
    """`rows` has the lines, and then a column for each title."""
    names = [LINE, *map(str, range(len(titles)))]
    renamed = rows.select(pl.nth(place).alias(name) for place, name in enumerate(names))
    return Frame(replace(like or Header(",", 1, []), titles=list(titles)), renamed)


def read(
    source: bytes | Path,
    format: Format,
    layout: Layout,
    arms: ArmNames,
    job: Callable[[Frame], Result],
) -> Result:
    """Polars reads only when it must, so its errors arise within `job`."""
    if format != "CSV":
        try:
            return job(_typed(source, format))
        except (pl.exceptions.ComputeError, pl.exceptions.SchemaError) as error:
            raise unreadable(format, error) from None
    table = Table(source)
    if _JSON.match(table.head):
        raise bad_file("it seems to be JSON; give it one object a line, and a name with .jsonl")
    header = header_among(table.candidates(separators_of(layout)), layout, arms)
    if not (sample := table.sample(header)).lines:
        raise bad_file(f"there are no rows below the header, which has {listed(header.titles)}")
    if _is_regular(table.head, header.separator):
        try:
            return job(_scanned(source, header, sample))
        except (pl.exceptions.ComputeError, pl.exceptions.SchemaError):
            pass  # Polars names no line, and refuses what spreadsheets take, such as `5" screen`
    return job(_row_by_row(table, header, sample))


def as_csv(source: bytes | Path, format: Format) -> bytes:
    """For an import, from Parquet or JSON Lines."""

    def write(frame: Frame) -> bytes:
        titles = {str(place): title for place, title in enumerate(frame.header.titles)}
        return frame.rows.drop(LINE).rename(titles).collect().write_csv().encode()

    return read(source, format, Layout(), ArmNames(None), write)


def _is_regular(head: str, separator: str) -> bool:
    """Polars would misread a lone CR, a space before a quote, or a run of separating spaces."""
    has_oddity = FENCE in head or f'{separator} "' in head or re.search("\r(?!\n)", head)
    return separator != " " and separator.isascii() and not has_oddity


def _scanned(source: bytes | Path, header: Header, sample: Block) -> Frame:
    first_line = sample.lines[0]
    names = [str(place) for place in range(len(header.titles))]
    rows = pl.scan_csv(
        source,
        has_header=False,
        separator=header.separator,
        skip_lines=first_line - 1,
        schema=dict.fromkeys(names, pl.String),
        truncate_ragged_lines=False,
        missing_columns="insert",
        extra_columns="raise",
        glob=False,
    )
    breaks = pl.sum_horizontal(pl.col(names).str.count_matches("\n", literal=True)).cast(pl.Int64)
    is_blank = pl.all_horizontal(pl.col(names).is_null())
    # Files pasted together repeat their header. Two titles tell, and more would slow every row.
    titled = [(name, title) for name, title in zip(names, header.titles, strict=True) if title]
    is_header = pl.all_horizontal(pl.col(name).eq_missing(title) for name, title in titled[-2:])
    lines = ((breaks + 1).cum_sum() - breaks + first_line - 1).alias(LINE)
    return Frame(header, rows.with_columns(lines).filter(~is_blank & ~is_header), sample)


def _row_by_row(table: Table, header: Header, sample: Block) -> Frame:
    columns = map(Column, range(len(header.titles)), header.titles, sample.columns)
    used = {column.place: column.title for column in columns if column.has_numbers}
    parts = (
        pl.DataFrame([block.lines, *block.columns], orient="col")
        for block in table.blocks(header, used, BLOCK_ROWS)
    )
    return frame_of(header.titles, pl.concat(parts).lazy(), header)


def _typed(source: bytes | Path, format: Format) -> Frame:
    rows = pl.scan_parquet(source, glob=False) if format == "Parquet" else _json_lines(source)
    columns = dict(_flattened(rows.collect_schema(), pl.nth))
    if len(columns) < 2:
        raise bad_file("a log needs two columns or more")
    rows = rows.select(column.alias(str(place)) for place, column in enumerate(columns.values()))
    of_bytes = [name for name, kind in rows.collect_schema().items() if kind == pl.Binary]
    rows = rows.with_columns(_as_text(pl.col(name), rows) for name in of_bytes)
    return frame_of(list(columns), rows.with_row_index(LINE, offset=1))


def _as_text(column: pl.Expr, rows: pl.LazyFrame) -> pl.Expr:
    """Older Parquet writers keep text as bytes. Other bytes, such as a UUID's, still tell ids."""
    try:
        rows.head(SAMPLE_ROWS).select(column).cast(pl.String).collect()
    except pl.exceptions.ComputeError:
        return column.bin.encode("base64")
    return column.cast(pl.String)


def _json_lines(source: bytes | Path) -> pl.LazyFrame:
    data = (source if isinstance(source, bytes) else source.read_bytes()).removeprefix(BOM_UTF8)
    if not data or data.isspace():
        raise bad_file("the file is empty")
    if b"NaN" in data:  # as Python writes a missing number
        data = _STRING_OR_NAN.sub(lambda found: found[1] or b"null", data)
    try:
        return pl.read_ndjson(data, infer_schema_length=None).lazy()
    except pl.exceptions.ComputeError:
        for line, text in enumerate(data.split(b"\n"), start=1):  # Polars names none
            try:
                msgspec.json.decode(text.strip() or b"{}", type=dict)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                detail = f"it cannot be read as JSON Lines, with one object a line: {error}"
                raise bad_file(detail, line) from None
        raise


def _flattened(
    schema: pl.Schema, field: Callable[[int], pl.Expr], prefix: str = ""
) -> Iterator[tuple[str, pl.Expr]]:
    """An object's fields are columns, such as `metrics.revenue`. Lists are left out."""
    for place, (name, kind) in enumerate(schema.items()):
        column = field(place)
        if isinstance(kind, pl.Struct):
            inner = pl.Schema(kind.to_schema())
            yield from _flattened(inner, column.struct.__getitem__, f"{prefix}{name}.")
        elif kind == pl.Duration:
            yield prefix + name, column.dt.total_seconds(fractional=True)
        elif not kind.is_nested():
            yield prefix + name, column
