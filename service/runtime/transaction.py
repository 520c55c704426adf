"""One transaction for many requests: lock, load, run each in memory, and write in bulk."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, Table
from sqlalchemy.exc import DBAPIError

from service.errors import Failed
from service.experiments import folding
from service.experiments.model import policy
from service.experiments.model.interruptions import Interruption
from service.experiments.model.record import KeptEpoch, Point, Record, Terms
from service.experiments.model.stock import Stock
from service.experiments.model.visit import Position, Visit
from service.experiments.use_case import UseCase
from service.experiments.workspace import LockedWorkspace, Workspace
from service.runtime.catalog import Entry, Outdated
from service.storage import (
    activity,
    definitions,
    epochs,
    experiments,
    history,
    journal,
    observations,
    removals,
    subscriptions,
    uptime,
    visits,
)
from service.storage.codec import Row
from service.storage.dialects import dialect_of
from service.storage.dialects.base import Lock, Write

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Batch:
    """The work waiting on one experiment."""

    entry: Entry
    lock: Lock
    items: dict[UseCase[Any, Any], list[Any]] = field(default_factory=dict)

    @property
    def uid(self) -> str:
        return self.entry.experiment.uid


@dataclass(slots=True)
class Done:
    work: Workspace
    outcomes: folding.Outcomes


class NeedsLock(Exception):
    """The experiment turned out to take its requests in turn. Nothing was done."""


Result = Done | Failed | Outdated | NeedsLock


@dataclass(slots=True)
class StoredArchive:
    connection: Connection
    uid: str

    def visits_after(self, position: Position, limit: int) -> list[Visit]:
        return list(
            map(visits.decode, visits.following(self.connection, self.uid, position, limit))
        )

    def visits_up_to(self, position: Position, limit: int) -> list[Visit]:
        return list(map(visits.decode, visits.up_to(self.connection, self.uid, position, limit)))

    def epochs_of(self, numbers: Collection[int]) -> list[KeptEpoch]:
        return epochs.holding(self.connection, self.uid, numbers)

    def history(self) -> list[Point]:
        return history.whole(self.connection, self.uid)

    def interruptions_since(self, since: float) -> list[Interruption]:
        return uptime.interruptions_since(self.connection, self.uid, since)

    def known_until(self) -> float:
        return uptime.known_until(self.connection)


def run(connection: Connection, batches: Sequence[Batch], wait: float) -> dict[str, Result]:
    """The result for each uid, except those that are gone, or locked if `wait` is 0."""
    loaded = _Loaded(connection, batches, wait)
    results: dict[str, Result] = {}
    writes: defaultdict[Table, list[Row]] = defaultdict(list)
    folded: dict[str, int] = {}
    for batch in loaded.batches:
        try:
            work = loaded.workspace(batch)
            before = work.record.copy() if isinstance(work, LockedWorkspace) else None
            outcomes = folding.run(work, batch.items)
            for table, rows in list(_writes(work, before, bool(loaded.journal[batch.uid]))):
                writes[table] += rows
        except DBAPIError:
            raise
        except (Outdated, NeedsLock) as obstacle:
            results[batch.uid] = obstacle
        except Exception as error:  # a fault in one experiment must not undo the others' work
            results[batch.uid] = failure_of(batch, error)
        else:
            results[batch.uid] = Done(work, outcomes)
            _delete_replaced_rows(connection, work)
            if count := len(loaded.journal[batch.uid]):
                folded[batch.uid] = count
    journal.clear(connection, folded)
    dialect_of(connection).upsert(connection, *writes.items())
    return results


def failure_of(batch: Batch, error: Exception) -> Failed:
    if isinstance(error, Failed):
        return error
    log.error("work on experiment %s failed", batch.entry.experiment.id, exc_info=error)
    return Failed("internal_error", "the service failed on this experiment; its log has the cause")


class _Loaded:
    """All that some batches need, read after their locks were taken, with a query for each kind."""

    def __init__(self, connection: Connection, batches: Sequence[Batch], wait: float) -> None:
        self._connection = connection
        held, self._now = experiments.lock(connection, {b.uid: b.lock for b in batches}, wait)
        self.batches = [batch for batch in batches if batch.uid in held]
        self._alone = {uid for uid, (_, is_alone) in held.items() if is_alone}
        self._cached: dict[str, tuple[Terms, Stock]] = {}
        whole, partial = [], []
        for batch in self.batches:
            cached, (revision, is_alone) = batch.entry.cached, held[batch.uid]
            is_current = cached is not None and cached[0].revision == revision
            if cached and is_current and (isinstance(cached[0], Record) or not is_alone):
                self._cached[batch.uid] = cached
            elif is_alone or cached is None or revision < cached[0].revision:
                whole.append(batch.uid)  # at first and after a restore too, to find any damage
            else:
                partial.append(batch.uid)
        self._rows = experiments.rows_of(connection, whole, Record)
        self._rows |= experiments.rows_of(connection, partial, Terms)
        self.journal = journal.rows_of(connection, self._alone)
        self._visits: defaultdict[str, list[visits.Stored]] = defaultdict(list)
        self._observations: defaultdict[str, list[observations.Stored]] = defaultdict(list)
        self._removals: list[tuple[str, str]] = []
        self._look_up_rounds()

    def workspace(self, batch: Batch) -> Workspace:
        uid, experiment = batch.uid, batch.entry.experiment
        archive, cached = StoredArchive(self._connection, uid), self._cached.get(uid)
        record = cached[0] if cached else batch.entry.checked(experiments.decode(self._rows[uid]))
        work: Workspace
        if uid in self._alone:
            assert isinstance(record, Record)
            news = journal.decode(self.journal[uid])
            work = LockedWorkspace(experiment, record, news, self._now, archive)
        elif policy.takes_turns(experiment, record):
            raise NeedsLock
        else:
            stock = cached[1] if cached else Stock(record.dealer)
            work = Workspace(experiment, record, stock, self._now, archive)
        if self._removals:
            teams = (removals.EVERY_TEAM, experiment.team)
            work.removed_units = {key for key, team in self._removals if team in teams}
        if record.retention != "kept":
            return work  # any rounds that are left are about to go
        for row in self._visits.get(uid, ()):
            work.know(visits.decode(row))
        for row in self._observations.get(uid, ()):
            work.know_observation(observations.decode(row))
        return work

    def _look_up_rounds(self) -> None:
        ids: set[str] = set()
        unit_keys: set[str] = set()
        shared_keys: set[str] = set()
        connection = self._connection
        for batch in self.batches:
            for use_case, items in batch.items.items():
                lookups = use_case.lookups(batch.entry.experiment, items)
                ids.update(lookups.visit_ids)
                unit_keys.update(lookups.unit_keys)
                shared_keys.update(lookups.shared_keys)
                if keys := set(lookups.observation_keys):
                    self._observations[batch.uid] += observations.with_keys(
                        connection, batch.uid, keys
                    )
        self._removals = removals.of_units(connection, shared_keys)
        uids = [batch.uid for batch in self.batches]
        found = visits.with_ids(connection, uids, ids), visits.of_units(connection, uids, unit_keys)
        for row in (*found[0], *found[1]):
            self._visits[visits.experiment_of(row)].append(row)


def _delete_replaced_rows(connection: Connection, work: Workspace) -> None:
    if isinstance(work, LockedWorkspace) and work.replaces_history:
        history.clear(connection, work.record.uid)
    if isinstance(work, LockedWorkspace) and work.deleted_observations:
        observations.delete_keys(connection, work.record.uid, work.deleted_observations)


def _writes(work: Workspace, before: Record | None, had_journal: bool) -> Iterator[Write]:
    uid, revision = work.record.uid, work.revision
    if work.changed_visits:
        yield visits.to_write(uid, work.changed_visits.values(), revision)
    if work.changed_observations:
        yield observations.to_write(uid, work.changed_observations.values())
    if not isinstance(work, LockedWorkspace):
        if work.news:
            yield journal.to_write(uid, work.news, work.now, revision)
        return
    has_rows = work.changed_visits or work.activity or work.interruptions
    if had_journal or has_rows or work.record != before:
        work.record.revision = revision
        yield experiments.to_write(work.record)
        yield epochs.to_write(uid, work.epochs.values())
        yield history.to_write(uid, work.points)
        yield uptime.to_write(uid, work.interruptions)
        yield activity.to_write(work.record.id, revision, work.now, work.activity)
        if work.changes_made:
            yield definitions.to_write(work.experiment, -work.changes_made)
            yield subscriptions.to_write(work.experiment)
