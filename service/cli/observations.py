"""`pfws import` and `pfws export`."""

import re
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from service.cli import files
from service.cli.client import DEFAULT_URL, ApiKey, Client, Url, experiment_path
from service.cli.output import Failure, Json, counted, printable, say, show_json

Receipt = dict[str, Any]
ExperimentId = Annotated[str, typer.Argument(metavar="ID", help="The experiment.")]


def import_file(
    experiment_id: ExperimentId,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="CSV, one reward a row; - is standard input.")
    ],
    event_column: Annotated[
        str, typer.Option(help="Rows with the same value here are one round.")
    ] = "event_id",
    arm_column: Annotated[str, typer.Option(help="The column of arms' names.")] = "arm",
    reward_column: Annotated[str, typer.Option(help="The column of rewards.")] = "reward",
    at_column: Annotated[
        str | None, typer.Option(help="The column of ISO 8601 times; `at`, if there is one.")
    ] = None,
    separator: Annotated[
        str | None, typer.Option(help="One character, tab or space. Found from the header.")
    ] = None,
    decimal: files.Decimal = None,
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
    layout = {
        "event_column": event_column,
        "arm_column": arm_column,
        "reward_column": reward_column,
        "at_column": at_column,
        "separator": separator,
        "decimal": decimal,
    }

    def send(content: bytes) -> Receipt:
        return Client(url, api_key).call(
            "POST",
            f"{experiment_path(experiment_id)}/observations",
            "accepted",
            params={name: value for name, value in layout.items() if value is not None},
            headers={"Content-Type": "text/csv"},
            content=content,
        )

    receipt = _send_in_parts(send, file) if in_parts else send(files.read(file))
    if as_json:
        show_json(receipt)
    else:
        say(
            f"{counted(receipt['accepted'], 'new reward')},"
            f" {counted(receipt['duplicates'], 'duplicate')}, {receipt['ignored']:,} ignored."
            f" `pfws status {experiment_id}` shows the result."
        )


def _send_in_parts(send: Callable[[bytes], Receipt], file: Path) -> Receipt:
    totals: Counter[str] = Counter()
    for skipped, part in files.csv_parts(file):
        try:
            receipt = send(part)
        except Failure as failure:
            raise Failure(
                f"{_renumbered(str(failure), skipped)}. Rows before line {skipped + 2} are stored,"
                " and importing them again counts nothing twice"
            ) from None
        status = receipt.pop("status")
        totals.update(receipt)
    return {"status": status, **totals}


def _renumbered(message: str, skipped: int) -> str:
    return re.sub(r"(?<=line )\d+", lambda line: str(int(line[0]) + skipped), message)


def export_file(
    experiment_id: ExperimentId,
    file: Annotated[
        Path, typer.Argument(metavar="[FILE]", help="Where to write; - is standard output.")
    ] = files.STANDARD_STREAM,
    url: Url = DEFAULT_URL,
    api_key: ApiKey = None,
) -> None:
    """Write every counted reward as CSV, which imports again."""
    client = Client(url, api_key)
    with client.stream("GET", f"{experiment_path(experiment_id)}/observations") as response:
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
