"""Taking rewards, so that each (round, arm) counts exactly once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pfws_engine import Feedback, InvalidInput
from pfws_engine.errors import quoted
from pfws_engine.loop import outdate_deck
from service import limits
from service.errors import Conflict, Invalid, Refusal, unknown_assignment
from service.experiments import deciding, policy
from service.experiments.rounds import Round
from service.experiments.status import Status
from service.experiments.use_case import Lookups, UseCase, one_by_one
from service.experiments.workspace import Workspace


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
class _Checked:
    """A report's rewards, sorted. The `fresh` ones are still to be stored."""

    round: Round | None
    fresh: dict[str, float]
    duplicates: int = 0
    ignored: int = 0


def take(work: Workspace, reports: list[Report]) -> list[Receipt | Refusal]:
    """Each report is applied whole, or refused alone."""
    counted: list[Feedback] = []
    results: list[_Checked | Refusal] = []
    for report in reports:
        try:
            results.append(checked := _check(work, report))
        except Refusal as refusal:
            results.append(refusal)
        else:
            _apply(work, checked, counted)
    work.count(counted)
    deciding.review(work)
    status = work.record.status
    return [
        one
        if isinstance(one, Refusal)
        else Receipt(status, len(one.fresh), one.duplicates, one.ignored)
        for one in results
    ]


def take_file(work: Workspace, reports: Sequence[Report]) -> Receipt:
    """Apply all of the reports, which name distinct rounds, or none."""
    checks = [_check(work, report) for report in reports]
    counted: list[Feedback] = []
    for checked in checks:
        _apply(work, checked, counted)
    if counted:
        work.count(counted)
        work.record.state = outdate_deck(work.record.state)
    deciding.review(work, at_once=True)
    return Receipt(
        work.record.status,
        accepted=sum(len(checked.fresh) for checked in checks),
        duplicates=sum(checked.duplicates for checked in checks),
        ignored=sum(checked.ignored for checked in checks),
    )


def _check(work: Workspace, report: Report) -> _Checked:
    """Sort the rewards into new, repeated and ignored ones. It changes nothing."""
    rewards = _admit(work, report)
    by_unit = report.unit is not None
    round = _find(work, report)
    if round is None:
        return _Checked(None, {}, ignored=len(rewards))

    checked = _Checked(round, {})
    assigned = rewards.keys() if round.assignment is None else set(round.assignment.action)
    excused = by_unit and not rewards.keys() <= assigned and _may_have_seen_fallback(work, round)
    is_closed = (
        work.experiment.definition.window is not None
        and round.due_at is not None
        and (round.status != "pending" or work.now >= round.due_at)
    )
    for arm, reward in rewards.items():
        earlier = round.rewards.get(arm)
        if arm not in assigned:
            if not excused:
                raise Invalid(
                    "unassigned_arm",
                    f"{_place(report, arm)}arm {arm!r} is not in this assignment, which has"
                    f" {quoted(sorted(assigned))}",
                )
            checked.ignored += 1
        elif earlier is None and not is_closed:
            checked.fresh[arm] = reward
        elif earlier == reward and not by_unit and round.status != "void":
            checked.duplicates += 1
        elif by_unit or is_closed:
            checked.ignored += 1
        else:
            raise Conflict(
                "conflicting_reward",
                f"{_place(report, arm)}arm {arm!r} already has the reward {earlier!r} in round"
                f" {round.id!r}, and a reward cannot change; a new observation needs a new round",
            )
    return checked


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
        if work.experiment.definition.seasonal:
            raise Invalid(
                "outside_event",
                f"{_place(report)}a seasonal experiment takes no outside events: it must know how"
                " likely each arm was to be shown",
            )
        at = work.now if report.at is None else report.at
        return Round(report.round_id, None, "counted", None, {}, at, None)
    if round.status == "withdrawn":
        raise Conflict(
            "assignment_withdrawn", f"{_place(report)}the assignment {round.id!r} was withdrawn"
        )
    return round


def _place(report: Report, arm: str | None = None) -> str:
    if report.lines is None:
        return ""
    return f"line {min(report.lines.values()) if arm is None else report.lines[arm]}: "


def _apply(work: Workspace, checked: _Checked, counted: list[Feedback]) -> None:
    round, rewards = checked.round, checked.fresh
    if round is None or not rewards:
        return
    round.rewards.update(rewards)
    work.save(round)
    late = round.status == "expired"
    if round.assignment is not None:
        definition = work.experiment.definition
        complete = len(round.rewards) == len(round.assignment.action)
        if round.status == "pending":
            if definition.window or (definition.reward.correlated and not complete):
                return  # held until the round closes
            if round.counted_at is None:
                rewards = round.rewards
                work.record.unanswered -= 1
            work.record.pending -= complete
        if complete:
            round.status = "counted"
    counted.append(Feedback(dict(rewards), round.assignment, round.counted_at is not None, late))
    round.counted_at = work.now


def _named_rounds(reports: Sequence[Report]) -> Lookups:
    return Lookups(
        round_ids=[report.round_id for report in reports if report.unit is None],
        units=[report.unit for report in reports if report.unit is not None],
    )


def _rounds_in_files(files: Sequence[Sequence[Report]]) -> Lookups:
    return _named_rounds([report for reports in files for report in reports])


TAKE = UseCase(take, _named_rounds)
TAKE_FILE = UseCase(one_by_one(take_file), _rounds_in_files, weight=limits.MAX_BATCH)
