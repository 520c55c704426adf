"""`pfws import` and `pfws export`."""

import functools
import operator
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer
from rich.console import Console

from service.cli import files, layout
from service.cli.client import DEFAULT_URL, ApiKey, Client, Url, experiment_path
from service.cli.output import Failure, Json, printable, say, show_json
from service.wording import counted

if TYPE_CHECKING:
    from service.api.replies import ImportReceipt

ExperimentId = Annotated[str, typer.Argument(metavar="ID", help="The experiment.")]


def import_file(
    experiment_id: ExperimentId,
    file: layout.LogFile,
    event_column: layout.EventColumn = "event_id",
    arm_column: layout.ArmColumn = "arm",
    reward_column: layout.RewardColumn = "reward",
    arm_columns: layout.ArmColumns = None,
    trials_column: layout.TrialsColumn = None,
    at_column: layout.AtColumn = None,
    repeats: layout.Repeats = None,
    separator: layout.Separator = None,
    decimal: files.Decimal = None,
    sheet: layout.Sheet = None,
    in_parts: Annotated[
        bool,
        typer.Option(
            "--in-parts",
            help="For a file past the limits, with its header on line 1. Each part is counted"
            " whole or not at all.",
        ),
    ] = False,
    url: Url = DEFAULT_URL,
    api_key: ApiKey = None,
    as_json: Json = False,
) -> None:
    """Count a file of rewards: all of it or none, and nothing twice."""
    from service.api.replies import ImportReceipt
    from service.cli.reports import show_warnings

    if in_parts and repeats in ("sum", "max"):
        raise Failure(
            f"--repeats {repeats} needs all of an id's rows at once, and --in-parts may split them;"
            " split the file by id yourself, or use `pfws analyze`"
        )
    flags: dict[str, str | int | None] = {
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

    def send(content: bytes, first_line: int | None = None) -> ImportReceipt:
        query = flags | {"first_line": first_line}
        return Client(url, api_key).call(
            "POST",
            f"{experiment_path(experiment_id)}/observations",
            ImportReceipt,
            params={name: value for name, value in query.items() if value is not None},
            headers={"Content-Type": "text/csv"},
            content=content,
        )

    with files.opened_as_csv(file, sheet) as stream:
        receipt = _send_in_parts(send, stream) if in_parts else send(files.whole(file, stream))
    if as_json:
        show_json(receipt.model_dump())
    else:
        say(
            f"{counted(receipt.accepted, 'new reward')},"
            f" {counted(receipt.duplicates, 'duplicate')}, {receipt.ignored:,} ignored."
            f" `pfws status {experiment_id}` shows the result."
        )
        if receipt.columns:
            say(f"Columns: {receipt.columns}", "dim")
        show_warnings(receipt.warnings)


def _send_in_parts(
    send: Callable[[bytes, int | None], "ImportReceipt"], file: BinaryIO
) -> "ImportReceipt":
    receipts = []
    with Console(stderr=True).status("Sending") as status:
        for skipped, part in files.csv_parts(file):
            status.update(f"Sent {skipped:,} lines")
            try:
                receipts.append(send(part, skipped + 1 if skipped else None))
            except Failure as failure:
                raise Failure(
                    f"{failure}. Rows before line {skipped + 2} are stored, and importing them"
                    " again counts nothing twice"
                ) from None
    return functools.reduce(operator.add, receipts)


def export_file(
    experiment_id: ExperimentId,
    file: Annotated[
        Path, typer.Argument(metavar="[FILE]", help="Where to write; - is standard output.")
    ] = files.STANDARD_STREAM,
    assignments: Annotated[
        bool, typer.Option("--assignments", help="Write who was given what, for a warehouse.")
    ] = False,
    since: Annotated[
        str | None, typer.Option(metavar="CURSOR", help="Only assignments that changed since then.")
    ] = None,
    url: Url = DEFAULT_URL,
    api_key: ApiKey = None,
) -> None:
    """Write every counted reward as CSV, which imports again."""
    client = Client(url, api_key)
    if since is not None and not assignments:
        raise Failure("--since goes with --assignments")
    path = f"{experiment_path(experiment_id)}/{'assignments' if assignments else 'observations'}"
    with client.stream("GET", path, params={"since": since} if since else None) as response:
        if not response.headers.get("Content-Type", "").startswith("text/csv"):
            raise client.foreign(response)
        if file != files.STANDARD_STREAM:
            with files.replacing(file) as output:
                output.writelines(response.iter_bytes())
        elif sys.stdout.isatty():
            for line in response.iter_lines():
                print(printable(line))
        else:
            try:
                sys.stdout.buffer.writelines(response.iter_bytes())
                sys.stdout.buffer.flush()
            except BrokenPipeError:
                raise  # as with `| head`: Typer ends quietly
            except OSError as error:
                raise Failure(f"cannot write the export: {error.strerror}") from None
    if assignments:
        print(f"Next time: --since {response.headers.get('Next-Cursor')}", file=sys.stderr)
