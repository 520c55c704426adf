"""Taking rewards, so that each (round, arm) counts exactly once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from pfws_engine import Feedback, InvalidInput
from pfws_engine.errors import quoted
from service.errors import Conflict, Invalid, Refusal, unknown_assignment
from service.experiments import deciding, names, policy
from service.experiments.intake import IgnoreReason, RewardCounts
from service.experiments.rounds import Round
from service.experiments.status import Status
from service.experiments.use_case import Lookups, UseCase
from service.experiments.workspace import Workspace

Fate = Literal["fresh", "duplicate", "conflict"] | IgnoreReason


@dataclass(slots=True)
class Report:
    """Rewards for the round named by a `unit`, or else by `round_id`."""

    rewards: Mapping[str, float]
    round_id: str = ""
    unit: str | None = None
    is_event: bool = False  # may start a round of its own
    at: float | None = None
    lines: Mapping[str, int] | None = None  # where a file has each arm's reward


@dataclass(slots=True)
class Receipt:
    status: Status
    accepted: int = 0
    duplicates: int = 0
    ignored: int = 0


@dataclass(slots=True)
class Checked:
    """A report's rewards, sorted. The `fresh` ones are still to be stored."""

    round: Round | None
    fresh: dict[str, float] = field(default_factory=dict)
    duplicates: int = 0
    ignored: list[tuple[IgnoreReason, float]] = field(default_factory=list)


def take(work: Workspace, reports: list[Report]) -> list[Receipt | Refusal]:
    """Each report is applied whole, or refused alone."""
    counts = RewardCounts(work.experiment.blank_reward)
    counted: list[Feedback] = []
    results: list[Checked | Refusal] = []
    for report in reports:
        try:
            checked = check(work, report)
        except Refusal as refusal:
            results.append(refusal)
            continue
        results.append(checked)
        counted += store(work, checked)
        counts.accept(list(checked.fresh.values()))
        for reason, reward in checked.ignored:
            counts.ignore(reason, reward)
    work.count(counted)
    work.note_rewards(counts)
    deciding.review(work)
    status = work.record.status
    return [
        one
        if isinstance(one, Refusal)
        else Receipt(status, len(one.fresh), one.duplicates, len(one.ignored))
        for one in results
    ]


def check(work: Workspace, report: Report) -> Checked:
    """Sort the rewards into new, repeated and ignored ones. It changes nothing."""
    rewards = _admit(work, report)
    round = _find(work, report)
    if round is None:
        reason = _explained(work, report, "unknown_unit")
        return Checked(None, ignored=[(reason, reward) for reward in rewards.values()])

    checked = Checked(round)
    unassigned = set() if round.assignment is None else rewards.keys() - round.action
    if unassigned and not (report.unit is not None and _may_have_seen_fallback(work, round)):
        arm = next(arm for arm in rewards if arm in unassigned)
        raise Invalid(
            "unassigned_arm",
            f"{_place(report, arm)}arm {arm!r} is not in this assignment, which has"
            f" {quoted(sorted(round.action))}",
        )
    for arm, reward in rewards.items():
        fate = "interrupted" if arm in unassigned else _fate(work, report, round, arm, reward)
        if fate == "fresh":
            checked.fresh[arm] = reward
        elif fate == "duplicate":
            checked.duplicates += 1
        elif fate == "conflict":
            raise Conflict(
                "conflicting_reward",
                f"{_place(report, arm)}arm {arm!r} already has the reward {round.rewards[arm]!r} in"
                f" round {round.id!r}, and a reward cannot change; a new observation needs a new"
                " round",
            )
        else:
            checked.ignored.append((_explained(work, report, fate), reward))
    return checked


def _fate(work: Workspace, report: Report, round: Round, arm: str, reward: float) -> Fate:
    earlier, by_unit = round.rewards.get(arm), report.unit is not None
    window = work.experiment.definition.window
    if round.status == "void":
        return "interrupted"
    if earlier == reward:
        return "repeat" if by_unit else "duplicate"
    if window is not None and round.due_at is not None:
        # The default means "nothing yet", as when a page sends 0 at the impression.
        if round.status != "pending" or work.now >= round.due_at:
            return "default" if reward == window.default_reward else "late"
        if earlier is None or earlier == window.default_reward:
            return "fresh"
        if reward == window.default_reward:
            return "default"
    elif earlier is None:
        return "fresh"
    return "changed" if by_unit else "conflict"


