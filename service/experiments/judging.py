"""When to assess the evidence, and what an assessment means for the experiment's status."""

import math

from pfws_engine import Assessment, Problem, State, assess
from service.experiments.ledger import Ledger
from service.storage.experiments import Judgement, Record
from service.storage.history import Point

# Under heavy traffic, assessing after every commit would cost more than it could save.
REASSESS_SHARE = 0.0025  # of the rounds
REASSESS_SECONDS = 0.05
CATCH_UP_SECONDS = 0.5  # upkeep then assesses what was passed over
CHART_GROWTH = 1.04
CHART_STEP = 5


def is_open(record: Record) -> bool:
    return record.status in ("running", "paused")


def is_stale(record: Record) -> bool:
    return is_open(record) and record.judgement.rewards != reward_count(record.state)


def reward_count(state: State) -> int:
    return int(state.tally.plain.count.sum())


def judgement_of(problem: Problem, state: State, assessment: Assessment, at: float) -> Judgement:
    value = None
    if assessment.stop:
        moments = state.tally.estimate(problem.model)
        arms = list(problem.positions(assessment.leader, "leader"))
        value = math.fsum(moments.mean[arms]) if moments.count[arms].all() else None
    return Judgement(assessment, reward_count(state), at, value)


def review(ledger: Ledger, now: bool = False) -> None:
    """Assess if it is cheap and due, or asked for `now`; then end the experiment if it is over."""
    record, problem = ledger.record, ledger.problem
    stale = is_stale(record)
    if stale and ledger.experiment.is_light and (now or _is_due(ledger)):
        assessment = assess(problem, record.state)
        adopt(ledger, judgement_of(problem, record.state, assessment, ledger.now))
        stale = False
    if stale:
        ledger.needs_attention(ledger.now + CATCH_UP_SECONDS)
    if record.status == "running":
        _conclude(ledger, stale)


def adopt(ledger: Ledger, judgement: Judgement) -> None:
    record = ledger.record
    record.judgement = judgement
    if judgement.assessment.rounds >= max(
        record.charted_rounds * CHART_GROWTH, record.charted_rounds + CHART_STEP
    ):
        chart(ledger)


def chart(ledger: Ledger) -> None:
    ledger.points.append(point_of(ledger.record))
    ledger.record.charted_rounds = ledger.record.judgement.assessment.rounds


def point_of(record: Record) -> Point:
    assessment = record.judgement.assessment
    return Point(
        at=record.judgement.at,
        rounds=assessment.rounds,
        statistic=assessment.statistic,
        threshold=assessment.threshold,
        progress=assessment.progress,
        leader=assessment.leader,
        counts=record.state.tally.plain.count.astype(int).tolist(),
    )


def is_budget_spent(record: Record) -> bool:
    return record.max_rounds is not None and record.rounds >= record.max_rounds


def _is_due(ledger: Ledger) -> bool:
    record = ledger.record
    return (
        record.rounds - record.judgement.assessment.rounds >= REASSESS_SHARE * record.rounds
        or ledger.now - record.judgement.at >= REASSESS_SECONDS
        or is_budget_spent(record)
    )


def _conclude(ledger: Ledger, stale: bool) -> None:
    """A certified snapshot stays a valid decision, whatever has arrived since."""
    record = ledger.record
    earliest = record.created_at + ledger.experiment.definition.shortest_run
    if not record.judgement.assessment.stop:
        awaits_parts = record.pending > record.unanswered
        if is_budget_spent(record) and not stale and not awaits_parts:
            record.status, record.ended_by = "inconclusive", "budget"
            ledger.was_interrupted = True  # a larger budget can restart it
            chart(ledger)
    elif ledger.now < earliest:
        ledger.needs_attention(earliest)
    elif not stale or record.judgement.at >= earliest:
        record.status, record.decided_at = "decided", ledger.now
        chart(ledger)
