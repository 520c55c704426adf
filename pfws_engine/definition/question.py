"""What an experiment asks: its arms, the actions allowed, and the guarantee wanted."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from pfws_engine.definition import limits
from pfws_engine.definition.fields import Arm, Name, Spec
from pfws_engine.rewards import RewardSpec
from pfws_engine.structures import StructureSpec


def _arm_from_name(arm: Any) -> Any:
    return {"name": arm} if isinstance(arm, str) else arm


class Question(Spec):
    """A definition without its structures, which library users may supply as code."""

    arms: list[
        Annotated[Arm, BeforeValidator(_arm_from_name, json_schema_input_type=Name | Arm)]
    ] = Field(min_length=2, max_length=limits.MAX_ARMS, fail_fast=True)
    reward: RewardSpec
    goal: Literal["maximize", "minimize"] = "maximize"
    delta: float = Field(
        default=0.05, ge=1e-12, lt=1, description="The accepted chance of a wrong decision."
    )
    epsilon: float = Field(
        default=0.0,
        ge=0,
        le=limits.MAX_MAGNITUDE,
        description="How far the decision's value may be from the best, in the reward's units.",
    )
    sampler: Literal["pfws", "pfws_paper", "uniform"] = "pfws"
    threshold: Literal["proven", "heuristic"] = Field(
        default="proven", description="`heuristic` stops sooner, and its error rate is unproven."
    )
    seasonal: bool = Field(
        default=False, description="Compare arms so that cycles and trends cancel out."
    )
    feedback: Literal["arms", "total"] = Field(
        default="arms", description="A reward for each arm, or one `total` for the whole action."
    )
    interactions: bool = Field(
        default=False,
        description="With `total`: measure each action on its own, even if effects do not add up.",
    )
    baseline: list[Name] | None = Field(
        default=None,
        max_length=limits.MAX_ARMS,
        fail_fast=True,
        description="An action to compare with, and to serve while paused.",
    )

    @property
    def direction(self) -> float:
        """+1 to maximise, or -1 to minimise. A mean times this is a score: more is better."""
        return 1.0 if self.goal == "maximize" else -1.0


class Definition(Question):
    structure: StructureSpec
    exploration: StructureSpec | None = Field(
        default=None, description="Actions to sample from, if they differ from `structure`."
    )
