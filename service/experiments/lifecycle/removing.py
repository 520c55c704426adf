"""Taking units out of every figure, as when they turn out to be bots. Repeating it is harmless."""

from bisect import bisect_right
from dataclasses import replace

from pfws_engine import Assignment, Feedback, assess
from pfws_engine.hosting import remove_rounds
from service.experiments import folding
from service.experiments.lifecycle.units import Units, named_rounds, visits_of
from service.experiments.model import policy
from service.experiments.model.metric import REWARD, WHOLE
from service.experiments.model.news import Compared, Described
from service.experiments.model.visit import Visit
from service.experiments.outcomes import entering, withdrawing
from service.experiments.results import (
    assessing,
    deciding,
    guardrails,
    history,
    holdout,
    measuring,
    monitoring,
    predicting,
    scoring,
    segments,
    wording,
)
from service.experiments.use_case import Update, one_by_one
from service.experiments.workspace import LockedWorkspace


def remove(work: LockedWorkspace, request: Units) -> int:
    """Returns how many assignments it has removed."""
    visits = [visit for visit in visits_of(work, request) if visit.status != "removed"]
    if not visits:
        return 0
    compared = [value for visit in visits for value in _counted_values(work, visit)]
    tested = [visit for visit in visits if visit.is_in_test and visit.status != "void"]
    for visit in visits:
        withdrawing.stop_waiting_for(work, visit)
    folding.catch_up(work)
    _take_out_of_test(work, tested)
    _take_out_of_measures(work, visits, compared)
    has_lost_rounds = any(visit.counted_at is not None for visit in tested)
    for visit in visits:
        visit.status, visit.counted_at = "removed", None
        visit.values, visit.events, visit.attributes, visit.offsets = {}, (), {}, {}
        work.save(visit)
    summary = f"no longer counts {wording.counted(len(visits), 'unit')}, after a removal."
    work.note("units_removed", request.by, summary, units=len(visits))
    predicting.fit(work)
    _judge_again(work, has_lost_rounds)
    return len(visits)


def _counted_values(work: LockedWorkspace, visit: Visit) -> list[Compared]:
    counted = (one for one in work.experiment.metrics if entering.has_counted(work, visit, one))
    return list(filter(None, (entering.compared(work, visit, metric) for metric in counted)))


def _take_out_of_test(work: LockedWorkspace, visits: list[Visit]) -> None:
    record, numbers = work.record, [visit.number or 0 for visit in visits]
    if not visits:
        return
    folding.keep_epochs(work)
    stored = {one.epoch.start: one for one in work.archive.epochs_of(numbers)} | work.epochs
    starts, feedback, needed = sorted(stored), [], {}
    for visit, number in zip(visits, numbers, strict=True):
        place = bisect_right(starts, number)
        folded, is_late = stored[starts[place - 1]] if place else None, False
        if folded is not None and number < folded.epoch.end:
            needed[folded.epoch.start] = folded.epoch
            is_late = (visit.counted_at or 0) > folded.at
        feedback.append(_feedback(visit, number, is_late))
    record.state, changed = remove_rounds(work.problem, record.state, feedback, needed.values())
    work.epochs |= {epoch.start: replace(stored[epoch.start], epoch=epoch) for epoch in changed}
    record.rounds = record.state.rounds
    history.take_out(work, [visit for visit in visits if visit.counted_at is not None])


def _feedback(visit: Visit, number: int, is_late: bool) -> Feedback:
    rewards = {} if visit.counted_at is None else visit.rewards
    total, offset = rewards.pop(WHOLE, None), visit.offsets.get(REWARD, 0.0)
    assignment = Assignment(visit.action, None, number, visit.exclusion, offset)
    return Feedback(rewards, assignment, late=is_late, reward=total)


def _take_out_of_measures(
    work: LockedWorkspace, visits: list[Visit], values: list[Compared]
) -> None:
    record, scored = work.record, scoring.taken_out(work, values)
    holdout.count(work, scored, sign=-1)
    measuring.count(work, scored, sign=-1)
    segments.count_rewards(work, scored, sign=-1)
    described = list(filter(None, map(Described.of, visits)))
    segments.count_visitors(work, described, sign=-1)
    segments.forget_rare(work, described)
    record.confirmations -= sum(visit.is_confirming for visit in visits)
    record.intake = replace(record.intake, removed=record.intake.removed + len(visits))


def _judge_again(work: LockedWorkspace, has_lost_rounds: bool) -> None:
    record = work.record
    if record.decision is not None:
        record.intake = replace(record.intake, support=_support(work))
    elif has_lost_rounds:
        record.candidate = None
        assessing.assess_now(work)
    if policy.can_go_on(record):
        deciding.review(work, at_once=True)
    monitoring.check_warnings(work)


def _support(work: LockedWorkspace) -> float:
    """How much of the evidence that the decision needs is there without the removed units."""
    decision = work.record.decision
    assert decision is not None
    if (
        decision.finding == "keep_baseline"
        and decision.rival is None
        and work.record.measures.harms
    ):
        return float(guardrails.still_shows_harms(work))
    assessment = assess(work.problem, work.record.state)
    if {*assessment.leader} != {*decision.action}:
        return 0.0
    return 1.0 if assessment.finding else assessment.progress


REMOVE = Update(one_by_one(remove), named_rounds)
