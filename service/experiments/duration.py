"""The minimum duration, which the counted rounds must themselves span.

The evidence trails the assignments, so time alone would let the first hour's rounds decide.
"""

from service.experiments.experiment import Experiment
from service.experiments.record import Record
from service.experiments.workspace import Workspace


def restart(work: Workspace) -> None:
    """Call when some of the evidence begins again, as for a new arm."""
    work.record.evidence_since = work.now


def note_assignments(work: Workspace) -> None:
    """Call after new ones are made."""
    record = work.record
    if work.now < record.evidence_since + work.experiment.definition.min_duration_seconds:
        record.early_assignments = record.state.assigned


def earliest_decision(experiment: Experiment, record: Record) -> float | None:
    shortest = experiment.definition.shortest_run
    return record.evidence_since + shortest if shortest else None


def is_spanned(work: Workspace, is_stale: bool) -> bool:
    """Whether the last assessment has seen all of it. If it is too early, upkeep will come back."""
    record, earliest = work.record, earliest_decision(work.experiment, work.record)
    if earliest is None:
        return True
    if work.now < earliest:
        work.needs_attention(earliest)
        return False
    is_recent = not is_stale or record.snapshot.at >= earliest
    return is_recent and record.assessment.counted >= record.early_assignments
