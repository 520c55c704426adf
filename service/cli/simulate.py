"""`pfws simulate`."""

import math
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from service.cli.definition import Source, takes_definition
from service.cli.output import Failure, Json, guarantee_label, say, show_facts, show_json
from service.cli.scenario import Intercept, MeansFile, load_scenario, show_caveats
from service.limits import MAX_ROUNDS
from service.wording import counted, number

if TYPE_CHECKING:
    from service.cli.trials import Summary

MOST_RUNS = 1_000_000
UNLIMITED_ROUNDS = 10**9
TIED_ROUNDS = 100_000  # where tied runs end by default, since nearly none would end by itself


@takes_definition
def simulate(
    source: Source,
    means_file: MeansFile = None,
    intercept: Intercept = None,
    runs: Annotated[int, typer.Option(min=1, max=MOST_RUNS, help="Experiments to run.")] = 200,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")] = 0,
    delay: Annotated[
        int, typer.Option(min=0, help="Feedback comes this many assignments late.")
    ] = 0,
    loss: Annotated[float, typer.Option(help="The share of feedback that never comes.")] = 0.0,
    max_rounds: Annotated[
        int | None,
        typer.Option(min=1, help="End a run here, undecided. By default, the definition's."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Run an experiment many times against given means, for its length and error rate."""
    if not 0 <= loss < 1:
        raise Failure("--loss must be from 0 to below 1")
    if (max_rounds or 0) > MAX_ROUNDS:
        raise Failure(f"--max-rounds may be at most {MAX_ROUNDS:,}")
    scenario = load_scenario(source, means_file, intercept=intercept)

    from rich.progress import MofNCompleteColumn, Progress

    from service.cli import trials

    is_tied = scenario.world.truth.tied_action() is not None
    budget = max_rounds or scenario.request.definition.max_rounds
    budget = budget or (TIED_ROUNDS if is_tied else UNLIMITED_ROUNDS)
    max_cost = scenario.request.definition.max_cost
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Simulating", total=runs)
        conditions = trials.Conditions(scenario.world, delay, loss, budget, max_cost or math.inf)
        results = trials.play_all(conditions, runs, seed, lambda: bar.advance(task))
    summary, problem = trials.summarize(results), scenario.world.problem
    if as_json:
        settings = {"seed": seed, "max_rounds": budget, "method": problem.first_method}
        show_json(asdict(summary) | settings)
        return
    show_facts(
        {
            "Runs": f"{runs:,}, with seed {seed}",
            **_facts(summary, budget, max_cost is not None),
            "Accepted": f"{_percent(problem.question.delta)} wrong (delta)",
            "Method": problem.first_method,
            "Stopping rule": guarantee_label(summary.guarantee),
        }
    )
    show_caveats(scenario)
    if is_tied:
        say(
            "The best actions tie, and no number of rounds separates a tie. Set --epsilon to the"
            " smallest difference that matters.",
            "yellow",
        )
    elif summary.undecided:
        say(
            "Undecided runs count as not wrong, and at the rounds where they were cut off. With a"
            " larger budget, both figures can rise.",
            "yellow",
        )


def _facts(summary: "Summary", budget: int, has_cost_budget: bool) -> dict[str, str | None]:
    rounds, errors = summary.rounds, summary.error_rate
    mean = number(rounds.mean)
    if summary.undecided:
        mean = f"at least {mean}"
    elif rounds.lower is not None:
        mean += f" (95% interval {number(rounds.lower)} to {number(rounds.upper)})"

    def reached(count: int) -> str:
        may_be_cut = summary.undecided and (count >= budget or has_cost_budget or summary.held)
        return f"{'at least ' if may_be_cut else ''}{count:,}"

    limit = "at a budget" if has_cost_budget else f"after {counted(budget, 'round')}"

    return {
        "Mean rounds": mean,
        "Median": reached(rounds.median),
        "90th percentile": reached(rounds.p90),
        "Mean cost": None if summary.mean_spent is None else number(summary.mean_spent),
        "Wrong": f"{summary.wrong:,} of {summary.runs:,}: {_percent(errors.value)}"
        f" (95% interval {_percent(errors.lower)} to {_percent(errors.upper)})",
        "Undecided": f"{summary.undecided:,} of {summary.runs:,}"
        + (f", {limit}" if summary.undecided and not summary.held else ""),
        "Held": f"{summary.held:,} of those, by {', '.join(summary.held_by)}"
        if summary.held
        else None,
    }


def _percent(rate: float) -> str:
    return f"{100 * rate:.3g}%"
