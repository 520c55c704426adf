"""`pfws analyze`."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from rich.console import Console

from service.analysis.commands import with_flags
from service.cli import files, layout
from service.cli.definition import (
    Changes,
    apply,
    declared_reward,
    declared_structure,
    read_source,
    takes_changes,
)
from service.cli.output import Failure, Json, say, show_json, show_table
from service.tabular.header import TITLES_SHOWN, Doubt

if TYPE_CHECKING:
    from service.analysis.request import Request
    from service.analysis.view import LogView


def _flag(name: str, help: str, metavar: str | None = "TITLE") -> Any:
    return typer.Option(name, help=help, metavar=metavar, rich_help_panel="The test's design")


Split = Annotated[
    str | None, _flag("--split", "The planned shares; even by default.", "control=90,new=10")
]
Metrics = Annotated[
    list[str] | None, _flag("--metric", "Another outcome to show. --reward-column decides.")
]
Covariates = Annotated[
    list[str] | None, _flag("--covariate", "A fact from before the test, to adjust for.")
]
Segments = Annotated[list[str] | None, _flag("--by", "Show the lift for each of its values.")]
Cluster = Annotated[
    str | None, _flag("--cluster-column", "What was randomised, if not the row; or `none`.")
]
Ignored = Annotated[list[str] | None, _flag("--ignore", "A column that an arm can change.")]
Where = Annotated[list[str] | None, _flag("--where", "Keep only such rows.", "TITLE=VALUE")]
Missing = Annotated[
    Literal["zero", "drop"] | None, _flag("--missing", "What a blank outcome means.", None)
]


@takes_changes
def analyze(
    changes: Changes,
    context: typer.Context,
    file: layout.LogFile,
    split: Split = None,
    metrics: Metrics = None,
    covariates: Covariates = None,
    segments: Segments = None,
    cluster: Cluster = None,
    ignored: Ignored = None,
    where: Where = None,
    missing: Missing = None,
    event_column: layout.EventColumn = None,
    arm_column: layout.ArmColumn = None,
    reward_column: layout.RewardColumn = None,
    arm_columns: layout.ArmColumns = None,
    trials_column: layout.TrialsColumn = None,
    at_column: layout.AtColumn = None,
    repeats: layout.Repeats = None,
    separator: layout.Separator = None,
    sheet: layout.Sheet = None,
    decimal: files.Decimal = None,
    definition_file: Annotated[
        Path | None,
        typer.Option(
            "--definition",
            metavar="FILE",
            help="What `create` takes, for arms that need a slot, or a source and a target.",
        ),
    ] = None,
    experiment_id: Annotated[
        str | None, typer.Option("--id", help="A name for the result.")
    ] = None,
    report: files.Report = None,
    as_json: Json = False,
) -> None:
    """Find what a finished log shows. It needs no server and no definition."""
    from service.analysis.request import Request
    from service.tabular.layout import Layout

    columns = {
        "event_column": event_column,
        "arm_column": arm_column,
        "reward_column": reward_column,
        "arm_columns": arm_columns,
        "trials_column": trials_column,
        "at_column": at_column,
        "repeats": repeats,
        "separator": separator,
        "decimal": decimal,
    }
    if experiment_id is not None:
        changes = [*changes, ("id", experiment_id)]
    command = ["pfws", *context.obj]
    with files.blaming(file), _in_one_line(command):
        request = Request(
            Layout.model_validate({key: one for key, one in columns.items() if one is not None}),
            _definition(definition_file, decimal, changes),
            split=None if split is None else _shares(split),
            metrics=tuple(metrics or ()),
            covariates=tuple(covariates or ()),
            segments=tuple(segments or ()),
            cluster=cluster,
            ignored=tuple(ignored or ()),
            where=_choices(where or ()),
            missing=missing,
        )
        view = _view_of(file, sheet, request, command)
    if report:
        from service.report.page import log_page

        files.write_report(report, log_page(view, experiment_id or file.name))
    if as_json:
        show_json(view.to_dict())
    else:
        _show(view)


def _view_of(file: Path, sheet: str | None, request: "Request", command: list[str]) -> "LogView":
    from service.analysis.results import analyse
    from service.tabular import frames
    from service.tabular.names import ArmNames

    arms = ArmNames(None)
    if "arms" in request.definition:
        from service.analysis.combinations import declared_arms

        arms = ArmNames(declared_arms(request.definition))
    console = Console(stderr=True)
    with console.status("Reading") as status:

        def show_progress(rows: int) -> None:
            status.update(f"Read {rows:,} rows")

        def judge(frame: frames.Frame) -> "LogView":
            watched = frame.watched(show_progress) if console.is_terminal else frame
            return analyse(watched, request, arms, command)

        source, format, sheet = files.log_source(file, sheet)
        view = frames.read(source, format, request.layout, arms, judge)
    if sheet is not None:
        view.notes.insert(0, f"The sheet {sheet!r} was read. `--sheet` chooses another.")
    return view


def _definition(file: Path | None, decimal: files.Decimal, changes: Changes) -> dict[str, Any]:
    fields = apply(changes, {}) if file is None else read_source(file, decimal, changes).definition
    if fields.get("feedback") == "total":
        raise Failure(
            "analyze takes no feedback: total. Leave out that and the definition, and each action"
            ' in the log, such as ["bold", "photo"], is measured on its own, as one arm'
        )
    if "reward" in fields:
        fields["reward"] = declared_reward(fields)
    if structure := declared_structure(fields):
        fields["structure"] = {"m": 1} | structure if structure["kind"] == "top_m" else structure
    return fields


def _shares(split: str) -> dict[str, float]:
    """A name may itself have commas, so each part ends with its number."""
    shares, name = {}, ""
    for part in split.split(","):
        arm, equals, share = (name + part).rpartition("=")
        name = "" if equals else f"{name}{part},"
        if equals:
            try:
                shares[arm.strip()] = float(share.strip().removesuffix("%"))
            except ValueError:
                shares[arm.strip()] = math.nan
    if name or not all(0 < share < math.inf for share in shares.values()):
        raise Failure(f"--split takes a share above 0 for each arm, as in a=90,b=10, not {split!r}")
    return shares


def _choices(conditions: Sequence[str]) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for condition in conditions:
        title, equals, value = condition.partition("=")
        if not equals:
            raise Failure(f"--where takes TITLE=VALUE, as in country=fr, not {condition!r}")
        values.setdefault(title, []).append(value.strip())
    return values


@contextmanager
def _in_one_line(command: list[str]) -> Iterator[None]:
    from pydantic import ValidationError

    try:
        yield
    except ValidationError as error:
        from pfws_engine.hosting import describe_errors

        raise Failure(describe_errors(error.errors())) from None
    except Doubt as doubt:
        runs = (with_flags(command, flags) for flags in doubt.answers[:TITLES_SHOWN])
        raise Doubt(f"{doubt.detail.rstrip('.')}. Run {' or '.join(runs)}") from None


def _show(view: "LogView") -> None:
    from service.cli.reports import show_conclusion
    from service.report.tables import of_log

    say(f"{view.id}: {view.status}", "bold")
    say()
    show_conclusion(view.conclusion)
    for table in of_log(view):
        say()
        say(table.title, "bold")
        show_table(table.headers, table.rows, table.numeric)
    say()
    for note in view.notes:
        say(note, "dim")
