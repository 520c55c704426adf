"""Reading the user's files, and writing new ones whole or not at all."""

import io
import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Literal

import typer

from service.cli.output import Failure
from service.errors import Refusal
from service.limits import MAX_IMPORT_BYTES, MAX_IMPORT_CELLS, MAX_IMPORT_ROUNDS, MEBIBYTE
from service.tabular import formats

STANDARD_STREAM = Path("-")

Decimal = Annotated[
    Literal["point", "comma"] | None,
    typer.Option(help="A CSV file's decimal mark. Needed only if it is ambiguous."),
]
Report = Annotated[
    Path | None,
    typer.Option(metavar="FILE.html", help="Also write a report, as one file to send on."),
]


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    try:
        with nullcontext(sys.stdin.buffer) if path == STANDARD_STREAM else path.open("rb") as file:
            yield file
    except OSError as error:
        raise Failure(f"cannot read {path}: {error.strerror}") from None


def read(path: Path) -> bytes:
    with opened(path) as file:
        return whole(path, file)


def whole(path: Path, file: BinaryIO) -> bytes:
    data = file.read(MAX_IMPORT_BYTES + 1)
    if len(data) > MAX_IMPORT_BYTES:
        raise Failure(f"{path}: a file may have {MAX_IMPORT_BYTES // MEBIBYTE} MiB; split it")
    return data


def log_source(path: Path, sheet: str | None) -> tuple[bytes | Path, formats.Format, str | None]:
    """What a reader can open again and again, its format, and the sheet that it is from."""
    format = formats.format_of(path)
    if sheet is not None and format != "Excel":
        raise Failure("--sheet is for an Excel file")
    with opened(path) as file:
        if formats.is_gzipped(path):
            source: bytes | Path = formats.unzipped(file.read())
        else:
            source = path if path != STANDARD_STREAM and path.is_file() else file.read()
    if format != "Excel":
        return source, format, None
    data, name = formats.sheet_as_csv(source, sheet)
    return data, "CSV", name


@contextmanager
def opened_as_csv(path: Path, sheet: str | None) -> Iterator[BinaryIO]:
    """A log in any format. Plain CSV is not read ahead, since it may be very long."""
    if formats.format_of(path) == "CSV" and not formats.is_gzipped(path) and sheet is None:
        with opened(path) as file:
            yield file
        return
    with blaming(path):
        source, format, _ = log_source(path, sheet)
        if format != "CSV":
            from service.tabular import frames

            source = frames.as_csv(source, format)
    assert isinstance(source, bytes)
    yield io.BytesIO(source)


def csv_parts(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Parts that each repeat the header, with the number of other lines that came before each."""
    lines, skipped, size, quotes = [file.readline()], 0, 0, 0
    most_columns = len(re.split(rb"[,;| \t]", lines[0]))
    most_rows = min(MAX_IMPORT_ROUNDS, MAX_IMPORT_CELLS // most_columns)
    for line in file:
        is_full = len(lines) > most_rows or size > MAX_IMPORT_BYTES // 2
        if is_full and quotes % 2 == 0:  # a quoted cell can span lines
            yield skipped, b"".join(lines)
            lines, skipped, size = lines[:1], skipped + len(lines) - 1, 0
        lines.append(line)
        size, quotes = size + len(line), quotes + line.count(b'"')
    yield skipped, b"".join(lines)


def is_json(path: Path, data: bytes) -> bool:
    """A pipe has no suffix to go by."""
    return path.suffix.lower() == ".json" or data.lstrip().startswith(b"{")


def graph_format(path: Path, data: bytes) -> Literal["GraphML", "GML"] | None:
    suffix, start = path.suffix.lower(), data[:1000]
    if suffix == ".graphml" or re.search(rb"<graphml\s", start):
        return "GraphML"
    return "GML" if suffix == ".gml" or re.search(rb"(?m)^graph\s+\[", start) else None


def json_object(path: Path, data: bytes) -> dict[str, Any]:
    try:
        content = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise Failure(f"{path} is not JSON: {error}") from None
    if not isinstance(content, dict):
        raise Failure(f"{path} must hold a JSON object, in braces")
    return content


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise Failure(f"{path}: {refusal}") from None


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the name `path` only if the block succeeds."""
    try:
        if path.exists() and not path.is_file():  # a pipe or a device must stay what it is
            with path.open("wb") as stream:
                yield stream
            return
        final = path.resolve()
        partial = final.with_name(f"{final.name}.{os.getpid()}.partial")
        try:
            with partial.open("wb") as file:
                if final.exists():
                    partial.chmod(final.stat().st_mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(final)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise Failure(f"cannot write {path}: {error.strerror}") from None


def write_report(path: Path, page: str) -> None:
    if path.suffix.lower() not in (".html", ".htm"):  # so that a slip cannot replace the log
        raise Failure(f"a report's name must end in .html, unlike {path}")
    with replacing(path) as file:
        file.write(page.encode(errors="backslashreplace"))
    print(f"Wrote {path}.", file=sys.stderr)
