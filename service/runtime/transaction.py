"""One transaction for many requests: lock, load, run each in memory, and write in bulk."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, Table
from sqlalchemy.exc import DBAPIError

from service.errors import Failed
from service.experiments.interruptions import Interruption
from service.experiments.record import Record
from service.experiments.rounds import Round
from service.experiments.use_case import UseCase
from service.experiments.workspace import Workspace
from service.runtime.catalog import Commit, Entry
from service.storage import activity, experiments, history, rounds, uptime
from service.storage.codec import Row
from service.storage.dialects import Write, dialect_of

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Batch:
    """The work waiting on one experiment."""

    entry: Entry
    items: dict[UseCase[Any, Any], list[Any]] = field(default_factory=dict)

    @property
    def uid(self) -> str:
        return self.entry.experiment.uid


@dataclass(frozen=True, slots=True)
class Done:
    commit: Commit
    work: Workspace
    outcomes: Mapping[UseCase[Any, Any], Sequence[Any]]


@dataclass(frozen=True, slots=True)
class StoredArchive:
    connection: Connection
    uid: str

    def pending_due_by(self, time: float, limit: int) -> list[Round]:
        return rounds.pending_due_by(self.connection, self.uid, time, limit)

    def first_due_after(self, time: float) -> float | None:
        return rounds.first_due_after(self.connection, self.uid, time)

    def interruptions_since(self, since: float) -> list[Interruption]:
        return uptime.interruptions_since(self.connection, self.uid, since)

    def last_heartbeat(self) -> float:
        return uptime.last_beat(self.connection)


def run(connection: Connection, batches: Sequence[Batch], wait: bool) -> dict[str, Done | Failed]:
    """The result for each uid, except those that are gone, or locked if we may not `wait`."""
    revisions, now = experiments.lock(connection, [batch.uid for batch in batches], wait)
    batches = [batch for batch in batches if batch.uid in revisions]
    cached = _still_current(batches, revisions)
    record_rows = experiments.rows_of(connection, [uid for uid in revisions if uid not in cached])
    round_rows = _look_up_rounds(connection, batches)

    results: dict[str, Done | Failed] = {}
    writes: defaultdict[Table, list[Row]] = defaultdict(list)
    for batch in batches:
        uid, revision = batch.uid, revisions[batch.uid]
        try:
            record = cached.get(uid) or batch.entry.checked(experiments.decode(record_rows[uid]))
            work = Workspace(batch.entry.experiment, record, now, StoredArchive(connection, uid))
            for row in round_rows[uid]:
                work.know(rounds.decode(row))
            outcomes = {case: case.run(work, items) for case, items in batch.items.items()}
            if (
                work.changed_rounds
                or work.activity
                or work.was_interrupted
                or work.record != record
            ):
                revision = experiments.next_revision(revision, now)
                for table, rows in _writes(work, revision):
                    writes[table] += rows
        except DBAPIError:
            raise
        except Exception as error:  # a fault in one experiment must not undo the others' work
            results[uid] = failure_of(batch, error)
        else:
            results[uid] = Done(Commit(work.record, revision, now), work, outcomes)
    dialect_of(connection).upsert(connection, *writes.items())
    return results


def failure_of(batch: Batch, error: Exception) -> Failed:
    if isinstance(error, Failed):
        return error
    log.error("work on experiment %s failed", batch.entry.experiment.id, exc_info=error)
    return Failed("internal_error", "the service failed on this experiment; its log has the cause")


def _still_current(batches: Sequence[Batch], revisions: Mapping[str, int]) -> dict[str, Record]:
    """The cached records that no other process has changed since."""
    commits = ((batch.uid, batch.entry.last_commit) for batch in batches)
    return {uid: one.record for uid, one in commits if one and one.revision == revisions[uid]}


def _look_up_rounds(
    connection: Connection, batches: Sequence[Batch]
) -> defaultdict[str, list[Row]]:
    keys: list[str] = []
    unit_keys: list[str] = []
    for batch in batches:
        experiment = batch.entry.experiment
        for use_case, items in batch.items.items():
            lookups = use_case.lookups(items)
            keys += (rounds.round_key(experiment.uid, round_id) for round_id in lookups.round_ids)
            unit_keys += map(experiment.unit_key, lookups.units)
    return rounds.rows_of(connection, keys, unit_keys)


def _writes(work: Workspace, revision: int) -> list[Write]:
    uid = work.record.uid
    interruptions = (
        [Interruption(work.now, work.now, is_pause=True)] if work.was_interrupted else []
    )
    return [
        experiments.to_write(work.record, revision),
        rounds.to_write(uid, work.changed_rounds.values(), revision),
        history.to_write(uid, work.points),
        uptime.to_write(uid, interruptions),
        activity.to_write(work.record.id, revision, work.now, work.activity),
    ]
