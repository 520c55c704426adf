"""`pfws plan`."""

import math
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from service.cli.definition import Source, takes_definition
from service.cli.output import (
    Failure,
    Json,
    guarantee_label,
    say,
    share,
    show_facts,
    show_json,
    show_table,
)
from service.cli.scenario import Intercept, MeansFile, Scenario, load_scenario, show_caveats
from service.wording import counted, number

if TYPE_CHECKING:
    from service.planning import Plan


@takes_definition
def plan(
    source: Source,
    means_file: MeansFile = None,
    intercept: Intercept = None,
    visitors_per_day: Annotated[
        float | None, typer.Option(help="New units a day, to give the rounds as days too.")
    ] = None,
    explained: Annotated[
        float | None,
        typer.Option(help="The share of the reward's variance that attributes explain, as 0.3."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Estimate the rounds that an experiment needs, from guesses of its means."""
    scenario = load_scenario(
        source,
        means_file,
        intercept=intercept,
        visitors_per_day=visitors_per_day,
        explained=explained,
    )

    from pfws_engine import InvalidInput
    from service.planning import plan_for

    try:
        with Console(stderr=True).status("Planning"):
            result = plan_for(scenario.request, scenario.world.problem)
    except InvalidInput as error:
        raise Failure(str(error)) from None
    if as_json:
        show_json(asdict(result))
    else:
        _show(result, scenario)


def _show(result: "Plan", scenario: Scenario) -> None:
    from pfws_engine import assess, start

    if result.allocation is None:
        say(result.explanation or "")
        _warn(result)
        return
    problem = scenario.world.problem
    guarantee = assess(problem, start(problem)).guarantee
    bound = result.lower_bound_rounds
    expected, even = result.expected_rounds, result.uniform_rounds
    ratio = f", {even / expected:.1f} times as many" if expected and even else ""
    show_facts(
        {
            "Best, by these guesses": ", ".join(result.best_action),
            "Expect": _length(expected, result.expected_days),
            "With an even split": _length(even, result.uniform_days) + ratio,
            "Cost": _cost(result),
            "Lower bound": None
            if bound is None
            else f"{number(bound)} rounds (no correct method averages fewer)",
            "T*": number(result.characteristic_time),
            "Method": problem.first_method,
            "Stopping rule": guarantee_label(guarantee),
        }
    )
    _warn(result)
    show_caveats(scenario)
    if result.explanation:
        say(result.explanation)
    say()
    show_table(
        ["Arm", "Guess", "Optimal share"],
        (
            [name, number(scenario.request.means.get(name)), share(value)]
            for name, value in result.allocation.items()
        ),
        numeric=["Guess", "Optimal share"],
    )
    say()
    say("Real runs scatter around these figures. `pfws simulate` shows how widely.", "dim")


def _warn(result: "Plan") -> None:
    if result.budget_warning:
        say(result.budget_warning, "yellow")


def _cost(result: "Plan") -> str | None:
    if result.expected_cost is None:
        return None
    return f"about {number(result.expected_cost)}, or {number(result.uniform_cost)} split evenly"


def _length(rounds: int | None, days: float | None) -> str:
    if rounds is None:
        return "unknown"
    if days is None:
        return f"about {rounds:,} rounds"
    time = "under a day" if days < 1 else counted(math.ceil(days), "day")
    return f"about {rounds:,} rounds ({time})"
