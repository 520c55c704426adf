"""`pfws plan`."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from rich.console import Console

from service.cli.definition import Source, takes_definition
from service.cli.output import (
    Failure,
    Json,
    guarantee_label,
    number,
    say,
    share,
    show_facts,
    show_json,
    show_table,
)
from service.cli.scenario import MeansFile, Scenario, load_scenario

if TYPE_CHECKING:
    from pfws_engine.simulation.forecast import Forecast


@takes_definition
def plan(source: Source, means_file: MeansFile = None, as_json: Json = False) -> None:
    """Estimate the rounds that an experiment needs, from guesses of its means."""
    scenario = load_scenario(source, means_file)

    from pfws_engine import InvalidInput, forecast

    try:
        with Console(stderr=True).status("Planning"):
            result = forecast(scenario.world.problem, scenario.means, scenario.sigmas)
    except InvalidInput as error:
        raise Failure(str(error)) from None
    if as_json:
        show_json(asdict(result))
    else:
        _show(result, scenario)


def _show(result: "Forecast", scenario: Scenario) -> None:
    if result.allocation is None:
        say(result.explanation or "")
        return
    problem = scenario.world.problem
    bound = result.lower_bound_rounds
    expected, even = result.expected_rounds, result.uniform_rounds
    ratio = f", {even / expected:.1f} times as many" if expected and even else ""
    show_facts(
        {
            "Best, by these guesses": ", ".join(result.best_action),
            "Expect": _rounds(expected),
            "With an even split": _rounds(even) + ratio,
            "Lower bound": None
            if bound is None
            else f"{number(bound)} rounds (no correct method averages fewer)",
            "T*": number(result.characteristic_time),
            "Stopping rule": guarantee_label(problem.guarantee),
        }
    )
    if result.explanation:
        say(result.explanation)
    say()
    show_table(
        ["Arm", "Guess", "Optimal share"],
        (
            [name, number(scenario.means.get(name)), share(value)]
            for name, value in result.allocation.items()
        ),
        numeric=["Guess", "Optimal share"],
    )
    say()
    say("Real runs scatter around these figures. `pfws simulate` shows how widely.", "dim")


def _rounds(count: int | None) -> str:
    return "unknown" if count is None else f"about {count:,} rounds"
