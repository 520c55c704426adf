"""Sorting a report's values into new, repeated and ignored ones, before anything is changed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from pfws_engine import InvalidInput
from pfws_engine.hosting import combined, quoted
from service.errors import Conflict, Invalid, unknown_assignment
from service.experiments import budget, names, policy
from service.experiments.intake import IgnoreReason
from service.experiments.rounds import NO_EXTRAS, TOTAL, Extras, Round
from service.experiments.workspace import Workspace

Fate = Literal["fresh", "duplicate", "conflict"] | IgnoreReason


@dataclass(slots=True)
class Report:
    """Values for the round named by a `unit`, or else by `round_id`."""

    rewards: Mapping[str, float | None]  # by arm, or under TOTAL; None if it was not shown
    round_id: str = ""
    unit: str | None = None
    is_event: bool = False  # may start a round of its own
    at: float | None = None
    lines: Mapping[str, int] | None = None  # where a file has each arm's reward
    metrics: Mapping[str, float] | None = None
    action: tuple[str, ...] | None = None  # that earned an event's total reward


@dataclass(slots=True)
class Checked:
    """`fresh`, `unshown` and `metrics` are still to be stored."""

    round: Round | None
    fresh: dict[str, float] = field(default_factory=dict)
    unshown: list[str] = field(default_factory=list)
    metrics: dict[str, float] = field(default_factory=dict)
    duplicates: int = 0
    ignored: list[tuple[IgnoreReason, float | None, tuple[str, ...]]] = field(default_factory=list)

    @property
    def accepted(self) -> int:
        return len(self.fresh) + len(self.unshown) + len(self.metrics)


class ConflictWithBlank(Conflict):
    """As when a client with no window sends 0 at the impression, and 1 at the click."""


def check(work: Workspace, report: Report) -> Checked:
    """Raises a `Refusal` if any part of the report cannot be taken."""
    rewards, metrics = _admit_rewards(work, report), _admit_metrics(work, report)
    round = _find(work, report)
    if round is None:
        reason = _explained(work, report, "unknown_unit")
        values = (*rewards.values(), *metrics.values())
        return Checked(None, ignored=[(reason, value, ()) for value in values])
    checked = Checked(round)
    if round.status == "withdrawn":
        if any(value is not None for value in (*rewards.values(), *metrics.values())):
            detail = f"{_place(report)}the assignment {round.id!r} was withdrawn"
            raise Conflict("assignment_withdrawn", detail)
        checked.duplicates = len(rewards)
        return checked

    unassigned, window = _unassigned(work, report, round), work.experiment.definition.window
    default = None if window is None else window.default_reward
    earlier: Mapping[str, float | None] = round.rewards
    if round.extras.unshown:
        earlier = round.rewards | dict.fromkeys(round.extras.unshown)
    for arm, reward in rewards.items():
        fate: Fate = "substitute" if arm in round.extras.substitutes else "interrupted"
        if arm not in unassigned:
            fate = _fate(work, report, round, earlier, arm, reward, default)
        if fate != "fresh":
            _set_aside(work, report, checked, fate, earlier, arm, reward)
        elif reward is None:
            checked.unshown.append(arm)
        else:
            checked.fresh[arm] = reward
    for name, value in metrics.items():
        default = work.experiment.guardrails[name].default
        fate = _fate(work, report, round, round.extras.metrics, name, value, default)
        if fate == "fresh":
            checked.metrics[name] = value
        else:
            _set_aside(work, report, checked, fate, round.extras.metrics, name, value)
    return checked


def _fate(
    work: Workspace,
    report: Report,
    round: Round,
    earlier: Mapping[str, float | None],
    name: str,
    value: float | None,
    default: float | None,
) -> Fate:
    by_unit = report.unit is not None
    if round.status == "void":
        return "interrupted"
    if name in earlier and earlier[name] == value:
        return "repeat" if by_unit else "duplicate"
    if work.experiment.definition.window is not None and round.due_at is not None:
        # The default means "nothing yet", as when a page sends 0 at the impression.
        is_default = value is not None and value == default
        if round.status != "pending" or work.now >= round.due_at:
            return "default" if is_default else "late"
        if name not in earlier or (default is not None and earlier[name] == default):
            return "fresh"
        if name == TOTAL and value is None:
            return "fresh"  # a withdrawal, which takes whatever the window holds
        if is_default:
            return "default"
    elif name not in earlier:
        return "fresh"
    return "changed" if by_unit else "conflict"


def _set_aside(
    work: Workspace,
    report: Report,
    checked: Checked,
    fate: Literal["duplicate", "conflict"] | IgnoreReason,
    earlier: Mapping[str, float | None],
    name: str,
    value: float | None,
) -> None:
    if fate == "conflict":
        has = "was not shown" if earlier[name] is None else f"has the value {earlier[name]!r}"
        is_after_blank = earlier[name] == work.experiment.blank_reward
        raise (ConflictWithBlank if is_after_blank else Conflict)(
            "conflicting_reward",
            f"{_place(report, name)}{'the action' if name == TOTAL else repr(name)} already {has}"
            f" in round {report.round_id!r}, and that cannot change; a new observation needs a new"
            " round",
        )
    if fate == "duplicate":
        checked.duplicates += 1
    else:
        arms = () if checked.round is None else checked.round.credited(name)
        checked.ignored.append((_explained(work, report, fate), value, arms))


def _unassigned(work: Workspace, report: Report, round: Round) -> set[str]:
    """The reported arms that are not the round's. They are an error unless there is an excuse."""
    if report.action is not None and set(report.action) != set(round.action):
        raise Conflict(
            "conflicting_reward",
            f"{_place(report)}round {round.id!r} has the action {combined(round.action)}; a new"
            " observation needs a new round",
        )
    if round.assignment is None:
        return set()
    unassigned = report.rewards.keys() - work.awaited(round)
    unexplained = unassigned and unassigned.difference(round.extras.substitutes)
    if unexplained and not (report.unit is not None and _may_have_seen_fallback(work, round)):
        arm = next(arm for arm in report.rewards if arm in unexplained)
        raise Invalid(
            "unassigned_arm",
            f"{_place(report, arm)}arm {arm!r} is not in this assignment, which has"
            f" {quoted(sorted(round.action))}",
        )
    return unassigned


