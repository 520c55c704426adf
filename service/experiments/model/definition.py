"""The engine's definition, with the fields that only a service can honour."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self, cast

from pydantic import (
    AfterValidator,
    Field,
    JsonValue,
    SerializerFunctionWrapHandler,
    model_serializer,
)

from pfws_engine import InvalidInput, Problem
from pfws_engine.hosting import (
    MAX_ARMS,
    BernoulliSpec,
    BoundedSpec,
    Change,
    Definition,
    Name,
    Number,
    RewardModel,
    Scale,
    Spec,
    require_unique,
    storable,
)
from service import limits

ID_PATTERN = r"^[A-Za-z0-9_-][A-Za-z0-9._~-]{0,63}$"
CHOSEN_IF_LEFT_OUT = ("seasonal", "interactions", "baseline")
NO_BASELINE_FOR_TRAFFIC = "traffic below 1 needs a baseline, for the visitors who are left out"
NO_COSTS_FOR_BUDGET = "max_cost needs a cost on every arm"

Aggregate = Literal["first", "sum", "max"]
Share = Annotated[float, Field(ge=0, le=1)]
Seconds = Annotated[float, Field(gt=0, le=limits.MAX_SECONDS)]
Budget = Annotated[int, Field(ge=1, le=limits.MAX_ROUNDS)]
Description = Annotated[
    str, Field(max_length=limits.MAX_DESCRIPTION_LENGTH), AfterValidator(storable)
]


class Window(Spec):
    """Rewards are held until the window closes. Then silent arms count as `default_reward`."""

    seconds: Seconds
    default_reward: Number
    aggregate: Aggregate = Field(
        default="first", description="How several of a unit's events make one value."
    )
    max_interrupted: float = Field(
        default=0.01,
        ge=0,
        le=1,
        description="The share of a window that outages may cover before it is void.",
    )


class Guardrail(Spec):
    """A metric that served traffic must not harm, as compared with the holdout."""

    metric: Name
    reward: Annotated[BernoulliSpec | BoundedSpec, Field(discriminator="model")]
    goal: Literal["maximize", "minimize"]
    tolerance: Annotated[Number, Field(ge=0)] = Field(
        default=0.0, description="How much worse its mean may be."
    )
    default: Number | None = Field(
        default=0.0, description="What silence in a window counts as. Null leaves the round out."
    )

    @model_serializer(mode="wrap")
    def _keep_null_default(self, dump: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        """Definitions are saved without their nulls, but this one has a meaning."""
        return {**dump(self), "default": self.default}

    def model(self) -> RewardModel:
        return self.reward.build([])


class ExperimentDefinition(Definition):
    """What to compare, and how sure to be."""

    id: str | None = Field(default=None, pattern=ID_PATTERN, description="Generated if absent.")
    description: Description | None = None
    window: Window | None = None
    metric: Name | None = Field(
        default=None, description="The event that is the reward. It needs a `window`."
    )
    traffic: Share = Field(
        default=1.0, description="The share of new units to enrol. The others get the `baseline`."
    )
    holdout: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        description="The share of units that get the `baseline` throughout.",
    )
    guardrails: list[Guardrail] = Field(
        default=[],
        max_length=limits.MAX_GUARDRAILS,
        fail_fast=True,
        description="They need a `holdout`.",
    )
    assignment_ttl_seconds: Seconds = Field(
        default=3600.0, description="Without a window, how long an assignment stays pending."
    )
    min_duration_seconds: float = Field(
        default=0.0,
        ge=0,
        le=limits.MAX_SECONDS,
        description="No decision comes sooner. With a window, its length is added.",
    )
    max_rounds: Budget | None = Field(
        default=None, description="A budget, pending rounds included."
    )
    max_cost: Scale | None = Field(
        default=None, description="A budget for the arms' `cost`, over all that is handed out."
    )
    seed: int | None = Field(default=None, ge=0, lt=2**63, description="Makes draws reproducible.")

    @property
    def metrics(self) -> list[str]:
        """The events that it takes."""
        named = (self.metric, *(guardrail.metric for guardrail in self.guardrails))
        return [] if self.window is None else [name for name in named if name is not None]

    @property
    def shortest_run(self) -> float:
        """The evidence trails by a window, and must still span the minimum duration."""
        minimum = self.min_duration_seconds
        return minimum + self.window.seconds if minimum and self.window else minimum

    @property
    def left_out(self) -> set[str]:
        """The fields that it leaves for pfws to choose. A null `baseline` is a choice of none."""
        chosen = self.model_fields_set & {"baseline"}
        return {name for name in CHOSEN_IF_LEFT_OUT if getattr(self, name) is None} - chosen

    def to_dict(self) -> dict[str, JsonValue]:
        """With its defaults, and with only the nulls that have a meaning."""
        fields = self.model_dump(mode="json", exclude_none=True)
        return fields if "baseline" in self.left_out else {"baseline": None} | fields

    def filled_from(self, started: Self) -> Self:
        """With what it leaves out as a `started` experiment has it, which keeps its choices."""
        return self.model_copy(update={name: getattr(started, name) for name in self.left_out})


class Amendment(Spec):
    """What the guarantee rests on never changes. Null removes a value."""

    description: Description | None = None
    max_rounds: Budget | None = None
    max_cost: Scale | None = None
    traffic: Share = 1.0
    serve: list[Name] | None = Field(
        default=None,
        max_length=MAX_ARMS,
        fail_fast=True,
        description="An off switch: everyone gets this action, with no assignment.",
    )


def as_resolved(problem: Problem) -> ExperimentDefinition:
    """The problem's definition, with the choices that were made for what it left out."""
    definition = cast(ExperimentDefinition, problem.question)
    chosen = {
        "seasonal": problem.first_method == "randomised",
        "interactions": definition.feedback == "total" and not problem.is_factorial,
    }
    return definition.model_copy(
        update={name: value for name, value in chosen.items() if name in definition.left_out}
    )


