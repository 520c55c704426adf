"""The engine's definition, with the fields that only a service can honour."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self, cast

from pydantic import (
    AfterValidator,
    Discriminator,
    Field,
    JsonValue,
    SerializerFunctionWrapHandler,
    Tag,
    model_serializer,
    model_validator,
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
    RewardSpec,
    Scale,
    Spec,
    require_unique,
    storable,
)
from service import limits

ID_PATTERN = r"^[A-Za-z0-9_-][A-Za-z0-9._~-]{0,63}$"
CHOSEN_IF_LEFT_OUT = ("seasonal", "interactions", "baseline")
MAX_INTERRUPTED = 0.01
NO_BASELINE_FOR_TRAFFIC = "traffic below 1 needs a baseline, for the visitors who are left out"
NO_COSTS_FOR_BUDGET = "max_cost needs a cost on every arm"

Aggregate = Literal["first", "sum", "max"]
Goal = Literal["maximize", "minimize"]
Events = Annotated[list[Name], Field(min_length=1, max_length=limits.MAX_METRICS, fail_fast=True)]
OneOrMore = Annotated[
    Annotated[Name, Tag("name")] | Annotated[Events, Tag("list")],
    Discriminator(lambda given: "list" if isinstance(given, list) else "name"),
]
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
        default=MAX_INTERRUPTED,
        ge=0,
        le=1,
        description="The share of a window that pauses and outages may cover before it is void.",
    )


class _Measured(Spec):
    event: OneOrMore | None = Field(
        default=None, description="The event or events that give its values. Left out, its name."
    )
    aggregate: Aggregate | None = Field(
        default=None, description="How several events make one value. Left out, as the window's."
    )
    window_seconds: Seconds | None = Field(
        default=None,
        description="Left out, the experiment's window. With neither, a value counts on arrival.",
    )
    default: Number | None = Field(
        default=0.0, description="What silence in a window counts as. Null leaves the round out."
    )

    @model_serializer(mode="wrap")
    def _keep_null_default(self, dump: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        """Definitions are saved without their nulls, but this one has a meaning."""
        return {**dump(self), "default": self.default}


class MetricSpec(_Measured):
    """Something to measure by arm. It has no say in the decision."""

    name: Name
    reward: RewardSpec
    goal: Goal = "maximize"


class Guardrail(_Measured):
    """A metric that a winner must not harm, as compared with the baseline."""

    metric: Name = Field(description="Its name.")
    reward: Annotated[BernoulliSpec | BoundedSpec, Field(discriminator="model")]
    goal: Goal
    tolerance: Annotated[Number, Field(ge=0)] = Field(
        default=0.0, description="How much worse its mean may be. At 0, it only watches for harm."
    )

    @property
    def name(self) -> str:
        return self.metric


MetricSpecs = Annotated[list[MetricSpec], Field(max_length=limits.MAX_METRICS, fail_fast=True)]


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
        description="They need a `baseline`.",
    )
    metrics: MetricSpecs = Field(default=[])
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


class Edit(Change):
    """The engine's change, with what only a service keeps.

    Attributes:
        metrics: Those that it adds.
        by_guardrail: Whether a guardrail has dropped the arms that it retires.
    """

    metrics: MetricSpecs = Field(default=[])
    by_guardrail: bool = False


class Amendment(Spec):
    """The data and the guarantee are kept. Null removes a value."""

    epsilon: Annotated[Number, Field(ge=0)] | None = None
    relative_epsilon: float | None = Field(default=None, gt=0, le=1)
    baseline: list[Name] | None = Field(
        default=None, max_length=MAX_ARMS, fail_fast=True, description="Only a first one."
    )
    metrics: MetricSpecs = Field(default=[], description="To add. They count from now on.")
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

    @model_validator(mode="before")
    @classmethod
    def _leaves_the_rest(cls, given: object) -> object:
        fixed = ExperimentDefinition.model_fields.keys() - cls.model_fields.keys()
        if isinstance(given, dict) and (names := sorted(fixed & given.keys())):
            raise ValueError(f"{names[0]} cannot be changed; create a new experiment")
        return given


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


def prepare(definition: ExperimentDefinition, edits: Iterable[Edit] = ()) -> Problem:
    """Check all that the schema cannot. It may take seconds for a large definition."""
    problem = Problem(definition, edits)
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
    if definition.guardrails and problem.baseline is None:
        raise InvalidInput("guardrails need a baseline, which is what they compare with")
    if definition.window is not None:
        check_default(problem.model, definition.window.default_reward, "window.default_reward")
    return problem


def _check_max_cost(problem: Problem, amount: float) -> None:
    if (costs := problem.costs) is None:
        raise InvalidInput(NO_COSTS_FOR_BUDGET)
    # After a change, this is the first definition's budget, which may since have been raised.
    if not problem.history and not costs.rounds_within(amount):
        raise InvalidInput(f"max_cost must pay for the dearest action, at {costs.dearest:,.12g}")


def check_default(model: RewardModel, default: float, where: str) -> None:
    if not model.low <= default <= model.high:
        raise InvalidInput(f"{where} must be from {model.low:g} to {model.high:g}")
    try:
        model.admit(default)
    except InvalidInput as error:
        raise InvalidInput(f"{where}: {error}") from None
