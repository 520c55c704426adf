"""Reading the user's files, and writing new ones whole or not at all."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Literal

import typer

from service.cli.output import Failure
from service.errors import Refusal
from service.limits import MAX_IMPORT_BYTES, MEBIBYTE

STANDARD_STREAM = Path("-")

Decimal = Annotated[
    Literal["point", "comma"] | None,
    typer.Option(help="A CSV file's decimal mark. Needed only if it is ambiguous."),
]


def read(path: Path) -> bytes:
    try:
        if path == STANDARD_STREAM:
            data = sys.stdin.buffer.read(MAX_IMPORT_BYTES + 1)
        else:
            with path.open("rb") as file:
                data = file.read(MAX_IMPORT_BYTES + 1)
    except OSError as error:
        raise Failure(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_IMPORT_BYTES:
        raise Failure(f"{path}: a file may have {MAX_IMPORT_BYTES // MEBIBYTE} MiB; split it")
    return data


def is_json(path: Path, data: bytes) -> bool:
    """A pipe has no suffix to go by."""
    return path.suffix.lower() == ".json" or data.lstrip().startswith(b"{")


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
