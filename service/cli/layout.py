"""The flags that say how to read a log, as `import` and `analyze` take them."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

PANEL = "Reading the log"


def _flag(help: str, metavar: str | None = "TITLE") -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel=PANEL)


LogFile = Annotated[
    Path,
    typer.Argument(
        metavar="FILE",
        help="CSV, Parquet, Excel or JSON Lines, by its name, perhaps .gz; - is standard input.",
    ),
]
EventColumn = Annotated[
    str | None,
    _flag("The visitor's or event's id: rows that share one are one round. `none` for no ids."),
]
ArmColumn = Annotated[str | None, _flag("The column of arms' names.")]
RewardColumn = Annotated[str | None, _flag("The column of rewards: numbers, true or false.")]
ArmColumns = Annotated[str | None, _flag("For a file with a column for each arm.", "TITLE,TITLE")]
TrialsColumn = Annotated[
    str | None, _flag("Each row is a total of so many trials, and its reward the successes.")
]
AtColumn = Annotated[
    str | None, _flag("ISO 8601 times, or epoch seconds or milliseconds; `at`, if there is one.")
]
Repeats = Annotated[
    Literal["first", "sum", "max"] | None,
    _flag("What counts if an id has several rows for one arm.", metavar=None),
]
Separator = Annotated[
    str | None, _flag("One character, tab or space. Found from the header.", metavar=None)
]
Sheet = Annotated[str | None, _flag("Of an Excel file; the first with a table.", "NAME")]
