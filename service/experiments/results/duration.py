"""The minimum duration, which the counted rounds must themselves span.

The evidence trails the assignments, so time alone would let the first hour's rounds decide.
"""

from service.experiments.model.experiment import Experiment
from service.experiments.model.record import Record
from service.experiments.workspace import LockedWorkspace


def restart(work: LockedWorkspace) -> None:
    """Call when some of the evidence begins again, as for a new arm."""
    work.record.evidence_since = work.now


def note_assignments(work: LockedWorkspace, first_at: float) -> None:
    """Call once the state has new ones, of which the first was made at that time."""
    record = work.record
    if first_at < record.evidence_since + work.experiment.definition.min_duration_seconds:
        record.early_assignments = record.state.assigned


def earliest_decision(experiment: Experiment, record: Record) -> float | None:
    shortest = experiment.definition.shortest_run
    return record.evidence_since + shortest if shortest else None


def period_of(experiment: Experiment, record: Record, now: float) -> tuple[float, float] | None:
    """When the first and the last counted rounds were assigned, as nearly as is known."""
    first, last = record.intake.first_assigned_at, record.intake.last_assigned_at
    if first is None or last is None or not record.rounds:
        return None
    return first, max(min(last, now - (experiment.reward.seconds or 0)), first)


def is_spanned(work: LockedWorkspace, is_stale: bool) -> bool:
    """Whether the last assessment has seen all of it. If it is too early, upkeep will come back."""
    record, earliest = work.record, earliest_decision(work.experiment, work.record)
    if earliest is None:
        return True
    if work.now < earliest or work.archive.known_until() < earliest:
        work.needs_attention(earliest)
        return False
    is_recent = not is_stale or record.snapshot.at >= earliest
    return is_recent and record.assessment.counted >= record.early_assignments
