"""A log's format, by its file's name. Any name that is not known here is CSV."""

import csv
import gzip
import io
import zlib
from pathlib import Path
from typing import Literal

from service.tabular.header import bad_file, listed

Format = Literal["CSV", "Parquet", "Excel", "JSON Lines"]

FORMATS: dict[str, Format] = {
    **dict.fromkeys((".parquet", ".pq"), "Parquet"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "Excel"),
    **dict.fromkeys((".jsonl", ".ndjson"), "JSON Lines"),
}


def format_of(path: Path) -> Format:
    return FORMATS.get(Path(path.name.lower().removesuffix(".gz")).suffix, "CSV")


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def unzipped(data: bytes) -> bytes:
    try:
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable("gzip", error) from None


def sheet_as_csv(source: bytes | Path, sheet: str | None) -> tuple[bytes, str]:
    """With the sheet's name. By default it is the first that has a table. A row stays one line."""
    from python_calamine import CalamineError, CalamineWorkbook

    data = source if isinstance(source, bytes) else source.read_bytes()
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if sheet is not None and sheet not in book.sheet_names:
            raise bad_file(f"it has no sheet {sheet!r}, but {listed(book.sheet_names)}")
        names = book.sheet_names if sheet is None else [sheet]
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        found = next((one for one in sheets if one.width > 1 and one.height > 1), None)
        if found is None:
            raise bad_file(f"found no table in {listed(names)}")
        rows = found.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise unreadable("Excel", error) from None
    margin, text = found.start[1] if found.start else 0, io.StringIO()
    csv.writer(text).writerows(map(_cell, row[margin:]) for row in rows)
    return text.getvalue().encode(), found.name


def _cell(value: object) -> object:
    """Excel keeps every number as a float, ids and codes too."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def unreadable(format: str, error: BaseException) -> Exception:
    return bad_file(f"it cannot be read as {format}: {' '.join(str(error).split())[:200]}")
