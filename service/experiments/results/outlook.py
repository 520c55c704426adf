"""When an experiment is likely to end, at its recent pace."""

from dataclasses import dataclass

from service.experiments.model import budget, policy
from service.experiments.model.experiment import Experiment
from service.experiments.model.intake import DAY
from service.experiments.model.record import Record
from service.experiments.results import duration

FURTHEST = 100 * 365 * DAY
SHORTEST_LULL = 3_600  # seconds with no assignment, after which the pace is unknown


@dataclass(frozen=True, slots=True)
class Outlook:
    """The fields are those of the reply."""

    rounds_per_day: float | None
    ends_at: float | None
    earliest_at: float | None
    budget_warning: str | None


def outlook_of(experiment: Experiment, record: Record, now: float) -> Outlook | None:
    if not policy.is_assessed(record):
        return None
    left, earliest = record.assessment.rounds_left, duration.earliest_decision(experiment, record)
    rate, ends_at = _rate(record, now), None
    if rate is not None and left is not None:
        # Pending assignments are on their way to being rounds, and the last one needs its window.
        window = experiment.definition.window
        wait = max(left - record.unanswered, 0) / rate + (window.seconds if window and left else 0)
        if wait < FURTHEST:
            ends_at = max((record.intake.last_assigned_at or now) + wait, earliest or 0)
    return Outlook(
        rounds_per_day=None if rate is None else rate * DAY,
        ends_at=ends_at,
        earliest_at=earliest,
        budget_warning=_budget_warning(record),
    )


def _rate(record: Record, now: float) -> float | None:
    """Assignments a second."""
    marks, last = record.intake.marks, record.intake.last_assigned_at
    if not marks or last is None or not policy.is_testing(record):
        return None
    (since, issued_then), *_ = marks
    if last <= since or now - last > max(last - since, SHORTEST_LULL):
        return None
    return (record.state.assigned - issued_then) / (last - since) or None


def _budget_warning(record: Record) -> str | None:
    assessment = record.assessment
    if assessment.stop or assessment.held_by or not record.rounds:
        return None
    for limit in budget.budgets(record.max_rounds, record.max_cost):
        needed = budget.expected_use(limit, record, assessment.rounds_left or 0)
        is_unknown = assessment.rounds_left is None
        if not is_unknown and needed > limit.amount:
            cause = f"at the present gaps it takes about {float(f'{needed:.2g}'):,.12g}"
        elif is_unknown and assessment.challenger is not None and 2 * needed >= limit.amount:
            cause = "half of it is spent, and the leader is barely ahead"
        else:
            continue
        return f"The budget of {limit} is unlikely to be enough: {cause}. Raise it."
    return None