def prepare(
    definition: ExperimentDefinition, changes: Iterable[Change | Mapping[str, Any]] = ()
) -> Problem:
    """Check all that the schema cannot. It may take seconds for a large definition."""
    problem = Problem(definition, changes)
    # A CSV file could not tell them apart.
    require_unique((name.strip() for name in problem.names), "arms, but for the spaces around them")
    if definition.metric is not None and definition.window is None:
        raise InvalidInput("metric needs a window, which says how long to wait for a unit's events")
    if definition.traffic < 1 and problem.baseline is None:
        raise InvalidInput(NO_BASELINE_FOR_TRAFFIC)
    if definition.max_cost is not None:
        _check_max_cost(problem, definition.max_cost)
    if definition.holdout is not None and problem.baseline is None:
        raise InvalidInput("holdout needs a baseline, which is what the holdout gets")
    if definition.guardrails and definition.holdout is None:
        raise InvalidInput("guardrails need a holdout to compare with, such as holdout: 0.1")
    metrics = [definition.metric or "", *(one.metric for one in definition.guardrails)]
    require_unique(metrics, "metric and guardrails")
    if definition.window is not None:
        _check_default(problem.model, definition.window.default_reward, "window.default_reward")
        if definition.window.aggregate != "first" and not definition.metrics:
            raise InvalidInput(
                "window.aggregate needs a metric: it applies to /events, and by /feedback the first"
                " value stands"
            )
    for place, guardrail in enumerate(definition.guardrails):
        try:
            model = guardrail.model()
        except InvalidInput as error:
            raise InvalidInput(f"guardrails[{place}]: {error}") from None
        if guardrail.tolerance >= model.high - model.low:
            raise InvalidInput(
                f"guardrails[{place}].tolerance must be below the metric's range of"
                f" {model.high - model.low:g}, or nothing could harm it; for a rate, 0.01 is one"
                " point"
            )
        if definition.window is not None and guardrail.default is not None:
            _check_default(model, guardrail.default, f"guardrails[{place}].default")
    return problem


def _check_max_cost(problem: Problem, amount: float) -> None:
    if (costs := problem.costs) is None:
        raise InvalidInput(NO_COSTS_FOR_BUDGET)
    # After a change, this is the first definition's budget, which may since have been raised.
    if not problem.history and not costs.rounds_within(amount):
        raise InvalidInput(f"max_cost must pay for the dearest action, at {costs.dearest:,.12g}")


def _check_default(model: RewardModel, default: float, where: str) -> None:
    if not model.low <= default <= model.high:
        raise InvalidInput(f"{where} must be from {model.low:g} to {model.high:g}")
    try:
        model.admit(default)
    except InvalidInput as error:
        raise InvalidInput(f"{where}: {error}") from None
