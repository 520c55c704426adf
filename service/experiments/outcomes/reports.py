"""Values that a caller gives for one round, and whether they are fit to be stored."""

from collections.abc import Iterator, Mapping

from msgspec import Struct, field

from pfws_engine import InvalidInput
from pfws_engine.hosting import quoted
from service.errors import Conflict, Invalid
from service.experiments.model.experiment import Experiment
from service.experiments.model.intake import IgnoreReason
from service.experiments.model.metric import WHOLE, Metric
from service.experiments.model.observation import Observation
from service.experiments.model.visit import Values, Visit


class Report(Struct):
    """Values for the round named by a `unit`, or else by `round_id`."""

    rewards: Mapping[str, float | None]  # by arm, or under WHOLE; None if it was not shown
    round_id: str = ""
    unit: str | None = None
    is_event: bool = False  # may start a round of its own
    at: float | None = None
    lines: Mapping[str, int] | None = None  # where a file has each arm's reward
    metrics: Mapping[str, float] | None = None
    action: tuple[str, ...] | None = None  # that earned an event's reward
    is_personal: bool = False  # its id may name a person

    def place(self, part: str | None = None) -> str:
        """To start a message with."""
        if self.lines is None:
            return ""
        return f"line {min(self.lines.values()) if part is None else self.lines[part]}: "


class Ignored(Struct):
    reason: IgnoreReason
    metric: Metric
    part: str
    value: float | None


class Checked(Struct):
    """A report's values, sorted. The `fresh` ones are still to be stored."""

    round: Visit | Observation | None
    fresh: dict[Metric, Values] = field(default_factory=dict)
    duplicates: int = 0
    ignored: list[Ignored] = field(default_factory=list)

    @property
    def accepted(self) -> int:
        return sum(map(len, self.fresh.values()))


class ConflictWithBlank(Conflict):
    """As when a client with no window sends 0 at the impression, and 1 at the click."""


def admitted(experiment: Experiment, report: Report) -> dict[Metric, Values]:
    """The values as they would count. Raises `Invalid` if any cannot."""
    try:
        values = {experiment.reward: _admitted_rewards(experiment, report.rewards)}
    except InvalidInput:
        raise next(_faults(experiment, report)) from None
    for name, value in (report.metrics or {}).items():
        if (metric := experiment.other_metrics.get(name)) is None:
            known = f"they are {quoted(experiment.other_metrics)}"
            known = known if experiment.other_metrics else "this experiment has none"
            raise Invalid("unknown_metric", f"{name!r} is no metric or guardrail; {known}")
        try:
            values[metric] = {WHOLE: metric.model.admit(value)}
        except InvalidInput as error:
            raise Invalid("invalid_reward", f"metric {name!r}: {error}") from None
    return values


def conflict(report: Report, metric: Metric, part: str, earlier: float | None) -> Conflict:
    what = repr(part or metric.name) if part or not metric.is_reward else "the action"
    has = "was not shown" if earlier is None else f"has the value {earlier!r}"
    return (ConflictWithBlank if earlier == metric.blank else Conflict)(
        "conflicting_reward",
        f"{report.place(part)}{what} already {has} in round {report.round_id!r}, and that cannot"
        " change; a new observation needs a new round",
    )


def _admitted_rewards(experiment: Experiment, rewards: Mapping[str, float | None]) -> Values:
    # A null has no value to check, but its arm and its form must be right.
    problem, has_nulls = experiment.problem, None in rewards.values()
    stand_in = experiment.reward.clipped(0.0) if has_nulls else 0.0
    values = {arm: stand_in if reward is None else reward for arm, reward in rewards.items()}
    total = values.pop(WHOLE, None)
    taken: Values = {**problem.admit(values)}
    if total is not None:
        taken[WHOLE] = problem.admit_total(total)
    if has_nulls:
        return {arm: None if reward is None else taken[arm] for arm, reward in rewards.items()}
    return taken


def _faults(experiment: Experiment, report: Report) -> Iterator[Invalid]:
    """Checks the rewards one by one, which is slower, to name those at fault."""
    for arm, reward in report.rewards.items():
        try:
            _admitted_rewards(experiment, {arm: reward})
        except InvalidInput as error:
            is_known = arm == WHOLE or arm in experiment.problem.index
            code = "invalid_reward" if is_known else "unknown_arm"
            is_wrong_form = (arm == WHOLE) == experiment.reward.is_per_arm
            detail = f"{report.place(arm)}{error}"
            yield Invalid("invalid_request" if is_wrong_form else code, detail)
