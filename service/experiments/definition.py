"""The engine's definition, with the fields that only a service can honour."""

from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field

from pfws_engine import InvalidInput, Problem
from pfws_engine.definition.fields import Number, Spec, require_unique, storable
from pfws_engine.definition.question import Definition
from service import limits
from service.experiments.record import Summary

ID_PATTERN = r"^[A-Za-z0-9_-][A-Za-z0-9._~-]{0,63}$"

Seconds = Annotated[float, Field(gt=0, le=limits.MAX_SECONDS)]
Budget = Annotated[int, Field(ge=1, le=limits.MAX_ROUNDS)]
Description = Annotated[
    str, Field(max_length=limits.MAX_DESCRIPTION_LENGTH), AfterValidator(storable)
]


class Window(Spec):
    """Rewards are held until the window closes. Then silent arms count as `default_reward`."""

    seconds: Seconds
    default_reward: Number
    max_interrupted: float = Field(
        default=0.01,
        ge=0,
        le=1,
        description="The share of a window that outages may cover before it is void.",
    )


class ExperimentDefinition(Definition):
    """What to compare, and how sure to be."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "id": "homepage",
                    "structure": {"kind": "top_m", "m": 2},
                    "arms": ["news", "sport", {"name": "video", "payload": {"url": "/v"}}],
                    "reward": {"model": "gaussian", "sigma": 1.0},
                    "delta": 0.05,
                }
            ]
        }
    )

    id: str | None = Field(default=None, pattern=ID_PATTERN, description="Generated if absent.")
    description: Description | None = None
    window: Window | None = None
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
    seed: int | None = Field(default=None, ge=0, lt=2**63, description="Makes draws reproducible.")

    @property
    def shortest_run(self) -> float:
        """The evidence trails by a window, and must still span the minimum duration."""
        minimum = self.min_duration_seconds
        return minimum + self.window.seconds if minimum and self.window else minimum


class Amendment(Spec):
    """What the guarantee rests on never changes. Null removes a value."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"max_rounds": 50_000}]})

    description: Description | None = None
    max_rounds: Budget | None = None


def as_amended(definition: ExperimentDefinition, record: Summary) -> ExperimentDefinition:
    amended = {"description": record.description, "max_rounds": record.max_rounds}
    return definition.model_copy(update=amended)


def prepare(definition: ExperimentDefinition) -> Problem:
    """Check all that the schema cannot. It may take seconds for a large definition."""
    problem = Problem(definition)
    # A CSV file could not tell them apart.
    require_unique((name.strip() for name in problem.names), "arms, but for the spaces around them")
    if definition.window is not None:
        default, model = definition.window.default_reward, problem.model
        if not model.low <= default <= model.high:
            raise InvalidInput(
                f"window.default_reward must be from {model.low:g} to {model.high:g}"
            )
        try:
            model.admit(default)
        except InvalidInput as error:
            raise InvalidInput(f"window.default_reward: {error}") from None
    return problem
