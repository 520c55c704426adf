"""Taking rewards, so that each (round, arm) counts exactly once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pfws_engine import Feedback, InvalidInput
from pfws_engine.errors import quoted
from pfws_engine.loop import outdate_deck
from service.errors import Conflict, Invalid, Refusal
from service.experiments import judging
from service.experiments.assigning import unknown_assignment
from service.experiments.ledger import Ledger
from service.storage import uptime
from service.storage.experiments import Status
from service.storage.rounds import Round


@dataclass(slots=True)
class Report:
    """Rewards for the round named by a `unit`, or else by `round_id`."""

    rewards: Mapping[str, float]
    round_id: str = ""
    unit: str | None = None
    is_event: bool = False  # may start a round of its own
    at: float | None = None
    lines: Mapping[str, int] | None = None  # where a file has each arm's reward


@dataclass
class Receipt:
    status: Status
    accepted: int = 0
    duplicates: int = 0
    ignored: int = 0


@dataclass(slots=True)
class _Checked:
    round: Round | None
    fresh: dict[str, float]
    duplicates: int = 0
    ignored: int = 0


def take(ledger: Ledger, reports: list[Report]) -> list[Receipt | Refusal]:
    """Each report is applied whole, or refused alone."""
    counted: list[Feedback] = []
    results: list[_Checked | Refusal] = []
    for report in reports:
        try:
            results.append(checked := _check(ledger, report))
        except Refusal as refusal:
            results.append(refusal)
        else:
            _apply(ledger, checked, counted)
    ledger.count(counted)
    judging.review(ledger)
    status = ledger.record.status
    return [
        one
        if isinstance(one, Refusal)
        else Receipt(status, len(one.fresh), one.duplicates, one.ignored)
        for one in results
    ]


def take_files(ledger: Ledger, files: list[list[Report]]) -> list[Receipt | Refusal]:
    return [_take_file(ledger, reports) for reports in files]


def _take_file(ledger: Ledger, reports: Sequence[Report]) -> Receipt | Refusal:
    """All of the reports, which name distinct rounds, or none."""
    try:
        checks = [_check(ledger, report) for report in reports]
    except Refusal as refusal:
        return refusal
    counted: list[Feedback] = []
    for checked in checks:
        _apply(ledger, checked, counted)
    if counted:
        ledger.count(counted)
        ledger.record.state = outdate_deck(ledger.record.state)
    judging.review(ledger, now=True)
    return Receipt(
        ledger.record.status,
        accepted=sum(len(checked.fresh) for checked in checks),
        duplicates=sum(checked.duplicates for checked in checks),
        ignored=sum(checked.ignored for checked in checks),
    )


def _check(ledger: Ledger, report: Report) -> _Checked:
    """Sort the rewards into new, repeated and ignored ones. It changes nothing."""
    rewards = _admit(ledger, report)
    by_unit = report.unit is not None
    round = _find(ledger, report)
    if round is None:
        return _Checked(None, {}, ignored=len(rewards))

    checked = _Checked(round, {})
    assigned = rewards.keys() if round.assignment is None else set(round.assignment.action)
    excused = by_unit and not rewards.keys() <= assigned and _may_have_seen_fallback(ledger, round)
    is_closed = (
        ledger.experiment.definition.window is not None
        and round.due_at is not None
        and (round.status != "pending" or ledger.now >= round.due_at)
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


def _may_have_seen_fallback(ledger: Ledger, round: Round) -> bool:
    """Unless the experiment is running, a unit is shown another action than its own."""
    return ledger.record.status != "running" or bool(
        uptime.interruptions_since(ledger.connection, round.experiment, round.issued_at)
    )


def _admit(ledger: Ledger, report: Report) -> dict[str, float]:
    admitted: dict[str, float] = {}
    for arm, reward in report.rewards.items():
        try:
            admitted |= ledger.problem.admit({arm: reward})
        except InvalidInput as error:
            code = "invalid_reward" if arm in ledger.problem.index else "unknown_arm"
            raise Invalid(code, f"{_place(report, arm)}{error}") from None
    return admitted


def _find(ledger: Ledger, report: Report) -> Round | None:
    if report.unit is not None:
        return ledger.by_unit(report.unit)
    round = ledger.by_id(report.round_id)
    if not report.is_event and (round is None or round.assignment is None):
        raise unknown_assignment(report.round_id)
    if round is None:
        if ledger.experiment.definition.seasonal:
            raise Invalid(
                "outside_event",
                f"{_place(report)}a seasonal experiment takes no outside events: it must know how"
                " likely each arm was to be shown",
            )
        at = ledger.now if report.at is None else report.at
        return Round(ledger.experiment.uid, report.round_id, None, "counted", None, {}, at, None)
    if round.status == "withdrawn":
        raise Conflict(
            "assignment_withdrawn", f"{_place(report)}the assignment {round.id!r} was withdrawn"
        )
    return round


def _place(report: Report, arm: str | None = None) -> str:
    if report.lines is None:
        return ""
    return f"line {min(report.lines.values()) if arm is None else report.lines[arm]}: "


def _apply(ledger: Ledger, checked: _Checked, counted: list[Feedback]) -> None:
    round, rewards = checked.round, checked.fresh
    if round is None or not rewards:
        return
    round.rewards.update(rewards)
    ledger.write(round)
    late = round.status == "expired"
    if round.assignment is not None:
        definition = ledger.experiment.definition
        complete = len(round.rewards) == len(round.assignment.action)
        if round.status == "pending":
            if definition.window or (definition.reward.correlated and not complete):
                return  # held until the round closes
            if round.counted_at is None:
                rewards = round.rewards
                ledger.record.unanswered -= 1
            ledger.record.pending -= complete
        if complete:
            round.status = "counted"
    counted.append(Feedback(dict(rewards), round.assignment, round.counted_at is not None, late))
    round.counted_at = ledger.now
