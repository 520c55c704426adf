"""Something that is measured in each round: the reward, another metric, or a guardrail's."""

from dataclasses import dataclass
from typing import Self

from pfws_engine import InvalidInput
from pfws_engine.hosting import MAX_MAGNITUDE, RewardModel, require_unique
from service import limits
from service.experiments.model.definition import (
    Aggregate,
    ExperimentDefinition,
    Guardrail,
    MetricSpec,
    check_default,
)

REWARD = "reward"  # the key of the metric that decides
OTHER = "metric:"  # and its name, for the key of any other
WHOLE = ""  # in place of an arm, for a value of the whole action


@dataclass(frozen=True, slots=True, eq=False)
class Metric:
    """How one kind of value is taken in.

    Attributes:
        key: What its values and sums are stored under.
        events: The names of those that give its values.
        seconds: The length of its window. With none, a value counts on arrival.
        has_own_window: Whether that is not the reward's.
        default: What silence counts as, once a window has closed. None leaves the round out.
        is_per_arm: Whether each arm of an action has a value of its own.
        direction: +1 if more is better, and else -1.
        tolerance: How much worse it may be, if it is a guardrail's.
    """

    key: str
    events: tuple[str, ...]
    model: RewardModel
    is_binary: bool
    aggregate: Aggregate
    seconds: float | None
    has_own_window: bool
    default: float | None
    is_per_arm: bool
    direction: float
    tolerance: float | None = None

    @classmethod
    def of_reward(cls, definition: ExperimentDefinition, model: RewardModel) -> Self:
        window = definition.window
        return cls(
            key=REWARD,
            events=() if definition.metric is None else (definition.metric,),
            model=model,
            is_binary=definition.reward.model == "bernoulli",
            aggregate=window.aggregate if window else "first",
            seconds=window.seconds if window else None,
            has_own_window=False,
            default=window.default_reward if window else None,
            is_per_arm=definition.feedback == "arms",
            direction=definition.direction,
        )

    @classmethod
    def of(cls, spec: MetricSpec | Guardrail, reward: "Metric") -> Self:
        seconds, event = spec.window_seconds or reward.seconds, spec.event or spec.name
        return cls(
            key=OTHER + spec.name,
            events=(event,) if isinstance(event, str) else tuple(dict.fromkeys(event)),
            model=spec.reward.build([]),
            is_binary=spec.reward.model == "bernoulli",
            aggregate=spec.aggregate or reward.aggregate,
            seconds=seconds,
            has_own_window=seconds != reward.seconds,
            default=None if seconds is None else spec.default,
            is_per_arm=False,
            direction=1.0 if spec.goal == "maximize" else -1.0,
            tolerance=spec.tolerance if isinstance(spec, Guardrail) else None,
        )

    @property
    def name(self) -> str:
        return name_in(self.key)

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


def metrics_of(definition: ExperimentDefinition, reward: Metric) -> dict[str, Metric]:
    """All but the reward, by name. Raises `InvalidInput` if one is unfit."""
    specs: dict[str, MetricSpec | Guardrail] = {
        f"{field}[{place}]": spec
        for field in ("guardrails", "metrics")
        for place, spec in enumerate(getattr(definition, field))
    }
    require_unique([spec.name for spec in specs.values()], "metrics and guardrails")
    if len(definition.metrics) > limits.MAX_METRICS:
        raise InvalidInput(f"metrics: there may be {limits.MAX_METRICS}")
    if reward.aggregate != "first" and not (reward.events or specs):
        raise InvalidInput(
            "window.aggregate needs a metric: it applies to /events, and by /feedback the first"
            " value stands"
        )
    return {spec.name: _checked(spec, reward, where) for where, spec in specs.items()}


def _checked(spec: MetricSpec | Guardrail, reward: Metric, where: str) -> Metric:
    try:
        metric = Metric.of(spec, reward)
    except InvalidInput as error:
        raise InvalidInput(f"{where}: {error}") from None
    width = metric.model.high - metric.model.low
    if (metric.tolerance or 0) >= width:
        raise InvalidInput(
            f"{where}.tolerance must be below the metric's range of {width:g}, or nothing could"
            " harm it; for a rate, 0.01 is one point"
        )
    if metric.default is not None:
        check_default(metric.model, metric.default, f"{where}.default")
    if metric.seconds is None and metric.aggregate != "first":
        raise InvalidInput(f"{where}.aggregate needs window_seconds, to know when all have come")
    return metric
