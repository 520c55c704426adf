"""What an experiment asks: its arms, the actions allowed, and the guarantee wanted."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from pfws_engine.core import limits
from pfws_engine.core.fields import Arm, Name, Spec
from pfws_engine.definition.attributes import Kind
from pfws_engine.rewards import RewardSpec
from pfws_engine.rewards.bernoulli import BernoulliSpec
from pfws_engine.structures import StructureSpec
from pfws_engine.structures.groups import TopMSpec


def _arm_from_name(arm: Any) -> Any:
    return {"name": arm} if isinstance(arm, str) else arm


NamedArm = Annotated[Arm, BeforeValidator(_arm_from_name, json_schema_input_type=Name | Arm)]


class Question(Spec):
    """A definition without its structures, which library users may supply as code."""

    arms: list[NamedArm] = Field(min_length=2, max_length=limits.MAX_ARMS, fail_fast=True)
    reward: RewardSpec = BernoulliSpec(model="bernoulli")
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
    relative_epsilon: float | None = Field(
        default=None,
        gt=0,
        le=1,
        description="In place of `epsilon`, a share of the baseline's value: 0.02 is 2%.",
    )
    ties: Literal["baseline", "change"] = Field(
        default="baseline",
        description="With a baseline and a tolerance. `baseline`: another action must be proven"
        " better. `change`: it need only be within the tolerance of the best.",
    )
    sampler: Literal["pfws", "pfws_paper", "uniform"] = "pfws"
    threshold: Literal["proven", "heuristic"] = Field(
        default="proven", description="`heuristic` stops sooner, and its error rate is unproven."
    )
    seasonal: bool | None = Field(
        default=None,
        description="True: the randomised rule, under which cycles and trends cancel out. False:"
        " the pooled rule, for means that stay put. Left out, it is true unless the sampler is"
        " `pfws_paper`, or `sigma` is declared and there are no `attributes`.",
    )
    feedback: Literal["arms", "total"] = Field(
        default="arms", description="A reward for each arm, or one `total` for the whole action."
    )
    interactions: bool | None = Field(
        default=None,
        description="With `total`: measure each action on its own, even if effects do not add up."
        " Left out, it is true for slots with at most 16 pages.",
    )
    baseline: list[Name] | None = Field(
        default=None,
        max_length=limits.MAX_ARMS,
        fail_fast=True,
        description="An action to compare with, and to serve while paused. Left out, it is the arm"
        " named `control`, where one arm is chosen.",
    )
    attributes: dict[Name, Kind] = Field(
        default={},
        max_length=limits.MAX_ATTRIBUTES,
        fail_fast=True,
        description="Facts about a visitor that are known before the draw. They cut the rounds, as"
        " far as they predict the reward.",
    )

    @property
    def has_tolerance(self) -> bool:
        return bool(self.epsilon or self.relative_epsilon)

    @property
    def direction(self) -> float:
        """+1 to maximise, or -1 to minimise. A mean times this is a score: more is better."""
        return 1.0 if self.goal == "maximize" else -1.0


class Definition(Question):
    structure: StructureSpec = Field(
        default=TopMSpec(kind="top_m", m=1),
        description="Left out, it is one of the arms, or `slots` if they have slots.",
    )
    exploration: StructureSpec | None = Field(
        default=None, description="Actions to sample from, if they differ from `structure`."
    )

    @model_validator(mode="before")
    @classmethod
    def _slots_by_default(cls, fields: Any) -> Any:
        if not isinstance(fields, dict) or "structure" in fields:
            return fields
        arms = fields.get("arms")
        has_slots = isinstance(arms, list) and any(_slot_of(arm) is not None for arm in arms)
        return fields | {"structure": {"kind": "slots"}} if has_slots else fields


def _slot_of(arm: Any) -> Any:
    return arm.get("slot") if isinstance(arm, dict) else getattr(arm, "slot", None)
