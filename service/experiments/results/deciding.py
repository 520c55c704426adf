"""When to assess the evidence, and when an assessment ends the experiment."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import JsonValue

from pfws_engine import Assessment, Problem, State, assess, difference
from pfws_engine.hosting import (
    SHORTEST_FOR_VISITORS,
    Step,
    arm_counts,
    best_allowed,
    combined,
    estimated_value,
    quoted,
    ranking,
    step,
)
from service.experiments.model import budget, policy
from service.experiments.model.activity import SERVICE
from service.experiments.model.record import Decision, Record, Snapshot
from service.experiments.model.status import Ending
from service.experiments.results import duration, history, monitoring, warnings
from service.experiments.use_case import Update, one_by_one
from service.experiments.workspace import LockedWorkspace

# Under heavy traffic, assessing after every commit would cost more than it could save.
REASSESS_SHARE = 0.0025  # of the rounds
REASSESS_SECONDS = 0.05
CATCH_UP_SECONDS = 0.5  # upkeep then assesses what was passed over
NEVER = -1  # in place of the revision that was assessed


@dataclass(frozen=True, slots=True)
class Analysis:
    """A step that was worked out away from the lock, on a state that may be outdated by now."""

    uid: str
    step: Step
    snapshot: Snapshot


def snapshot_of(problem: Problem, state: State, assessment: Assessment, at: float) -> Snapshot:
    value = lift = scores = None
    if assessment.stop or assessment.held_by:  # accepting a hold makes it a stop
        value = estimated_value(problem, state, assessment.leader)
        scores = ranking(problem, state).tolist()
        if problem.baseline is not None:
            lift = difference(problem, state, assessment.leader, problem.baseline, assessment)
    counts = arm_counts(problem, state)
    return Snapshot(assessment, at, state.revision, counts, value, lift, scores)


def forget_assessment(work: LockedWorkspace) -> None:
    """After a change of arms or of rule, the last one must not decide."""
    state, method = work.record.state, work.record.assessment.method
    work.record.snapshot = _fresh_snapshot(work)
    if state.move is not None and method != state.method:
        duration.restart(work)
        monitoring.announce_again(work, state.move.causes)


def _fresh_snapshot(work: LockedWorkspace) -> Snapshot:
    """If assessing is for the background, it has only a leader, since the last may be retired."""
    record, problem, state = work.record, work.problem, work.record.state
    if work.experiment.is_light:
        return snapshot_of(problem, state, assess(problem, state), work.now)
    leader = best_allowed(problem, ranking(problem, state), np.zeros(problem.size, dtype=bool))
    assert leader is not None
    unknown = replace(
        record.snapshot.assessment,
        stop=False,
        leader=leader,
        challenger=None,
        statistic=None,
        progress=0.0,
        rounds=state.rounds,
        rounds_left=None,
        search_unfinished=False,
        method=state.method,
        held_by=(),
        hold_is_final=False,
    )
    return replace(snapshot_of(problem, state, unknown, work.now), revision=NEVER)


def is_stale(record: Record) -> bool:
    """Whether some rewards are still to be assessed."""
    return policy.is_assessed(record) and record.snapshot.revision != record.state.revision


def review(work: LockedWorkspace, at_once: bool = False) -> None:
    """Assess a light experiment if that is due, or wanted `at_once`. Then end it if it is over."""
    record, work.has_unreviewed_news = work.record, False
    if policy.is_assessed(record) and record.assessment.method != record.state.method:
        forget_assessment(work)
    _go_on_if_hold_has_ended(work)
    if at_once or _is_assessment_due(work):
        assess_if_light(work)
    _update_holds(work)
    if stale := is_stale(record):
        work.needs_attention(work.now + CATCH_UP_SECONDS)
    if policy.is_testing(record):
        _conclude_if_over(work, stale)
    monitoring.check_warnings_if_due(work)


def assess_if_light(work: LockedWorkspace) -> None:
    problem, state = work.problem, work.record.state
    if work.experiment.is_light and is_stale(work.record):
        _adopt(work, snapshot_of(problem, state, assess(problem, state), work.now))


def _update_holds(work: LockedWorkspace) -> None:
    record, assessment = work.record, work.record.snapshot.assessment
    if policy.is_assessed(record) and (assessment.stop or assessment.held_by):
        holds = warnings.holds_of(work.experiment, record)
        if holds != record.snapshot.holds:
            record.snapshot = replace(record.snapshot, holds=holds)
            monitoring.check_warnings(work)


def _go_on_if_hold_has_ended(work: LockedWorkspace) -> None:
    """Rewards can come after the end, and be those whose lack had held it."""
    record, problem = work.record, work.problem
    is_changed = record.snapshot.revision != record.state.revision
    if record.ended_by == "hold" and is_changed and work.experiment.is_light:
        _adopt(work, snapshot_of(problem, record.state, assess(problem, record.state), work.now))
        if not record.assessment.held_by:
            work.change_status("running", SERVICE, "goes on, since the cause of its hold is gone.")


def _conclude_if_over(work: LockedWorkspace, stale: bool) -> None:
    """The test holds at all times, so a snapshot that says stop is valid whatever came since."""
    record, assessment = work.record, work.record.assessment
    spent = budget.exhausted(record, work.problem)
    if assessment.stop:
        if duration.is_spanned(work, stale):
            _decide(work)
    elif assessment.hold_is_final and duration.is_spanned(work, stale):
        _end_undecided(work, "hold", "ended with no decision, since more rounds would not help.")
    elif not stale and spent is not None and not _awaits_parts_of_rounds(record):
        _end_undecided(work, "budget", f"spent its budget of {spent} with no decision.")


def _end_undecided(work: LockedWorkspace, ending: Ending, summary: str) -> None:
    monitoring.check_warnings(work)
    details: dict[str, JsonValue] = {}
    if held_by := work.record.assessment.held_by:
        details["held_by"] = [*held_by]
        summary += f" It was held back by {quoted(held_by)}: see its warnings."
    work.change_status("inconclusive", SERVICE, summary, ending, **details)
    history.add_point(work)


def needs_analysis(record: Record) -> bool:
    """For an experiment that is not light: whether the background has work to do on it."""
    return is_stale(record) or (policy.is_testing(record) and record.state.needs_step)


def analyse(
    uid: str, problem: Problem, state: State, rng: np.random.Generator, demand: int, at: float
) -> Analysis:
    """Assess the state committed `at` that time, and choose about `demand` more actions."""
    result = step(problem, state, rng, max(demand, SHORTEST_FOR_VISITORS))
    return Analysis(uid, result, snapshot_of(problem, state, result.assessment, at))


def apply_analysis(work: LockedWorkspace, analysis: Analysis) -> None:
    record, result = work.record, analysis.step
    if analysis.uid != record.uid or not policy.is_assessed(record):
        return
    if (result.changes, result.assessment.method) != (record.state.changes, record.state.method):
        return  # it is about other arms, or by another rule
    record.state = result.applied_to(work.problem, record.state)
    if analysis.snapshot.revision >= record.snapshot.revision:
        _adopt(work, analysis.snapshot)
    review(work)


def _adopt(work: LockedWorkspace, snapshot: Snapshot) -> None:
    earlier = work.record.snapshot
    work.record.snapshot = replace(snapshot, holds=earlier.holds)
    _update_holds(work)
    history.add_point_if_due(work)
    if snapshot.assessment.held_by != earlier.assessment.held_by:
        monitoring.check_warnings(work)  # a hold is explained by its warning


def _is_assessment_due(work: LockedWorkspace) -> bool:
    record = work.record
    return (
        record.rounds - record.assessment.rounds >= REASSESS_SHARE * record.rounds
        or abs(work.now - record.snapshot.at) >= REASSESS_SECONDS
        or budget.exhausted(record, work.problem) is not None
    )


def _awaits_parts_of_rounds(record: Record) -> bool:
    aside = 0 if record.holdout is None else record.holdout.pending
    return record.pending - aside > record.unanswered


def _decide(work: LockedWorkspace) -> None:
    record, assessment = work.record, work.record.assessment
    monitoring.check_warnings(work)
    decision = record.decision = Decision(
        action=assessment.leader,
        value=record.snapshot.value,
        rounds=assessment.rounds,
        decided_at=work.now,
        guarantee=assessment.guarantee,
        warnings=record.warnings,  # later data can hide their signs, but not mend what decided
        lift=record.snapshot.lift,
        baseline=work.problem.baseline,
    )
    codes = [concern.code for concern in decision.warnings]
    summary = (
        f"decided for {combined(decision.action)} after {decision.rounds:,} rounds"
        f" ({decision.guarantee}){', but read its warnings first' if codes else ''}."
    )
    work.change_status("decided", SERVICE, summary, action=[*decision.action], warnings=[*codes])
    history.add_point(work)


APPLY_ANALYSIS = Update(one_by_one(apply_analysis))
