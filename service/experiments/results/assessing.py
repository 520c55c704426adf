"""Looking at the evidence, and keeping a snapshot of what it showed."""

from dataclasses import replace

import numpy as np

from pfws_engine import Assessment, Problem, State, assess, difference
from pfws_engine.hosting import arm_counts, arm_totals, best_allowed, estimated_value, ranking
from service.experiments.model import budget, policy
from service.experiments.model.record import Record, Snapshot
from service.experiments.results import duration, history, monitoring, warnings
from service.experiments.results.feedback_warnings import lateness_shows_at
from service.experiments.workspace import LockedWorkspace

# Under heavy traffic, assessing after every commit would cost more than it could save.
REASSESS_SHARE = 0.0025  # of the rounds
REASSESS_SECONDS = 0.05
NEVER = -1  # in place of the revision that was assessed


def snapshot_of(problem: Problem, state: State, assessment: Assessment, at: float) -> Snapshot:
    value = lift = scores = rival_lift = None
    if assessment.stop or assessment.held_by:  # accepting a hold makes it a stop
        value = estimated_value(problem, state, assessment.leader)
        scores = ranking(problem, state).tolist()
        if problem.baseline is not None:
            lift = difference(problem, state, assessment.leader, problem.baseline, assessment)
        if assessment.finding == "keep_baseline" and (rival := assessment.challenger):
            rival_lift = difference(problem, state, rival, assessment.leader, assessment)
    counts, rewards = arm_counts(problem, state), arm_totals(problem, state).rewards
    totals = (rewards.count * rewards.mean).tolist()
    figures = value, lift, scores, rival_lift
    return Snapshot(assessment, at, state.revision, counts, *figures, totals=totals)


def forget_assessment(work: LockedWorkspace) -> None:
    """After an edit or a change of rule, the last one must not decide."""
    state, method = work.record.state, work.record.assessment.method
    work.record.snapshot, work.record.candidate = _fresh_snapshot(work), None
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
        finding=None,
    )
    return replace(snapshot_of(problem, state, unknown, work.now), revision=NEVER)


def is_stale(record: Record) -> bool:
    """Whether some rewards are still to be assessed."""
    return policy.is_assessed(record) and record.snapshot.revision != record.state.revision


def assess_if_light(work: LockedWorkspace) -> None:
    if work.experiment.is_light and is_stale(work.record):
        assess_now(work)


def assess_now(work: LockedWorkspace) -> None:
    problem, state = work.problem, work.record.state
    adopt(work, snapshot_of(problem, state, assess(problem, state), work.now))


def update_holds(work: LockedWorkspace) -> None:
    record, assessment = work.record, work.record.snapshot.assessment
    if policy.can_go_on(record) and assessment.finding:
        holds = warnings.holds_of(work.experiment, record, work.now)
        if holds and (at := lateness_shows_at(work.experiment, record)) > work.now:
            work.needs_attention(at)
        if holds != record.snapshot.holds:
            record.snapshot = replace(record.snapshot, holds=holds)
            monitoring.check_warnings(work)


def adopt(work: LockedWorkspace, snapshot: Snapshot) -> None:
    earlier = work.record.snapshot
    work.record.snapshot = replace(snapshot, holds=earlier.holds)
    update_holds(work)
    history.add_point_if_due(work)
    if snapshot.assessment.held_by != earlier.assessment.held_by:
        monitoring.check_warnings(work)  # a hold is explained by its warning


def is_due(work: LockedWorkspace) -> bool:
    record = work.record
    return (
        record.rounds - record.assessment.rounds >= REASSESS_SHARE * record.rounds
        or abs(work.now - record.snapshot.at) >= REASSESS_SECONDS
        or budget.exhausted(record, work.problem) is not None
    )
