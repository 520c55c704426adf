"""Something that is measured in each round: the reward, or a guardrail's metric."""

from dataclasses import dataclass
from typing import Self

from pfws_engine.hosting import MAX_MAGNITUDE, RewardModel
from service.experiments.model.definition import Aggregate, ExperimentDefinition, Guardrail

REWARD = "reward"  # the key of the metric that decides
OTHER = "metric:"  # and its name, for the key of any other
WHOLE = ""  # in place of an arm, for a value of the whole action


@dataclass(frozen=True, slots=True, eq=False)
class Metric:
    """How one kind of value is taken in.

    Attributes:
        key: What its values and sums are stored under.
        event: The name of the events that give its values, if any do.
        default: What silence counts as, once a window has closed. None leaves the round out.
        is_per_arm: Whether each arm of an action has a value of its own.
    """

    key: str
    event: str | None
    model: RewardModel
    is_binary: bool
    aggregate: Aggregate
    default: float | None
    is_per_arm: bool

    @classmethod
    def of_reward(cls, definition: ExperimentDefinition, model: RewardModel) -> Self:
        window = definition.window
        return cls(
            key=REWARD,
            event=definition.metric,
            model=model,
            is_binary=definition.reward.model == "bernoulli",
            aggregate=window.aggregate if window else "first",
            default=window.default_reward if window else None,
            is_per_arm=definition.feedback == "arms",
        )

    @classmethod
    def of_guardrail(cls, definition: ExperimentDefinition, guardrail: Guardrail) -> Self:
        window = definition.window
        return cls(
            key=OTHER + guardrail.metric,
            event=guardrail.metric,
            model=guardrail.model(),
            is_binary=guardrail.reward.model == "bernoulli",
            aggregate=window.aggregate if window else "first",
            default=guardrail.default if window else None,
            is_per_arm=False,
        )

    @property
    def is_reward(self) -> bool:
        return self.key == REWARD

    @property
    def blank(self) -> float:
        """The value that says that nothing happened. Any other is a *signal*."""
        return self.default or 0.0

    def parts_of(self, action: tuple[str, ...]) -> tuple[str, ...]:
        """What a round of this action has values for."""
        return action if self.is_per_arm else (WHOLE,)

    def clipped(self, value: float) -> float:
        low, high = max(self.model.low, -MAX_MAGNITUDE), min(self.model.high, MAX_MAGNITUDE)
        return min(max(value, low), high)


def name_in(key: str) -> str:
    return key.removeprefix(OTHER)
