"""Dropping the rounds of an experiment that ended long ago. Its results stay."""

from dataclasses import replace

from service.experiments.model.activity import SERVICE
from service.experiments.use_case import Update, one_by_one
from service.experiments.workspace import LockedWorkspace


def give_up_rounds(work: LockedWorkspace, kept_seconds: float) -> bool:
    """Whether its rounds are now to be deleted. It cannot go on without them."""
    record = work.record
    is_due = record.ended_at is not None and record.ended_at + kept_seconds <= work.now
    if record.retention == "kept" and is_due:
        record.retention, record.attention_at, record.next_due_at = "dropping", None, None
        record.pending = record.unanswered = 0
        record.intake = replace(record.intake, pending_outside_test=0)
        work.note("rounds_dropped", SERVICE, "has dropped its rounds, and keeps its results.")
    return record.retention == "dropping"


def note_deletion(work: LockedWorkspace, _: None) -> None:
    if work.record.retention == "dropping":
        work.record.retention = "dropped"


GIVE_UP_ROUNDS = Update(one_by_one(give_up_rounds))
NOTE_DELETION = Update(one_by_one(note_deletion))