def _explained(work: Workspace, report: Report, reason: IgnoreReason) -> IgnoreReason:
    """A more telling reason, if there is one."""
    record = work.record
    if not policy.is_enrolling(record):
        return "not_enrolling"
    if reason == "unknown_unit" and policy.places_left(record) == 0:
        return "not_enrolling"
    if report.unit is not None and names.is_placeholder(report.unit):
        return "placeholder_unit"
    return reason


def _may_have_seen_fallback(work: Workspace, round: Round) -> bool:
    """In a pause or an outage, and after the end, a unit is shown another action than its own."""
    return not policy.is_enrolling(work.record) or bool(
        work.archive.interruptions_since(round.issued_at)
    )


def _admit(work: Workspace, report: Report) -> dict[str, float]:
    admitted: dict[str, float] = {}
    for arm, reward in report.rewards.items():
        try:
            admitted |= work.problem.admit({arm: reward})
        except InvalidInput as error:
            code = "invalid_reward" if arm in work.problem.index else "unknown_arm"
            raise Invalid(code, f"{_place(report, arm)}{error}") from None
    return admitted


def _find(work: Workspace, report: Report) -> Round | None:
    if report.unit is not None:
        return work.round_of_unit(report.unit)
    round = work.round_with_id(report.round_id)
    if not report.is_event and (round is None or round.assignment is None):
        raise unknown_assignment(report.round_id)
    if round is None:
        return _event(work, report)
    if round.status == "withdrawn":
        raise Conflict(
            "assignment_withdrawn", f"{_place(report)}the assignment {round.id!r} was withdrawn"
        )
    return round


def _event(work: Workspace, report: Report) -> Round:
    """The event that has this id in another spelling, or else a new one."""
    if work.experiment.definition.seasonal:
        raise Invalid(
            "outside_event",
            f"{_place(report)}a seasonal experiment takes no outside events: it must know how"
            " likely each arm was to be shown",
        )
    alias_key = None
    if (number := names.whole_number(report.round_id)) is not None:
        alias = names.event_alias(number)
        if known := work.round_of_unit(alias) or work.round_with_id(number):
            return known
        alias_key = work.experiment.unit_key(alias)
    at = work.now if report.at is None else report.at
    return Round(report.round_id, alias_key, "counted", None, {}, at, None)


def _place(report: Report, arm: str | None = None) -> str:
    if report.lines is None:
        return ""
    return f"line {min(report.lines.values()) if arm is None else report.lines[arm]}: "


def store(work: Workspace, checked: Checked) -> list[Feedback]:
    """Keep the fresh rewards. Returns what must now be counted, which is nothing if it is held."""
    round, rewards = checked.round, checked.fresh
    if round is None or not rewards:
        return []
    round.rewards.update(rewards)
    work.save(round)
    late = round.status == "expired"
    if round.assignment is not None:
        definition = work.experiment.definition
        complete = len(round.rewards) == len(round.action)
        if round.status == "pending":
            if definition.window or (definition.reward.correlated and not complete):
                return []  # held until the round closes
            if round.counted_at is None:
                rewards = round.rewards
                work.record.unanswered -= 1
            work.record.pending -= complete
        if complete:
            round.status = "counted"
    feedback = Feedback(dict(rewards), round.assignment, round.counted_at is not None, late)
    round.counted_at = work.now
    return [feedback]


def named_rounds(reports: Sequence[Report]) -> Lookups:
    round_ids = [report.round_id for report in reports if report.unit is None]
    units = [report.unit for report in reports if report.unit is not None]
    for report in reports:
        if report.is_event and (number := names.whole_number(report.round_id)) is not None:
            round_ids += [number] * (number != report.round_id)
            units.append(names.event_alias(number))
    return Lookups(round_ids, units)


TAKE = UseCase(take, named_rounds)
