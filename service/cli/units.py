"""`pfws units`."""

import csv
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli import files
from service.cli.client import DEFAULT_URL, ApiKey, Client, Url
from service.cli.output import Failure, Json, say, show_json, show_table
from service.limits import MAX_BATCH
from service.wording import counted

if TYPE_CHECKING:
    from service.api.replies import Unreached

Units = Annotated[list[str] | None, typer.Argument(metavar="UNIT...", show_default=False)]
UnitsFile = Annotated[
    Path | None,
    typer.Option("--file", metavar="FILE", help="UTF-8 text, with a unit on each line."),
]
app = typer.Typer(help="Find, remove or erase visitors, in all the experiments that the key sees.")


@app.command()
def lookup(
    unit: str, url: Url = DEFAULT_URL, api_key: ApiKey = None, as_json: Json = False
) -> None:
    """Show a unit's assignments."""
    from service.api.replies import UnitRecord

    found = Client(url, api_key).call("POST", "/units/lookup", UnitRecord, json={"unit": unit})
    if as_json:
        show_json(found.model_dump(mode="json"))
    elif found.assignments:
        rows = (
            [one.experiment_id, ", ".join(one.action), one.status, f"{one.assigned_at:%F %R} UTC"]
            for one in found.assignments
        )
        show_table(["Experiment", "Action", "Status", "Assigned"], rows)
    else:
        say("It has no assignment.")
    if found.removed and not as_json:
        say("It was removed, and is not enrolled again.")
    _fail_if_any(found.unreached)


@app.command()
def remove(
    units: Units = None,
    file: UnitsFile = None,
    url: Url = DEFAULT_URL,
    api_key: ApiKey = None,
    as_json: Json = False,
) -> None:
    """Take bots or staff out of every figure, and keep them out."""
    _change(Client(url, api_key), "remove", _listed(units, file), as_json)


@app.command()
def erase(
    units: Units = None,
    file: UnitsFile = None,
    url: Url = DEFAULT_URL,
    api_key: ApiKey = None,
    as_json: Json = False,
) -> None:
    """Delete all that ties people to their rounds. The figures stay."""
    _change(Client(url, api_key), "erase", _listed(units, file), as_json)


def _listed(units: list[str] | None, file: Path | None) -> list[str]:
    if not (listed := [*(units or ()), *(_in_file(file) if file else ())]):
        raise Failure("name some units, or a --file of them")
    return list(dict.fromkeys(listed))


def _in_file(file: Path) -> Iterator[str]:
    """A spreadsheet saves one column as CSV, and may quote its cells."""
    try:
        rows = list(csv.reader(files.read(file).decode("utf-8-sig").splitlines()))
    except (UnicodeDecodeError, csv.Error):
        raise Failure(f"{file} is not UTF-8 text; save it as that") from None
    for line, row in enumerate(rows, start=1):
        if len(cells := [cell.strip() for cell in row if cell.strip()]) > 1:
            raise Failure(f"{file}: line {line} has several columns; keep only the units' own")
        yield from cells


def _change(client: Client, verb: str, units: list[str], as_json: bool) -> None:
    from service.api.replies import UnitsReceipt

    found, rounds = 0, Counter[str]()
    unreached: dict[str, Unreached] = {}
    for start in range(0, len(units), MAX_BATCH):
        body = {"units": units[start : start + MAX_BATCH]}
        receipt = client.call("POST", f"/units/{verb}", UnitsReceipt, json=body)
        found += receipt.found
        rounds.update(receipt.rounds)
        unreached |= {one.experiment_id: one for one in receipt.unreached}
    whole = UnitsReceipt(found=found, rounds=rounds, unreached=[*unreached.values()])
    if as_json:
        show_json(whole.model_dump(mode="json"))
    else:
        where = f"{counted(rounds.total(), 'round')} in {counted(len(rounds), 'experiment')}"
        say(f"{verb.capitalize()}d {counted(found, 'unit')}, with {where}.")
        if found < len(units):
            say(f"No experiment has {len(units) - found:,} of the {len(units):,} that you named.")
    _fail_if_any(whole.unreached)


def _fail_if_any(unreached: "list[Unreached]") -> None:
    if unreached:
        ids = ", ".join(one.experiment_id for one in unreached)
        raise Failure(f"could not reach {ids}: {unreached[0].detail}")
