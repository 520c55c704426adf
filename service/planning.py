"""A plan's calculation. Apart from its route, so that its process need not import the server."""

from dataclasses import asdict, dataclass
from typing import Annotated

from pydantic import Field

from pfws_engine import InvalidInput, Problem, forecast
from pfws_engine.hosting import MIN_SCALE, Forecast, Name, Number, Scale, Spec
from service.errors import invalid_definition
from service.experiments.model.budget import budgets
from service.experiments.model.definition import ExperimentDefinition, prepare
from service.experiments.model.intake import DAY

SCATTER = 2  # times the expected rounds, which few runs pass


class PlanRequest(Spec):
    definition: ExperimentDefinition
    means: dict[Name, Number] = Field(fail_fast=True, description="A guess of each arm's mean.")
    sigmas: Scale | Annotated[dict[Name, Scale], Field(fail_fast=True)] | None = Field(
        default=None,
        description="A guess of the rewards' standard deviation, for all arms or for each. Needed"
        " for `gaussian` without `sigma`; for `bounded`, the default is the widest possible.",
    )
    intercept: Number = Field(
        default=0.0,
        description="With `feedback: total`, an action's mean is this plus its arms' `means`.",
    )
    explained: float = Field(
        default=0.0,
        ge=0,
        lt=1,
        description="A guess of the share of the reward's variance that the attributes explain.",
    )
    visitors_per_day: Scale | None = Field(
        default=None, description="New units a day, to give the rounds as days too."
    )


@dataclass(frozen=True, slots=True)
class Plan(Forecast):
    """A forecast, in days as well as rounds, and set against the definition's budget.

    A figure with no finite value is null, and `explanation` says why. The days need
    `visitors_per_day`, and allow for the traffic, holdout, window and minimum duration.
    `budget_warning` is null unless `max_rounds` or `max_cost` may be too little.
    """

    expected_days: float | None
    uniform_days: float | None
    budget_warning: str | None


def plan_for(request: PlanRequest, problem: Problem) -> Plan:
    """`problem` is the request's definition, prepared. Raises `InvalidInput` for a bad guess."""
    guesses = {"intercept": request.intercept, "explained": request.explained}
    found = forecast(problem, request.means, request.sigmas, **guesses)
    return Plan(
        **asdict(found),
        expected_days=_days(request, found.expected_rounds),
        uniform_days=_days(request, found.uniform_rounds),
        budget_warning=_budget_warning(request.definition, found),
    )


def estimate(request: PlanRequest) -> Plan:
    """Like `plan_for`, and it raises a `Refusal` for a bad definition or guess."""
    try:
        return plan_for(request, prepare(request.definition))
    except InvalidInput as error:
        raise invalid_definition(error) from None


def _days(request: PlanRequest, rounds: int | None) -> float | None:
    definition = request.definition
    in_test = (request.visitors_per_day or 0) * definition.traffic * (1 - (definition.holdout or 0))
    if rounds is None or in_test < MIN_SCALE:
        return None
    window = 0 if definition.window is None else definition.window.seconds
    return max(rounds / in_test + window / DAY, definition.shortest_run / DAY)


def _budget_warning(definition: ExperimentDefinition, found: Forecast) -> str | None:
    is_uniform = definition.sampler == "uniform"
    needs = {
        "max_rounds": found.uniform_rounds if is_uniform else found.expected_rounds,
        "max_cost": found.uniform_cost if is_uniform else found.expected_cost,
    }
    for budget in budgets(definition.max_rounds, definition.max_cost):
        start, needed = f"The budget of {budget}", needs[budget.field]
        if found.allocation is None:
            return f"{start} is unlikely to be enough, since the best actions tie."
        if needed is None or budget.amount >= SCATTER * needed:
            continue
        verdict = "is unlikely to be enough" if budget.amount < needed else "may not be enough"
        return (
            f"{start} {verdict}: a typical run takes about {needed:,.12g}, and some take twice"
            f" that. Raise {budget.field} or epsilon, or test fewer arms."
        )
    return None
