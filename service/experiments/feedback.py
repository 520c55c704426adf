"""Taking rewards, so that each (round, arm) counts exactly once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pfws_engine import abandon
from pfws_engine.hosting import forget_lost
from service.errors import Refusal
from service.experiments import deciding, holdout, names, withdrawing
from service.experiments.checking import Checked, ConflictWithBlank, Report, check
from service.experiments.counting import Counting
from service.experiments.intake import RewardCounts
from service.experiments.rounds import Round
from service.experiments.status import Status
from service.experiments.use_case import Lookups, UseCase
from service.experiments.workspace import Workspace


@dataclass(slots=True)
class Receipt:
    status: Status
    accepted: int = 0
    duplicates: int = 0
    ignored: int = 0


def take(work: Workspace, reports: list[Report]) -> list[Receipt | Refusal]:
    """Each report is applied whole, or refused alone."""
    counts, counting = RewardCounts(work.experiment.blank_reward), Counting(work)
    results: list[Checked | Refusal] = []
    for report in reports:
        try:
            checked = check(work, report)
            store(work, checked, counting)
        except Refusal as refusal:
            results.append(refusal)
            counts.conflicts += isinstance(refusal, ConflictWithBlank)
            continue
        results.append(checked)
        counts.accept(list(checked.fresh.values()))
        for ignored in checked.ignored:
            counts.ignore(*ignored)
    counting.finish()
    work.note_rewards(counts)
    deciding.review(work)
    status = work.record.status
    return [
        one
        if isinstance(one, Refusal)
        else Receipt(status, one.accepted, one.duplicates, len(one.ignored))
        for one in results
    ]


def store(work: Workspace, checked: Checked, counting: Counting) -> None:
    """Keep what is fresh, and count it unless it is held."""
    round = checked.round
    if round is None or not checked.accepted:
        return
    if checked.unshown and {*checked.unshown, *round.extras.unshown} >= {*work.awaited(round)}:
        if refusal := withdrawing.withdraw(work, round.id):
            raise refusal
        return
    work.save(round)
    if checked.metrics:
        _store_metrics(work, round, checked.metrics, counting)
    if checked.unshown:
        _store_unshown(work, round, checked.unshown)
    if checked.fresh or checked.unshown:
        round.rewards.update(checked.fresh)
        _count_unless_held(work, round, checked.fresh, counting)


def _store_metrics(
    work: Workspace, round: Round, metrics: dict[str, float], counting: Counting
) -> None:
    round.extras = replace(round.extras, metrics=round.extras.metrics | metrics)
    holdout.note_arrivals(work, {(name, "counted"): 1 for name in metrics})
    if work.experiment.definition.window is None:
        for name, value in metrics.items():
            counting.metric(round, name, value)


def _store_unshown(work: Workspace, round: Round, arms: list[str]) -> None:
    round.extras = replace(round.extras, unshown=(*round.extras.unshown, *arms))
    for arm in arms:
        round.rewards.pop(arm, None)  # a window's default
    record = work.record
    if round.drawn is None:
        return
    if round.status == "expired":
        record.state = forget_lost(work.problem, record.state, arms)
    else:
        others = [arm for arm in round.action if arm not in arms]
        record.state = abandon(
            work.problem, record.state, [round.drawn], lost=False, observed=[others]
        )


def _count_unless_held(
    work: Workspace, round: Round, fresh: dict[str, float], counting: Counting
) -> None:
    late = round.status == "expired"
    if round.assignment is not None:
        complete = len(round.rewards) + len(round.extras.unshown) == len(work.awaited(round))
        if round.status == "pending":
            if work.experiment.definition.window or (_counts_whole(work, round) and not complete):
                return  # held until the round closes
            if round.counted_at is None:
                fresh = round.rewards
            if complete:
                work.leave_pending(round, "counted")
            elif fresh and round.counted_at is None:
                work.record.unanswered -= round.is_in_test
        if complete:
            round.status = "counted"
            counting.complete(round)
    if fresh:
        counting.rewards(round, fresh, late)


def _counts_whole(work: Workspace, round: Round) -> bool:
    """Whole rounds give the randomised rule tighter bounds.

    A round may have begun to count before its experiment came under that rule.
    """
    is_randomised = work.record.state.method == "randomised"
    wants_whole = is_randomised or work.experiment.definition.reward.correlated
    return wants_whole and round.counted_at is None


def named_rounds(reports: Sequence[Report]) -> Lookups:
    round_ids = [report.round_id for report in reports if report.unit is None]
    units = [report.unit for report in reports if report.unit is not None]
    for report in reports:
        if report.is_event and (number := names.whole_number(report.round_id)) is not None:
            round_ids += [number] * (number != report.round_id)
            units.append(names.event_alias(number))
    return Lookups(round_ids, units)


TAKE = UseCase(take, named_rounds)
