"""What commands print. Users' names are always text: never markup, never terminal escapes."""

import json
import math
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any

import typer
from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from service.wording import UNKNOWN

Json = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]

UNLIMITED_WIDTH = 10_000
GUARANTEES = {
    "heuristic": "heuristic, unproven",
    "asymptotic": "asymptotic, approximate",
}
_DIRECTION_OVERRIDES = frozenset(map(chr, [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]))
_CONTROL_CATEGORIES = frozenset({"Cc", "Cs", "Zl", "Zp"})


class Failure(Exception):
    """The command cannot go on. The message says what to change."""


def printable(text: str) -> str:
    """One line, with the characters that would act on a terminal spelled out."""
    if text.isprintable():
        return text
    return "".join(
        ascii(character)[1:-1]
        if unicodedata.category(character) in _CONTROL_CATEGORIES
        or character in _DIRECTION_OVERRIDES
        else character
        for character in text
    )


def say(line: str = "", style: str = "") -> None:
    Console().print(_text(line, style), soft_wrap=True)


def show_json(content: Any) -> None:
    print(json.dumps(content, indent=2))


def show_facts(facts: Mapping[str, str | None]) -> None:
    """Labelled values, one a line. None is left out."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    for label, value in facts.items():
        if value is not None:
            grid.add_row(_text(label), _text(value))
    _show(grid)


def show_table(
    headers: Sequence[str], rows: Iterable[Sequence[str]], numeric: Sequence[str] = ()
) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        is_number = header in numeric
        table.add_column(
            header, justify="right" if is_number else "left", no_wrap=is_number, overflow="fold"
        )
    for row in rows:
        table.add_row(*map(_text, row))
    _show(table)


def share(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:.1%}"


def percent_down(value: float) -> str:
    """Rounded down, so that nearly there never reads as 100%."""
    return f"{math.floor(value * 100)}%"


def guarantee_label(guarantee: str) -> str:
    return GUARANTEES.get(guarantee, guarantee)


def _text(line: str, style: str = "") -> Text:
    return Text(printable(line), style)


def _show(content: RenderableType) -> None:
    console = Console()
    if console.is_terminal:
        console.print(content)
        return
    console.width = UNLIMITED_WIDTH  # a row stays on one line, for grep
    with console.capture() as capture:
        console.print(content)
    for line in capture.get().splitlines():
        print(line.rstrip())
