"""A definition with guesses of the truth, checked as the server would check them."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from service.cli import files
from service.cli.definition import Source
from service.cli.output import Failure, say
from service.tabular.arms import Guesses, parse_guesses

if TYPE_CHECKING:
    from pfws_engine.hosting import World
    from service.planning import PlanRequest

MeansFile = Annotated[
    Path | None,
    typer.Option(
        "--means",
        metavar="FILE",
        help="Guesses: CSV with name, mean and perhaps sd, or JSON from name to mean.",
    ),
]
Intercept = Annotated[
    float | None,
    typer.Option(help="With --feedback total, an action's mean is this plus its arms' guesses."),
]


@dataclass(frozen=True, slots=True)
class Scenario:
    world: "World"
    request: "PlanRequest"


def load_scenario(source: Source, means_file: Path | None, **flags: float | None) -> Scenario:
    """`flags` are fields of a `POST /plans` body. Those that are given override the file's."""
    given = {field: value for field, value in flags.items() if value is not None}
    body = {**_guesses(source, means_file), **given, "definition": source.definition}
    if not body.get("means"):
        raise Failure("give a guess of each arm's mean, in a `mean` column or with --means FILE")

    from pydantic import ValidationError

    from pfws_engine import InvalidInput
    from pfws_engine.hosting import World, describe_errors
    from service.experiments.model.definition import prepare
    from service.planning import PlanRequest

    try:
        request = PlanRequest.model_validate(body)
        world = World(prepare(request.definition), request.means, request.sigmas, request.intercept)
    except ValidationError as error:
        raise Failure(describe_errors(error.errors())) from None
    except InvalidInput as error:
        hint = " (a CSV file's `sd` column)" if str(error).endswith("in sigmas") else ""
        raise Failure(f"{error}{hint}") from None
    if request.definition.structure.kind == "path":
        from service.cli.routes import ask_where_it_matters

        ask_where_it_matters(source.definition, world.problem, request.means)
    return Scenario(world, request)


def show_caveats(scenario: Scenario) -> None:
    from service.experiments.results.notes import notes_on_tails

    for note in notes_on_tails(scenario.world.problem):
        say(note, "yellow")
    if any(guardrail.tolerance for guardrail in scenario.request.definition.guardrails):
        say("These figures leave out the rounds that confirm a winner's guardrails.", "yellow")


def _guesses(source: Source, means_file: Path | None) -> dict[str, Any]:
    """The `means` and `sigmas` of a `POST /plans` body."""
    guesses = source.plan_fields
    if source.guesses is not None:
        use_weights = means_file is None
        guesses = _fields_of(source.guesses(use_weights))
    if means_file is None:
        return guesses
    data = files.read(means_file)
    if files.is_json(means_file, data):
        return guesses | {"means": files.json_object(means_file, data)}
    with files.blaming(means_file):
        return guesses | _fields_of(parse_guesses(data, source.decimal))


def _fields_of(guesses: Guesses) -> dict[str, Any]:
    return {"means": guesses.means} | ({"sigmas": guesses.sigmas} if guesses.sigmas else {})
