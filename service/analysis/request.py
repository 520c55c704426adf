"""What the user has said about a log, and what they ask of it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from service.tabular.layout import Layout

Goal = Literal["maximize", "minimize"]
Missing = Literal["zero", "drop"]


class Reward(BaseModel):
    """The range that values must lie in. Their spread is always measured from the log."""

    model_config = ConfigDict(allow_inf_nan=False)

    model: Literal["bernoulli", "bounded", "gaussian"] | None = None
    low: float | None = None
    high: float | None = None
    clip: bool = False


class Question(BaseModel):
    """The fields of a definition that bear on a log. The whole schema would load the engine."""

    model_config = ConfigDict(allow_inf_nan=False)

    id: str = "log"
    description: str | None = None
    reward: Reward = Reward()
    goal: Goal | None = None
    delta: float = Field(default=0.05, ge=1e-12, lt=1)
    epsilon: float = Field(default=0.0, ge=0)
    relative_epsilon: float | None = Field(default=None, gt=0, le=1)
    ties: Literal["baseline", "change"] = "baseline"
    baseline: list[str] | None = None

    def tolerance_at(self, baseline_value: float) -> float:
        if self.relative_epsilon is None:
            return self.epsilon
        return self.relative_epsilon * max(baseline_value, 0.0)


@dataclass(frozen=True, slots=True)
class Request:
    """Columns go by their titles. `definition` has the fields that `create` would take."""

    layout: Layout = field(default_factory=Layout)
    definition: dict[str, Any] = field(default_factory=dict)
    split: dict[str, float] | None = None
    metrics: tuple[str, ...] = ()
    covariates: tuple[str, ...] = ()
    segments: tuple[str, ...] = ()
    cluster: str | None = None
    ignored: tuple[str, ...] = ()
    where: dict[str, list[str]] = field(default_factory=dict)
    missing: Missing | None = None

    @property
    def named_columns(self) -> list[str]:
        return [*self.metrics, *self.covariates, *self.segments, *filter(None, [self.cluster])]
