"""`pfws apply`, for definitions that live in a repository."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from service.cli import files
from service.cli.client import DEFAULT_URL, ApiKey, Client, Url, experiment_path
from service.cli.experiments import every_experiment
from service.cli.output import Failure, Json, say, show_json
from service.wording import counted

if TYPE_CHECKING:
    from service.cli.reconciling import Difference, Step
    from service.experiments.model.definition import ExperimentDefinition


def apply(
    path: Annotated[
        Path, typer.Argument(metavar="PATH", help="A JSON definition, or a folder of them.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the changes.")] = False,
    retire: Annotated[
        bool, typer.Option("--retire", help="Retire, for good, the arms that a file lacks.")
    ] = False,
    url: Url = DEFAULT_URL,
    api_key: ApiKey = None,
    as_json: Json = False,
) -> None:
    """Make the service match definitions in files. It deletes nothing, and sets no status."""
    client = Client(url, api_key)
    differences = _compare(client, _definitions_in(path), retire)
    if as_json:
        show_json({"files": [_as_json(*one) for one in differences.items()]})
    else:
        for file, difference in differences.items():
            _show(file, difference)
    if blocked := [file for file, difference in differences.items() if difference.obstacles]:
        raise Failure(
            f"nothing was changed, since {counted(len(blocked), 'file')} cannot be applied;"
            f" {blocked[0]}: {differences[blocked[0]].obstacles[0]}"
        )
    steps = [(file, step) for file, difference in differences.items() for step in difference.steps]
    if not dry_run:
        _take(client, steps)
    if not as_json:
        verb = "Would make" if dry_run else "Made"
        say(f"{verb} {counted(len(steps), 'change')}." if steps else "Nothing to change.", "bold")


def _definitions_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = [
        file
        for file in sorted(path.rglob("*.json"))
        if not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not found:
        raise Failure(f"{path} holds no .json file")
    return found


def _compare(client: Client, paths: list[Path], retire: bool) -> dict[Path, "Difference"]:
    from service.cli import reconciling

    listing = every_experiment(client)
    existing = {*(one.id for one in listing.experiments), *listing.damaged}
    differences: dict[Path, Difference] = {}
    file_of: dict[str, Path] = {}
    for file in paths:
        try:
            wanted = _read(file)
            if (first := file_of.setdefault(str(wanted.id), file)) != file:
                raise Failure(f"{first} has the id {wanted.id!r} too")
        except Failure as failure:
            differences[file] = reconciling.Difference(None, obstacles=[str(failure)])
            continue
        if wanted.id in existing:
            live = client.call("GET", experiment_path(wanted.id), reconciling.Live)
            differences[file] = reconciling.from_live(live, wanted, retire)
        else:
            differences[file] = reconciling.from_nothing(wanted)
    return differences


def _read(file: Path) -> "ExperimentDefinition":
    from pydantic import ValidationError

    from pfws_engine.hosting import describe_errors
    from service.experiments.model.definition import ExperimentDefinition

    try:
        definition = ExperimentDefinition.model_validate(files.json_object(file, files.read(file)))
    except ValidationError as error:
        raise Failure(describe_errors(error.errors())) from None
    if definition.id is None:
        raise Failure('it needs an "id", by which to find its experiment again')
    return definition


def _show(file: Path, difference: "Difference") -> None:
    say(f"{difference.id} ({file})" if difference.id else str(file), "bold")
    lines = [step.summary for step in difference.steps]
    lines += (f"note: {note}" for note in difference.notes)
    lines += (f"error: {obstacle}" for obstacle in difference.obstacles)
    for line in lines or ["up to date"]:
        say(f"  {line}")


def _as_json(file: Path, difference: "Difference") -> dict[str, object]:
    return {
        "file": str(file),
        "id": difference.id,
        "changes": [step.summary for step in difference.steps],
        "notes": difference.notes,
        "errors": difference.obstacles,
    }


def _take(client: Client, steps: list[tuple[Path, "Step"]]) -> None:
    from service.api.replies import ExperimentSummary

    for done, (file, step) in enumerate(steps):
        try:
            client.call(step.method, step.path, ExperimentSummary, json=step.body)
        except Failure as failure:
            raise Failure(
                f"{file}: {failure} (after {done} of {counted(len(steps), 'change')}; it is safe"
                " to apply again)"
            ) from None
