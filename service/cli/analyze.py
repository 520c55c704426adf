"""`pfws analyze`."""

from pathlib import Path
from typing import Annotated

import typer

from service.cli import files, layout
from service.cli.definition import Changes, apply, read_source, takes_changes
from service.cli.output import Json, say, show_facts, show_json


@takes_changes
def analyze(
    changes: Changes,
    file: layout.LogFile,
    event_column: layout.EventColumn = None,
    arm_column: layout.ArmColumn = None,
    reward_column: layout.RewardColumn = None,
    arm_columns: layout.ArmColumns = None,
    trials_column: layout.TrialsColumn = None,
    at_column: layout.AtColumn = None,
    repeats: layout.Repeats = None,
    separator: layout.Separator = None,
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
    as_json: Json = False,
) -> None:
    """Find what a finished log shows. It needs no server and no definition."""
    from service.cli import reports
    from service.cli.analysis import analysis_of

    given = {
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
    if definition_file is None:
        definition = apply(changes, {})
    else:
        definition = read_source(definition_file, decimal, changes).definition
    view, facts = analysis_of(file, {k: v for k, v in given.items() if v is not None}, definition)
    content = view.model_dump(mode="json")
    if as_json:
        content["notes"] += [f"{label}: {fact}" for label, fact in facts.items()]
        show_json(content)
    else:
        reports.show_experiment(reports.View.model_validate(content), is_stored=False)
        say()
        show_facts(facts)