def _explained(work: Workspace, report: Report, reason: IgnoreReason) -> IgnoreReason:
    """A more telling reason, if there is one."""
    record = work.record
    if reason in ("late", "default", "substitute"):
        return reason
    if not policy.is_testing(record):
        return "not_enrolling"
    if reason == "unknown_unit" and budget.places_left(record, work.problem) == 0:
        return "not_enrolling"
    if reason == "unknown_unit" and not policy.admits(work.experiment, record, report.unit):
        return "not_enrolled"
    if report.unit is not None and names.is_placeholder(report.unit):
        return "placeholder_unit"
    return reason


def _may_have_seen_fallback(work: Workspace, round: Round) -> bool:
    """In a pause or an outage, and after the end, a unit is shown another action than its own."""
    return not policy.is_testing(work.record) or bool(
        work.archive.interruptions_since(round.issued_at)
    )


def _admit_rewards(work: Workspace, report: Report) -> Mapping[str, float | None]:
    try:
        return _admitted(work, report.rewards)
    except InvalidInput:
        raise next(_faults(work, report)) from None


def _admitted(work: Workspace, rewards: Mapping[str, float | None]) -> Mapping[str, float | None]:
    # A null has no value to check, but its arm and its form must be right.
    stand_in = work.experiment.any_reward
    values = {arm: stand_in if reward is None else reward for arm, reward in rewards.items()}
    total = values.pop(TOTAL, None)
    admitted = work.problem.admit(values)
    if total is not None:
        admitted[TOTAL] = work.problem.admit_total(total)
    if None in rewards.values():
        return {arm: None if reward is None else admitted[arm] for arm, reward in rewards.items()}
    return admitted


def _faults(work: Workspace, report: Report) -> Iterator[Invalid]:
    """Checks the rewards one by one, which is slower, to name those at fault."""
    for arm, reward in report.rewards.items():
        try:
            _admitted(work, {arm: reward})
        except InvalidInput as error:
            code = "invalid_reward" if arm == TOTAL or arm in work.problem.index else "unknown_arm"
            is_wrong_form = (arm == TOTAL) != work.experiment.has_total_reward
            detail = f"{_place(report, arm)}{error}"
            yield Invalid("invalid_request" if is_wrong_form else code, detail)


def _admit_metrics(work: Workspace, report: Report) -> dict[str, float]:
    admitted, models = {}, work.experiment.guardrail_models
    for name, value in (report.metrics or {}).items():
        if name not in models:
            known = f"they are {quoted(models)}" if models else "this experiment has none"
            raise Invalid("unknown_metric", f"{name!r} is no guardrail's metric; {known}")
        try:
            admitted[name] = models[name].admit(value)
        except InvalidInput as error:
            raise Invalid("invalid_reward", f"metric {name!r}: {error}") from None
    return admitted


def _find(work: Workspace, report: Report) -> Round | None:
    if report.unit is not None:
        return work.round_of_unit(report.unit)
    round = work.round_with_id(report.round_id)
    if not report.is_event and (round is None or round.assignment is None):
        raise unknown_assignment(report.round_id)
    return round or _event(work, report)


def _event(work: Workspace, report: Report) -> Round:
    """The event that has this id in another spelling, or else a new one."""
    alias_key = None
    if (number := names.whole_number(report.round_id)) is not None:
        alias = names.event_alias(number)
        known = work.round_of_unit(alias) or work.round_with_id(number)
        if known is None:
            alias_key = work.experiment.unit_key(alias)
        elif report.lines is not None:  # a program's ids are exact, but a file's may be respelt
            return known
    at = work.now if report.at is None else report.at
    extras = _played(work, report) if work.experiment.has_total_reward else NO_EXTRAS
    return Round(report.round_id, alias_key, "counted", None, {}, at, None, extras=extras)


def _played(work: Workspace, report: Report) -> Extras:
    try:
        if report.action is None:
            raise InvalidInput('an outside event needs the "action" that earned its reward')
        # It may hold an arm that has been retired since.
        return Extras(action=work.problem.answer(work.problem.action_mask(report.action, "action")))
    except InvalidInput as error:
        raise Invalid("invalid_request", f"{_place(report)}{error}") from None


def _place(report: Report, arm: str | None = None) -> str:
    if report.lines is None:
        return ""
    return f"line {min(report.lines.values()) if arm is None else report.lines[arm]}: "
